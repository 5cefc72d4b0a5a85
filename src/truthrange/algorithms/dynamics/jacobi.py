"""Eigenvectors of many small Gram matrices, LANES at a time, so that the loops vectorise."""

import numpy as np
from numba import njit

from truthrange.arrays import Floats

LANES = 32


def leading_eigenvectors(grams: Floats, count: int, floor: float) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues (k, count) and their vectors as rows (k, count, n).

    `grams` (k, n, n) are positive semi-definite. Where an eigenvalue is below `floor` times the
    trace, or `count` exceeds n, value and vector are zero.
    """
    k, n, _ = grams.shape
    trace = np.einsum("kii->k", grams)
    rows = np.zeros((k, max(n, count), n))
    rows[:, :n] = grams / np.where(trace > 0, trace, 1)[:, None, None]
    _orthogonalise(rows, floor)
    sizes = np.sqrt(np.einsum("kij,kij->ki", rows, rows))
    best = np.arange(k)[:, None], np.argsort(-sizes, axis=1)[:, :count]
    values = np.where(sizes[best] > floor, sizes[best], 0.0)
    return values * trace[:, None], rows[best] / np.where(values > 0, values, np.inf)[..., None]


@njit(cache=True, fastmath={"contract"}, error_model="numpy")
def _orthogonalise(stack: Floats, floor: float) -> None:
    """Hestenes' one-sided Jacobi method: rotate pairs of rows until each is λ v."""
    k, _, n = stack.shape
    rows, squares = np.zeros((n, n, LANES)), np.zeros((n, LANES))
    dot, cos, sin = np.zeros(LANES), np.zeros(LANES), np.zeros(LANES)
    for first in range(0, k, LANES):
        for p in range(n):
            for j in range(n):
                for lane in range(LANES):
                    rows[p, j, lane] = stack[min(first + lane, k - 1), p, j]
        for _ in range(40):
            unsettled = 0
            for p in range(n):
                for lane in range(LANES):
                    squares[p, lane] = 0.0
                for j in range(n):
                    for lane in range(LANES):
                        squares[p, lane] += rows[p, j, lane] * rows[p, j, lane]
            for p in range(n):
                for q in range(p + 1, n):
                    for lane in range(LANES):
                        dot[lane] = 0.0
                    for j in range(n):
                        for lane in range(LANES):
                            dot[lane] += rows[p, j, lane] * rows[q, j, lane]
                    for lane in range(LANES):
                        a, b, c = squares[p, lane], squares[q, lane], dot[lane]
                        # Convergence is quadratic, so the last sweep leaves far less than this.
                        unsettled += (c * c > 1e-12 * a * b) & (min(a, b) > 0.01 * floor * floor)
                        half = 0.5 * (b - a)
                        tan = c / (half + np.copysign(np.sqrt(half * half + c * c) + 1e-150, half))
                        cos[lane] = 1.0 / np.sqrt(1.0 + tan * tan)
                        sin[lane] = tan * cos[lane]
                        squares[p, lane], squares[q, lane] = a - tan * c, b + tan * c
                    for j in range(n):
                        for lane in range(LANES):
                            x, y = rows[p, j, lane], rows[q, j, lane]
                            rows[p, j, lane] = cos[lane] * x - sin[lane] * y
                            rows[q, j, lane] = sin[lane] * x + cos[lane] * y
            if not unsettled:
                break
        for lane in range(min(LANES, k - first)):
            for p in range(n):
                for j in range(n):
                    stack[first + lane, p, j] = rows[p, j, lane]

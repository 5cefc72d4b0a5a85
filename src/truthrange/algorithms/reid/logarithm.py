"""The logarithms of thousands of small positive-definite matrices, without eigenvectors.

log x = ∫ 1/(1 + t) − 1/(x + t) dt, so a few shifted inverses add up to the logarithm. An
inverse takes the same steps for every matrix, which lets the processor do many at once.
"""

from functools import cache

import numpy as np
from numba import njit

from truthrange.arrays import Singles

LEAST = 1e-7
"""Eigenvalues are good to 0.015 in their logarithm down to this share of the trace."""

_POLES = 8
_LANES = 32


def packed_logarithms(packed: Singles) -> Singles:
    """log A for each column of (n(n+1)/2, count): the lower triangle of an A, row by row."""
    diagonal = diagonal_rows(len(packed))
    traces = packed[diagonal].sum(axis=0)
    scaled = np.ascontiguousarray(packed / traces, dtype=np.float32)
    poles, weights, slope, offset = _rational_fit()
    logarithms = scaled * slope
    _add_inverses(scaled, len(diagonal), poles, weights, logarithms)
    logarithms[diagonal] += offset + np.log(traces)
    return logarithms


@cache
def diagonal_rows(length: int) -> list[int]:
    """Where the diagonal stands in a packed triangle of this length."""
    return [i * (i + 3) // 2 for i in range(int(np.sqrt(2 * length)))]


@cache
def _rational_fit() -> tuple[Singles, Singles, np.float32, np.float32]:
    """log x ≈ offset + slope·x − Σ weight/(x + pole), by least squares from LEAST to 1."""
    x, poles = np.geomspace(LEAST, 1, 400), np.geomspace(LEAST, 1, _POLES)
    terms = np.column_stack([-poles / (x[:, None] + poles), x, np.ones_like(x)])
    *weights, slope, offset = np.linalg.lstsq(terms, np.log(x))[0]
    return (
        poles.astype(np.float32),
        (weights * poles).astype(np.float32),
        np.float32(slope),
        np.float32(offset),
    )


@njit(cache=True, fastmath=True, error_model="numpy")
def _add_inverses(packed: Singles, n: int, poles: Singles, weights: Singles, out: Singles) -> None:
    """out −= Σ weight·(A + pole·I)⁻¹. Sweeping A on every pivot leaves −A⁻¹ in its place."""
    length, count = packed.shape
    # Were the lanes a constant, their loops would be unrolled instead of vectorised.
    lanes = _LANES if count < 4 * _LANES else 4 * _LANES
    block = np.zeros((length, lanes), np.float32)
    work, total = np.empty_like(block), np.empty_like(block)
    column, ratio = np.empty_like(block), np.empty_like(block)
    inverse = np.empty(lanes, np.float32)
    for start in range(0, count, lanes):
        used = min(lanes, count - start)
        for at in range(length):
            for s in range(used):
                block[at, s] = packed[at, np.uint64(start + s)]
            for s in range(lanes):
                total[at, s] = 0
        for p in range(len(poles)):
            pole, weight = poles[p], weights[p]
            for at in range(length):
                for s in range(lanes):
                    work[at, s] = block[at, s]
            for k in range(n):
                pivot = k * (k + 3) // 2
                for s in range(lanes):
                    # Rounding may push a pivot below the pole, which it cannot truly be.
                    inverse[s] = np.float32(1) / (max(work[pivot, s], np.float32(0)) + pole)
                for i in range(n):
                    at = max(i, k) * (max(i, k) + 1) // 2 + min(i, k)
                    for s in range(lanes):
                        column[i, s] = work[at, s]
                        ratio[i, s] = work[at, s] * inverse[s]
                at = 0
                for i in range(n):
                    for j in range(i + 1):
                        for s in range(lanes):
                            work[at, s] -= ratio[i, s] * column[j, s]
                        at += 1
                for i in range(n):
                    at = max(i, k) * (max(i, k) + 1) // 2 + min(i, k)
                    for s in range(lanes):
                        work[at, s] = ratio[i, s]
                for s in range(lanes):
                    work[pivot, s] = -inverse[s]
            for at in range(length):
                for s in range(lanes):
                    total[at, s] += weight * work[at, s]
        for at in range(length):
            for s in range(used):
                out[at, np.uint64(start + s)] += total[at, s]

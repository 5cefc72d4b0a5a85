"""The determinant of X in the Stein equation X − S X T = M, for many pairs of systems at once.

This is Bartels–Stewart substitution on 2×2 blocks. Every system has the same pattern of blocks,
so LANES pairs take the same steps and the innermost loops compile to vector instructions. A block
is four runs of LANES numbers: its entries 00, 01, 10 and 11 in each lane.
"""

import numpy as np
from numba import njit

from truthrange.arrays import Floats

LANES = 64
_01, _10, _11 = LANES, 2 * LANES, 3 * LANES
_step = njit(fastmath={"contract"}, error_model="numpy", forceinline=True, no_cpython_wrapper=True)


@njit(inline="always")
def _at(block: Floats, lane: int) -> tuple[float, float, float, float]:
    return block[lane], block[_01 + lane], block[_10 + lane], block[_11 + lane]


@_step
def _add_product(out: Floats, left: Floats, right: Floats) -> None:
    for lane in range(LANES):
        a, b, c, d = _at(left, lane)
        e, f, g, h = _at(right, lane)
        out[lane] += a * e + b * g
        out[_01 + lane] += a * f + b * h
        out[_10 + lane] += c * e + d * g
        out[_11 + lane] += c * f + d * h


@_step
def _solve_block(x: Floats, s: Floats, t: Floats) -> None:
    """Turn M into X, by Cayley–Hamilton: X (I − tr S · T + det S · T²) = M − adj S · M T."""
    a, b, c, d = _at(s, 0)
    trace, det = a + d, a * d - b * c
    for lane in range(LANES):
        e, f, g, h = _at(t, lane)
        p, q, r, u = _at(x, lane)
        m0, m1, m2, m3 = p * e + q * g, p * f + q * h, r * e + u * g, r * f + u * h
        p, q = p - d * m0 + b * m2, q - d * m1 + b * m3
        r, u = r + c * m0 - a * m2, u + c * m1 - a * m3
        slope, offset = det * (e + h) - trace, 1.0 - det * (e * h - f * g)
        e, f, g, h = slope * e + offset, slope * f, slope * g, slope * h + offset
        scale = 1.0 / (e * h - f * g)
        x[lane] = (p * h - q * g) * scale
        x[_01 + lane] = (q * e - p * f) * scale
        x[_10 + lane] = (r * h - u * g) * scale
        x[_11 + lane] = (u * e - r * f) * scale


@_step
def _determinant(x: Floats, n: int, work: Floats, out: Floats) -> None:
    """|det| of x (n, n, LANES) by elimination. Rows are pivoted in pairs, which needs no branch."""
    swapped, factor = work[0], work[1]
    for k in range(n):
        for i in range(k + 1, n):
            top, low = x[k, k], x[i, k]
            for lane in range(LANES):
                a, b = top[lane], low[lane]
                swap = abs(b) > abs(a)
                pivot, other = (b if swap else a), (a if swap else b)
                swapped[lane], top[lane] = (1.0 if swap else 0.0), pivot
                factor[lane] = other / (pivot if pivot != 0.0 else 1.0)
            for j in range(k + 1, n):
                top, low = x[k, j], x[i, j]
                for lane in range(LANES):
                    a, b = top[lane], low[lane]
                    swap = swapped[lane] != 0.0
                    pivot, other = (b if swap else a), (a if swap else b)
                    top[lane], low[lane] = pivot, other - factor[lane] * pivot
        for lane in range(LANES):
            out[lane] *= abs(x[k, k, lane])


@njit(cache=True, error_model="numpy")
def determinants(s: Floats, t: Floats, m: Floats) -> Floats:
    """|det X| (rows, groups, LANES), for each of `rows` systems against groups of LANES systems.

    s: (rows, blocks, blocks, 4), block lower triangular. t: (groups, blocks, blocks, 4 · LANES),
    block upper triangular. m: (rows, n, groups, n, LANES). An odd n is padded with zeros in s and t.
    """
    rows, n, groups = m.shape[:3]
    blocks = s.shape[1]
    out = np.ones((rows, groups, LANES))
    spread = np.zeros((blocks, blocks, 4 * LANES))
    x, xt = np.zeros((blocks, blocks, 4 * LANES)), np.zeros((blocks, 4 * LANES))
    plain, work = np.zeros((n, n, LANES)), np.zeros((2, LANES))
    for row in range(rows):
        for i in range(blocks):
            for j in range(i + 1):
                for k in range(4 * LANES):
                    spread[i, j, k] = s[row, i, j, k // LANES]
        for group in range(groups):
            for i in range(n):
                for j in range(n):
                    source, to = (
                        m[row, i, group, j],
                        x[i // 2, j // 2, (i % 2 * 2 + j % 2) * LANES :],
                    )
                    for lane in range(LANES):
                        to[lane] = source[lane]
            for j in range(blocks):
                xt[:] = 0.0
                for i in range(blocks):
                    for k in range(j):
                        _add_product(xt[i], x[i, k], t[group, k, j])
                    for k in range(i + min(j, 1)):
                        _add_product(x[i, j], spread[i, k], xt[k])
                    _solve_block(x[i, j], spread[i, i], t[group, j, j])
                    if i + 1 < blocks:
                        _add_product(xt[i], x[i, j], t[group, j, j])
            for i in range(n):
                for j in range(n):
                    source, to = x[i // 2, j // 2, (i % 2 * 2 + j % 2) * LANES :], plain[i, j]
                    for lane in range(LANES):
                        to[lane] = source[lane]
            _determinant(plain, n, work, out[row, group])
    return out

"""The determinant of X in the Stein equation X − S X T = M, for many pairs of systems at once.

This is Bartels–Stewart substitution on 2×2 blocks. Every system has the same pattern of blocks,
so LANES pairs take the same steps and the innermost loops compile to vector instructions. A block
is four runs of LANES numbers: its entries 00, 01, 10 and 11 in each lane.
"""

import numpy as np
from numba import njit

from truthrange.algorithms.compiling import step
from truthrange.arrays import Floats

LANES = 64
_01, _10, _11 = LANES, 2 * LANES, 3 * LANES


@njit(inline="always")
def _at(block: Floats, lane: int) -> tuple[float, float, float, float]:
    return block[lane], block[_01 + lane], block[_10 + lane], block[_11 + lane]


@njit(inline="always")
def _accumulate(out: Floats, left: tuple[float, ...], right: Floats, lane: int) -> None:
    a, b, c, d = left
    e, f, g, h = _at(right, lane)
    p, q, r, u = _at(out, lane)
    out[lane], out[_01 + lane] = p + a * e + b * g, q + a * f + b * h
    out[_10 + lane], out[_11 + lane] = r + c * e + d * g, u + c * f + d * h


@step
def _add_product(out: Floats, left: Floats, right: Floats) -> None:
    for lane in range(LANES):
        _accumulate(out, _at(left, lane), right, lane)


@step
def _add_shared_product(out: Floats, left: Floats, right: Floats) -> None:
    """The same, where `left` is four numbers that all lanes share."""
    shared = left[0], left[1], left[2], left[3]
    for lane in range(LANES):
        _accumulate(out, shared, right, lane)


@step
def _solve_block(x: Floats, s: Floats, t: Floats) -> None:
    """Turn M into X, by Cayley–Hamilton: X (I − tr S · T + det S · T²) = M − adj S · M T."""
    a, b, c, d = s[0], s[1], s[2], s[3]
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


@step
def _substitute(x: Floats, s: Floats, t: Floats, xt: Floats) -> None:
    """Turn M into X, a column of blocks at a time; `xt` holds what is known of X T there."""
    for j in range(len(x)):
        for i in range(len(x)):
            for k in range(4 * LANES):
                xt[i, k] = 0.0
            for k in range(j):
                _add_product(xt[i], x[i, k], t[k, j])
            for k in range(i + min(j, 1)):
                _add_shared_product(x[i, j], s[i, k], xt[k])
            _solve_block(x[i, j], s[i, i], t[j, j])
            if i + 1 < len(x):
                _add_product(xt[i], x[i, j], t[j, j])


@njit(inline="always")
def _entry(x: Floats, i: int, j: int) -> Floats:
    """The lanes of entry (i, j) of a matrix of blocks."""
    return x[i >> 1, j >> 1, ((i & 1) * 2 + (j & 1)) * LANES :]


@njit(inline="always")
def _swapped(a: float, b: float, swap: float) -> tuple[float, float]:
    """Exact where `swap` is 0 or 1, and faster than a choice between the two."""
    return swap * b + (1.0 - swap) * a, swap * a + (1.0 - swap) * b


@step
def _determinant(x: Floats, n: int, work: Floats, out: Floats) -> None:
    """|det| of the first n rows by elimination. Pivoting in pairs needs no branch."""
    for k in range(n):
        for i in range(k + 1, n):
            top, low = _entry(x, k, k), _entry(x, i, k)
            for lane in range(LANES):
                a, b = top[lane], low[lane]
                swap = 1.0 if abs(b) > abs(a) else 0.0
                pivot, other = _swapped(a, b, swap)
                top[lane], work[LANES + lane] = pivot, swap
                work[lane] = other / (pivot if pivot != 0.0 else 1.0)
            for j in range(k + 1, n):
                top, low = _entry(x, k, j), _entry(x, i, j)
                for lane in range(LANES):
                    pivot, other = _swapped(top[lane], low[lane], work[LANES + lane])
                    top[lane], low[lane] = pivot, other - work[lane] * pivot
        pivots = _entry(x, k, k)
        for lane in range(LANES):
            out[lane] *= abs(pivots[lane])


@njit(cache=True, error_model="numpy")
def determinants(s: Floats, t: Floats, m: Floats) -> Floats:
    """|det X| (rows, groups, LANES), for each of `rows` systems against groups of LANES systems.

    s: (rows, blocks, blocks, 4), block lower triangular. t: (groups, blocks, blocks, 4 · LANES),
    block upper triangular. m: (rows, n, groups, n, LANES). Zeros pad s and t where n is odd.
    """
    rows, n, groups = m.shape[:3]
    blocks = s.shape[1]
    out = np.ones((rows, groups, LANES))
    x, xt = np.zeros((blocks, blocks, 4 * LANES)), np.zeros((blocks, 4 * LANES))
    work = np.zeros(2 * LANES)
    for row in range(rows):
        for group in range(groups):
            for i in range(n):
                for j in range(n):
                    source, to = m[row, i, group, j], _entry(x, i, j)
                    for lane in range(LANES):
                        to[lane] = source[lane]
            _substitute(x, s[row], t[group], xt)
            _determinant(x, n, work, out[row, group])
    return out

"""Compiled walks over the rows of a sparse matrix: row sums, hop counts and common neighbours."""

from typing import Any

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from truthrange.arrays import Floats, Ints


def row_sums(adjacency: csr_array) -> tuple[Floats, bool]:
    """(n,) the sums, and whether the matrix is exactly symmetric and has no minus sign."""
    n, weights = adjacency.shape[0], np.require(adjacency.data, float, ["C", "W"])
    keys, sums = np.random.PCG64(0).random_raw(n), np.empty(n)
    return sums, _sum(*_rows(adjacency), weights, weights.view(np.uint64), keys, sums)


def hop_counts(adjacency: csr_array, sources: Ints) -> Floats:
    """(n,) the fewest links from any of the distinct `sources` (c,); infinite with no path."""
    n = adjacency.shape[0]
    hops, queue = np.full(n, np.inf), np.empty(n, np.int64)
    hops[sources], queue[: len(sources)] = 0, sources
    _spread(*_rows(adjacency), hops, queue, len(sources))
    return hops


def common_neighbours(linked: csr_array) -> Floats:
    """(links,) how many triangles each stored link closes. `linked` is symmetric, with no loops."""
    n = linked.shape[0]
    counts = np.zeros(linked.nnz)
    _count(*_rows(linked), np.zeros(n, np.uint8), counts)
    return counts


def _rows(matrix: csr_array) -> tuple[Ints, Ints]:
    """One type whatever the matrix holds, so that a kernel is compiled once."""
    columns = matrix.indices
    if columns.dtype == np.int32 and columns.flags.carray:
        return matrix.indptr.astype(np.uint64), columns.view(np.uint32)
    return matrix.indptr.astype(np.uint64), columns.astype(np.uint32)


@njit(cache=True, fastmath={"reassoc"})
def _sum(starts: Ints, columns: Ints, weights: Floats, bits: Ints, keys: Any, sums: Floats) -> bool:
    """Freivalds' test, rᵀAs = sᵀAr modulo 2⁶⁴, on the weights' bits and random vectors r and s."""
    half = np.uint64(32)
    signs = imbalance = np.uint64(0)
    for u in range(len(sums)):
        total, by_r, by_s = 0.0, np.uint64(0), np.uint64(0)
        for link in range(starts[u], starts[u + 1]):
            key, weight = keys[columns[link]], bits[link] ^ bits[link] >> half
            total += weights[link]
            signs |= weight
            by_r += weight * key
            by_s += weight * (key >> half)
        sums[u] = total
        imbalance += keys[u] * by_s - (keys[u] >> half) * by_r
    return bool(imbalance == 0 and signs >> np.uint64(63) == 0)


@njit(cache=True)
def _spread(starts: Ints, columns: Ints, hops: Floats, queue: Ints, end: int) -> None:
    head = 0
    while head < end < len(hops):
        u = queue[head]
        head += 1
        for link in range(starts[u], starts[u + 1]):
            v = columns[link]
            if hops[v] == np.inf:
                hops[v], queue[end] = hops[u] + 1, v
                end += 1


@njit(cache=True)
def _count(starts: Ints, columns: Ints, marked: Ints, counts: Floats) -> None:
    """Each link is counted once, from the neighbours of its quieter end, so a hub costs little.

    Rows are sorted, so the links that point to a site are met in the order of its own row.
    """
    back = starts.copy()
    for u in range(len(marked)):
        first, last = starts[u], starts[u + 1]
        for link in range(first, last):
            marked[columns[link]] = 1
        for link in range(first, last):
            v = columns[link]
            size = starts[v + 1] - starts[v]
            if size < last - first or (size == last - first and v < u):
                shared = 0
                for onward in range(starts[v], starts[v + 1]):
                    shared += marked[columns[onward]]
                counts[link] = shared
                if back[v] < starts[v + 1]:
                    counts[back[v]] = shared
            back[v] += 1
        for link in range(first, last):
            marked[columns[link]] = 0

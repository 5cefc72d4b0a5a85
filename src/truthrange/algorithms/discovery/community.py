"""The cue's community, where tracks have no times."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, diags_array

from truthrange.algorithms.discovery.graph import Graph, cued_graph
from truthrange.algorithms.discovery.propagation import diffuse
from truthrange.arrays import Floats, Ints

_TRIANGLE_GAIN = 15.0
_VOTE_POWER = 0.2
_OWN_VOTE = 0.3
_PAIRS_AT_ONCE = 2_000_000


def community(
    graph: Graph, cues: Any, *, degree: ArrayLike | None = None, damping: float = 0.95
) -> Floats:
    """(n,) PageRank over degree along links that close triangles, then a vote of the neighbours.

    A link's weight grows with the cosine between its ends' neighbourhoods. The vote is a mean of
    θ to a small power, so that one chance link to a cue counts for less than many links near it.
    Self-loops are left out, and unexamined tracks bring no threat.
    """
    cued = cued_graph(graph, cues, degree)
    links = cued.adjacency - diags_array(cued.adjacency.diagonal())
    links = links + _TRIANGLE_GAIN * links * overlap(csr_array(links > 0, dtype=float))
    strength = links.sum(axis=1) + cued.degree - cued.seen
    # Each cue sends the same amount, or a wrong tip that names a hub would drown the others.
    theta = diffuse(links, strength, cued.indicator(), damping) ** _VOTE_POWER
    return np.asarray(_OWN_VOTE * theta + links @ theta / np.where(strength > 0, strength, 1))


def overlap(linked: csr_array) -> csr_array:
    """(n, n) for each link of a 0/1 matrix, common neighbours / √((kᵤ + 1)(kᵥ + 1))."""
    degree = np.diff(linked.indptr)
    scale = diags_array((degree + 1.0) ** -0.5)
    return scale @ _triangles(linked, degree.argsort(kind="stable").argsort()) @ scale


def _triangles(linked: csr_array, rank: Ints) -> csr_array:
    """(n, n) how many triangles each link closes.

    Links point to the end of higher `rank`, and each triangle is found once, as two links that
    leave its lowest corner. With degree as the rank, a hub's neighbours are never paired.
    """
    n = len(rank)
    u, v = (rank[end] for end in linked.nonzero())
    keys = np.sort((u * n + v)[u < v])
    low, high = np.divmod(keys, n)
    later = np.searchsorted(low, low, "right") - np.arange(len(keys)) - 1
    counts = np.zeros(len(keys))
    cuts = np.flatnonzero(np.diff(later.cumsum() // _PAIRS_AT_ONCE)) + 1
    for rows in np.split(np.arange(len(keys)), cuts):
        first = rows.repeat(later[rows])
        offsets = (later[rows].cumsum() - later[rows]).repeat(later[rows])
        second = first + 1 + np.arange(len(first)) - offsets
        wanted = high[first] * n + high[second]
        third = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        closed = keys[third] == wanted
        for side in (first, second, third):
            counts += np.bincount(side[closed], minlength=len(keys))
    site = rank.argsort()
    half = csr_array((counts, (site[low], site[high])), shape=(n, n))
    return half + half.T

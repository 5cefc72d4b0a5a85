"""The graph that detectors work on, from a sparse matrix, a NetworkX graph or a list of trips."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array, issparse

from truthrange.algorithms.discovery.walks import row_sums
from truthrange.arrays import Floats, Ints
from truthrange.errors import InputError
from truthrange.tasks.discovery import Trips

Graph = Any
"""A symmetric (n, n) matrix of track counts, sparse or dense, or a NetworkX graph."""


@dataclass(frozen=True)
class CuedGraph:
    """A detector's checked arguments."""

    adjacency: csr_array
    """(n, n) symmetric; the examined tracks"""
    cues: Ints
    """(c,) distinct rows"""
    seen: Floats
    """(n,) the row sums of `adjacency`"""
    degree: Floats
    """(n,) all of a site's tracks, examined or not"""

    def indicator(self) -> Floats:
        """(n,) 1 at the cues."""
        return np.bincount(self.cues, minlength=len(self.seen)).astype(float)


def adjacency_of(trips: Trips, site_count: int) -> csr_array:
    """(n, n) the count of tracks between each two sites. A round trip counts twice."""
    ends = trips.ends()[0].astype(np.int32)
    entries = (np.ones(len(ends)), (ends, np.roll(ends, len(trips))))
    return coo_array(entries, shape=(site_count, site_count)).tocsr()


def cued_graph(graph: Graph, cues: Any, degree: ArrayLike | None = None) -> CuedGraph:
    """Check a detector's arguments. Cues are rows of a matrix, or nodes of a NetworkX graph."""
    if hasattr(graph, "adj"):
        graph, cues = _from_networkx(graph, cues)
    matrix = graph if issparse(graph) else np.asarray(graph)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"An adjacency matrix must be square, but its shape is {matrix.shape}.")
    adjacency = csr_array(matrix, dtype=float)
    n = adjacency.shape[0]
    seen, sound = row_sums(adjacency)
    if not (sound and np.isfinite(seen).all()):
        _check_weights(adjacency, seen)
    total = seen if degree is None else np.asarray(degree, dtype=float)
    if total.shape != (n,) or not np.isfinite(total).all():
        raise InputError(f"'degree' must hold one finite number for each of the {n} sites.")
    return CuedGraph(adjacency, cue_rows(cues, n), seen, np.maximum(total, seen))


def _check_weights(adjacency: csr_array, seen: Floats) -> None:
    """An asymmetry as small as rounding passes."""
    if adjacency.data.min(initial=0) < 0 or not np.isfinite(seen).all():
        raise InputError("The weights of a graph must be finite and not negative.")
    # One product with each side finds an asymmetry at a fraction of a transpose's cost.
    probe = np.random.default_rng(0).random(len(seen))
    if (np.abs(adjacency @ probe - probe @ adjacency) > 1e-9 * seen).any():
        raise InputError("The adjacency matrix is not symmetric. Pass A + A.T for directed tracks.")


def cue_rows(cues: ArrayLike, site_count: int) -> Ints:
    """(c,) the distinct cues, checked."""
    rows = np.unique(cues)
    if not len(rows) or rows.dtype.kind not in "iu" or rows[0] < 0 or rows[-1] >= site_count:
        raise InputError(
            f"Cues must be one or more site numbers from 0 to {site_count - 1}, "
            f"not {rows[:10].tolist()}."
        )
    return rows.astype(np.int64)


def _from_networkx(graph: Any, cues: Any) -> tuple[csr_array, list[int]]:
    """Rows follow `list(graph)`. Parallel edges add up, and direction is dropped."""
    row = {node: index for index, node in enumerate(graph)}
    nodes = [cues] if cues in graph or isinstance(cues, str | int) else list(cues)
    for node in nodes:
        if node not in graph:
            raise InputError(f"The cue {node!r} is not a node of the graph.")
    try:
        edges = [(row[u], row[v], float(w)) for u, v, w in graph.edges(data="weight", default=1)]
    except (TypeError, ValueError) as error:
        raise InputError(f"An edge's 'weight' is not a number: {error}.") from None
    u, v, weight = np.array(edges).reshape(-1, 3).T
    weight[u == v] /= 2  # as in NetworkX's own matrices, a self-loop counts once
    half = coo_array((weight, (u.astype(int), v.astype(int))), shape=(len(row), len(row)))
    return (half + half.T).tocsr(), [row[node] for node in nodes]

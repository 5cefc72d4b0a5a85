"""Detectors that let threat flow from the cues along tracks. Each is one linear system."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from truthrange.algorithms.discovery.graph import Graph, cued_graph
from truthrange.arrays import Floats
from truthrange.errors import InputError

_TOLERANCE = 1e-10


def pagerank(graph: Graph, cues: Any, *, damping: float = 0.85) -> Floats:
    """(n,) personalised PageRank, p = α A D⁻¹ p + (1 − α) s, with s uniform over the cues."""
    cued = cued_graph(graph, cues)
    # A walker at an isolated cue starts again, so its share is only its restarts.
    visits = np.where(cued.seen > 0, cued.seen, 1) * diffuse(
        cued.adjacency, cued.seen, cued.indicator(), damping
    )
    return np.asarray(visits / visits.sum())


def pagerank_degree(
    graph: Graph, cues: Any, *, degree: ArrayLike | None = None, damping: float = 0.85
) -> Floats:
    """(n,) personalised PageRank over `degree`, which defaults to the graph's own."""
    cued = cued_graph(graph, cues, degree)
    ranks = pagerank(cued.adjacency, cued.cues, damping=damping)
    return ranks / np.where(cued.degree > 0, cued.degree, 1)


def threat(
    graph: Graph, cues: Any, *, degree: ArrayLike | None = None, damping: float = 0.85
) -> Floats:
    """(n,) harmonic threat propagation (Smith et al. 2014): θ = α D⁻¹ A θ, and 1 at the cues.

    Where `degree` exceeds the graph's own, the unexamined tracks bring no threat.
    """
    cued = cued_graph(graph, cues, degree)
    fixed = cued.indicator()
    inflow = damping * (cued.adjacency @ fixed)
    return fixed + diffuse(cued.adjacency, cued.degree, inflow, damping, 1 - fixed)


def diffuse(
    adjacency: csr_array, degree: Floats, source: Floats, damping: float, free: Floats | float = 1.0
) -> Floats:
    """(n,) the x with (D − α A) x = source where `free` is 1, and x = 0 elsewhere.

    Conjugate gradients, preconditioned by D. The residual is measured against the source and
    not against the number of sites, so a large graph is solved as well as a small one.
    """
    check_damping(damping)
    degree = np.where(degree > 0, degree, 1.0)
    inverse = free / degree
    x, residual = np.zeros(len(degree)), source.copy()
    direction = inverse * residual
    error = residual @ direction
    goal = error * _TOLERANCE**2
    while error > goal:
        image = degree * direction - damping * (adjacency @ direction)
        step = error / (direction @ image)
        x += step * direction
        residual -= step * image
        scaled = inverse * residual
        error, before = residual @ scaled, error
        direction = scaled + error / before * direction
    return x.clip(0)


def check_damping(damping: float) -> None:
    """Refuse a damping with which propagation would not converge."""
    if not 0 < damping < 1:
        raise InputError(f"'damping' must lie between 0 and 1, not {damping}.")

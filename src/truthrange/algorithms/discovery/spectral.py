"""Detectors in the eigenspace of the modularity matrix."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from truthrange.arrays import Floats, Ints


def modularity(adjacency: Any, cues: Ints, candidates: int = 20, kept: int = 3) -> Floats:
    """Each site's norm in the `kept` principal eigenvectors that are largest at the cues."""
    degree = adjacency.sum(axis=1)
    seen = np.flatnonzero(degree)
    vectors = np.zeros((len(degree), candidates))
    a, k = adjacency[seen][:, seen], degree[seen]
    if len(seen) > 200:
        b = LinearOperator(a.shape, lambda x: a @ x - k * (k @ x / k.sum()), dtype=float)
        values, found = eigsh(b, candidates, which="LA", v0=np.cos(np.arange(len(k))), tol=1e-8)
    elif len(seen):
        values, found = np.linalg.eigh(a.toarray() - np.outer(k, k) / k.sum())
    else:
        return np.zeros(len(degree))
    found = found[:, values > 1e-9][:, -candidates:]
    vectors[seen, : found.shape[1]] = found
    chosen = np.argsort(-(vectors[cues] ** 2).sum(axis=0))[:kept]
    return np.asarray(np.linalg.norm(vectors[:, chosen], axis=1) + (degree > 0))

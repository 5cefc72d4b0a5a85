"""Real position errors have long tails, which a Gaussian mixture fits with sites of their own."""

import numpy as np
from scipy.spatial import KDTree

from truthrange.arrays import Floats, Ints

_NEIGHBOURS = 4
_WITHIN_DEVIATIONS = 4.0
_LIGHTER = 5


def cores(means: Floats, covariances: Floats, weights: Floats, known: int = 0) -> Ints:
    """(k,) for each site, itself or the far busier site whose mean lies inside its own ellipse.

    `means` is (k, 2), `covariances` (k, 2, 2) and `weights` (k,). The first `known` stay apart.
    """
    own = np.arange(len(means))
    near = KDTree(means).query(means, range(1, min(_NEIGHBOURS + 1, len(means)) + 1))[1]
    offsets = means[near] - means[:, None]
    squares = ((offsets @ np.linalg.inv(covariances)) * offsets).sum(axis=2)
    squares[weights[near] <= _LIGHTER * weights[:, None]] = np.inf
    inside = (squares.min(axis=1) < _WITHIN_DEVIATIONS**2) & (own >= known)
    core = np.where(inside, near[own, squares.argmin(axis=1)], own)
    while (core[core] != core).any():
        core = core[core]
    return core

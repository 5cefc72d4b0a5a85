"""Space-time threat propagation: threat passes between tracks that meet at a site in time."""

import numpy as np
from numpy.typing import ArrayLike

from truthrange.algorithms.discovery.coincidence import Coincidence
from truthrange.algorithms.discovery.graph import adjacency_of, cued_graph
from truthrange.algorithms.discovery.propagation import check_damping
from truthrange.arrays import Floats
from truthrange.tasks.discovery import Trips


def space_time(
    trips: Trips,
    cues: ArrayLike,
    *,
    degree: ArrayLike,
    damping: float = 0.85,
    scale_s: float = 14_400.0,
) -> Floats:
    """(n,) each site's highest threat at any time (after Smith et al. 2014).

    θ(v, t) = α / degree(v) × Σ exp(−|t − tₑ| / scale) θ(e's other end) over the tracks e at v,
    and a cue has θ = 1 at all times. An end without a time is near to every other at its site,
    so without times this is `propagation.threat`.
    """
    check_damping(damping)
    n = np.size(degree)
    cued = cued_graph(adjacency_of(trips, n), cues, degree)
    site, time_s = trips.ends()
    near, timed = Coincidence(site, time_s, scale_s), np.isfinite(time_s)
    scores = cued.indicator()
    fixed = scores[site]
    gain = damping * (1 - fixed) / cued.degree[site]
    theta, change = fixed, 1.0
    while change > 1e-12:
        brought = np.roll(theta, len(trips))
        total = near(brought)
        if not timed.all():
            untimed = np.bincount(site, brought * ~timed)[site]
            total = np.where(timed, total + untimed, np.bincount(site, brought)[site])
        theta, before = fixed + gain * total, theta
        change = np.abs(theta - before).max(initial=0)
    np.maximum.at(scores, site, theta)
    return scores

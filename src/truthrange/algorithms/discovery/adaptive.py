"""An explorer that thinks again after every few tracks."""

import numpy as np

from truthrange.algorithms.discovery.meetings import GROUP_SITES, WINDOW_S, believe
from truthrange.tasks.discovery import Observation

_BATCH = 5
_LONGEST_SEARCH = 1000
"""Without a budget, the search ends after this many tracks."""


def adaptive(
    observation: Observation,
    rng: np.random.Generator,
    group_sites: int = GROUP_SITES,
    window_s: float = WINDOW_S,
) -> None:
    """Examine the sites whose next track is likeliest to be the group's.

    That is a probable member with few stops, above all one where vehicles have gathered. Batches
    grow with the log, so that the time stays in proportion to the budget.
    """
    oracle, degree = observation.oracle, observation.stop_counts.astype(float)
    while oracle.remaining:
        log = oracle.log
        if oracle.budget is None and len(log) >= _LONGEST_SEARCH:
            return
        beliefs = believe(log, observation.cues, degree, group_sites, window_s)
        stops = degree[beliefs.sites]
        promise = beliefs.probability * (1 + beliefs.gathered) / stops.clip(1)
        order = np.lexsort((rng.random(len(stops)), -promise))
        wanted = batch = max(_BATCH, len(log) // 20)
        for site in beliefs.sites[order[(stops > beliefs.seen)[order]]].tolist():
            wanted -= len(oracle.examine(site, min(wanted, max(_BATCH, batch // 10))))
            if not wanted or not oracle.remaining:
                break
        if wanted == batch:
            return

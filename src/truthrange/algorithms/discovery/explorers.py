"""The explorers of Smith et al. (2011), section V. What they find is in the oracle's log."""

import numpy as np

from truthrange.arrays import Floats
from truthrange.tasks.discovery import Observation

_LONGEST_WALK = 10_000
"""Without a budget, a walk ends after this many tracks."""


def random_walk(observation: Observation, rng: np.random.Generator) -> None:
    """Follow one new track after another. At a dead end, resume from any site seen so far."""
    oracle = observation.oracle
    visited = list(dict.fromkeys(observation.cues.tolist()))
    seen, site = set(visited), None
    steps = _LONGEST_WALK if oracle.budget is None else oracle.remaining
    while steps > 0 and visited:
        if site is None:
            site = visited[rng.integers(len(visited))]
        trip = oracle.examine(site)
        if not len(trip):
            visited.remove(site)  # no new track can lead back to it
            site = None
            continue
        site = int(trip.origin[0] + trip.destination[0]) - site
        steps -= 1
        if site not in seen:
            seen.add(site)
            visited.append(site)


def bfs(observation: Observation, rng: np.random.Generator) -> None:
    """Eq. 4: all tracks of the sites nearest to a cue; equally near sites in random order."""
    _by_level(observation, rng.random(len(observation.stop_counts)))


def degree_bfs(observation: Observation, rng: np.random.Generator) -> None:
    """Breadth first, and among equally near sites those with the fewest stops first."""
    _by_level(observation, observation.stop_counts + rng.random(len(observation.stop_counts)))


def read_the_rest(observation: Observation) -> None:
    """Examine every track that is left, site by site."""
    counts = observation.stop_counts
    left = counts - observation.oracle.log.stop_counts(len(counts))
    for site in np.flatnonzero(left).tolist():
        observation.oracle.examine(site, None)


def _by_level(observation: Observation, rank: Floats) -> None:
    oracle = observation.oracle
    seen = np.zeros(len(rank), dtype=bool)
    level = np.unique(observation.cues)
    while len(level):
        seen[level] = True
        ends = []
        for site in level[rank[level].argsort()].tolist():
            if not oracle.remaining:
                return
            trips = oracle.examine(site, None)
            ends += [trips.origin, trips.destination]
        level = np.unique(np.concatenate(ends))
        level = level[~seen[level]]

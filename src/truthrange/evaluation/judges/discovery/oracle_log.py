"""The tracks that a search examined, as a table and back."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np

from truthrange.files.tables import read_table, write_table
from truthrange.scenarios.recorded.graph_export import site_names
from truthrange.tasks.discovery import DiscoveryEpisode, Oracle, Trips

_SITES, _TIMES = ("origin", "destination"), ("depart_s", "arrive_s")


def write_log(episode: DiscoveryEpisode, path: Path) -> None:
    """A row for each track, in the order of examination."""
    log, names = episode.observation.oracle.log, np.array(_names(episode), dtype=object)
    sites = {column: names[getattr(log, column)] for column in _SITES}
    write_table(sites | {column: getattr(log, column) for column in _TIMES}, path)


def read_log(episode: DiscoveryEpisode, path: Path) -> DiscoveryEpisode:
    """The episode with an oracle that has this log, and nothing more to reveal."""
    table, number = read_table(path, _SITES, _TIMES), {n: i for i, n in enumerate(_names(episode))}
    origin, destination = (np.array([number[n] for n in table.text(c)], np.int64) for c in _SITES)
    times_s = (table.numbers(column, allow_empty=True) for column in _TIMES)
    oracle = Oracle(
        Trips(origin, destination, *times_s), len(number), episode.observation.oracle.budget
    )
    # All earlier rows have been examined, so each is the next of its origin.
    for site, run in itertools.groupby(origin.tolist()):
        oracle.examine(site, len(list(run)))
    return replace(episode, observation=replace(episode.observation, oracle=oracle))


def _names(episode: DiscoveryEpisode) -> list[str]:
    return site_names(episode.truth, len(episode.observation.stop_counts))

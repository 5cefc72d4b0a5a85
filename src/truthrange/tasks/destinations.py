"""Destinations: which stops end a journey, and which of those share a site."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from truthrange.arrays import Bools, Floats, Ints
from truthrange.tasks.episode import Episode

DECLARED = 0.5
"""A stop of this probability or more has passed the stop test."""
NO_SITE = -1
_NO_SITE_WORDS = {"", "-1", "-1.0", "-1,0", "nan", "na", "<na>", "n/a", "#n/a", "null", "none"}


@dataclass(frozen=True)
class Stops:
    """Every time that a tracked vehicle stood still. What a recording lacks is None."""

    xy_m: Floats
    """(n, 2)"""
    time_s: Floats | None = None
    """(n,) when the stop began"""
    duration_s: Floats | None = None
    """(n,) until the vehicle moved on or its track was lost"""
    deceleration_mps2: Floats | None = None
    """(n,) how abruptly it stopped"""

    def __len__(self) -> int:
        return len(self.xy_m)

    def take(self, rows: Ints) -> "Stops":
        """These rows, in this order."""
        return Stops(**{name: v[rows] for name, v in vars(self).items() if v is not None})

    def blind_order(self) -> Ints:
        """(n,) a shuffle of the rows that follows from their positions, not from their order."""
        shuffle = np.random.default_rng(0).permutation(len(self))
        x_m, y_m = self.xy_m[shuffle].T
        order = np.argsort(x_m)
        if not np.diff(x_m[order]).all():  # the full sort is several times slower
            order = np.lexsort((y_m, x_m))
        return np.asarray(shuffle[order][shuffle])


@dataclass(frozen=True)
class Traffic:
    """Detections of moving vehicles."""

    xy_m: Floats
    """(m, 2)"""
    speed_mps: Floats
    """(m,)"""


@dataclass(frozen=True)
class Observation:
    """Stops, in an order that says nothing about their sites, and the traffic near them."""

    stops: Stops
    traffic: Traffic | None = None


@dataclass(frozen=True)
class Destinations:
    """An estimate."""

    probability: Floats
    """(n,) that each stop is at a destination"""
    site: Ints
    """(n,) a label for each stop's site, or NO_SITE"""


@dataclass(frozen=True)
class Truth:
    """Where each stop really was."""

    site: Ints
    """(n,) NO_SITE for a transient stop"""


DestinationsEpisode = Episode[Observation, Truth]


@dataclass(frozen=True)
class ShuffledEpisode(DestinationsEpisode):
    """A recording, which remembers the file's order where no algorithm sees it."""

    file_row: Ints = field(kw_only=True)
    """(n,) the row of the file that each stop came from"""
    file_places: Mapping[str, Floats] = field(kw_only=True)
    """the file's two columns of coordinates, (n,) in its order"""


def is_probability(values: Floats) -> Bools:
    """(n,) from 0 to 1, with a margin for a sum of shares that was rounded past 1."""
    return np.abs(values - 0.5) <= 0.5 + 1e-6


def names_no_site(label: object) -> bool:
    """Is this NO_SITE, or one of the ways in which programs write a missing value?"""
    return str(label).strip().lower() in _NO_SITE_WORDS

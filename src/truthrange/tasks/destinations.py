"""Destinations: which stops end a journey, and which of those share a site."""

from dataclasses import dataclass

from truthrange.arrays import Floats, Ints
from truthrange.tasks.episode import Episode

NO_SITE = -1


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

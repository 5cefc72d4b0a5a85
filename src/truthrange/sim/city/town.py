"""Where the sites are, and how long it takes to get from one to another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from truthrange.arrays import Bools, Floats, Ints

PARKING_S = 60.0
"""What a trip takes beyond the driving."""


@dataclass(frozen=True)
class Town:
    """Sites on a grid of streets, so that a trip's length is its Manhattan distance."""

    xy_m: Floats
    """(n, 2)"""
    public_sites: Ints
    """(p,) shops and places of work, the most popular first"""
    speed_mps: float

    @cached_property
    def public(self) -> Bools:
        """(n,)"""
        return np.bincount(self.public_sites, minlength=len(self.xy_m)) > 0

    def travel_s(self, origin: Ints, destination: Ints) -> Floats:
        """(m,) for many trips."""
        x_m, y_m = self.xy_m.T.copy()
        length_m = np.abs(x_m[origin] - x_m[destination]) + np.abs(y_m[origin] - y_m[destination])
        return np.asarray(PARKING_S + length_m / self.speed_mps)

    def trip_s(self, origin: int, destination: int) -> float:
        """The same for one trip, without the cost of arrays."""
        at = self.xy_m.item
        length_m = abs(at(origin, 0) - at(destination, 0)) + abs(at(origin, 1) - at(destination, 1))
        return float(PARKING_S + length_m / self.speed_mps)

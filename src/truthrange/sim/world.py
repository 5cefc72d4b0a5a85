"""What there is to be sensed: vehicles among occluders."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truthrange.sim.areas import Area
from truthrange.sim.vehicles import Vehicle
from truthrange.tasks.tracking import Floats, Shape


@dataclass(frozen=True)
class World:
    """The parts of a scene. Processes may add to its lists while the simulation runs."""

    vehicles: Sequence[Vehicle]
    occluders: Sequence[Area] = ()
    roads: Sequence[Shape] = ()

    def at(self, times_s: Floats) -> "States":
        """The world at rising times, once the simulation has run past them."""
        xy_m, velocity_mps = np.empty((2, len(self.vehicles), len(times_s), 2))
        for i, vehicle in enumerate(self.vehicles):
            xy_m[i], velocity_mps[i] = vehicle.at(times_s)
        return States(self, times_s, xy_m, velocity_mps)


@dataclass(frozen=True)
class States:
    """The exact motion of a world's n vehicles at t times; NaN where one is not in the scene."""

    world: World
    times_s: Floats
    """(t,)"""
    xy_m: Floats
    """(n, t, 2)"""
    velocity_mps: Floats
    """(n, t, 2)"""

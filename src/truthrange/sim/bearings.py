"""A sensor on the ground that reports directions and no distances."""

from dataclasses import dataclass

import numpy as np

from truthrange.arrays import Floats
from truthrange.sim.sensors import Sensor
from truthrange.sim.world import States


@dataclass(kw_only=True)
class BearingFinder(Sensor):
    """Measures `bearing_rad` of each vehicle. It looks from the side, under any canopy."""

    columns = ("bearing_rad",)
    at: tuple[float, float, float]

    def measure(self, states: States) -> Floats:
        return self.sight(states).bearing_rad[..., None]

    def clutter(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.uniform(-np.pi, np.pi, (count, 1))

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
        offset_m = states.xy_m - self.at[:2]
        return np.asarray(np.arctan2(offset_m[..., 1:], offset_m[..., :1]))

    def clutter(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.uniform(-np.pi, np.pi, (count, 1))

"""The wind of a clip, and what every actor in it is given."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from truthrange.sim.engine import Behaviour, Simulation
from truthrange.sim.textures.noise import Singles

LEAD_S = 4.0
"""The simulation runs this long before the first frame, so that a clip opens mid-action."""


class Wind:
    """A breeze with gusts, as the slope by which it leans a plume. It keeps its history."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.breeze = float(rng.uniform(-0.25, 0.25))
        self._times_s, self._leans = [0.0], [self.breeze]

    def blow(
        self, simulation: Simulation, actor: str, every_s: float, rng: np.random.Generator
    ) -> Behaviour:
        """Gusts rise faster than they die away."""
        while True:
            yield simulation.timeout(rng.exponential(every_s))
            extra, lasts_s = np.copysign(rng.uniform(0.15, 0.4), self.breeze), rng.uniform(1.2, 3)
            simulation.log(actor, "gust", f"for {lasts_s:.1f} s")
            self._times_s += [simulation.now + share * lasts_s for share in (0, 0.3, 0.5, 1)]
            self._leans += [self.breeze + share * extra for share in (0, 1, 0.9, 0)]
            yield simulation.timeout(lasts_s)

    def lean(self, time_s: Singles) -> Singles:
        """Positive to the right, in the shape of `time_s`."""
        return np.asarray(np.interp(time_s, self._times_s, self._leans), dtype=np.float32)


@dataclass(frozen=True)
class Prop:
    """What stands in one spot of the view."""

    middle: ClassVar[float] = 0.7
    """How far above its foot most of it is, in sizes."""

    foot: complex
    """column + i row"""
    size_px: float
    palette: Singles
    wind: Wind
    light: float
    """daylight, from 0 to 1"""
    start_s: float
    """when it is lit, if it can be"""
    offset: float
    """where it reads the random fields, so that no two move alike"""
    pace: float
    """from 0 for the slowest of its kind to 1 for the fastest"""
    unrest: float
    """from 0 to 1: how irregularly a look-alike moves"""

    @property
    def halo(self) -> float:
        """How strongly it glows, if it gives light. Daylight drowns most of it."""
        return 0.6 - 0.45 * self.light

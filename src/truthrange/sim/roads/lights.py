"""Traffic lights on fixed cycles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from truthrange.arrays import Floats
from truthrange.errors import InputError
from truthrange.sim.roads.links import Links

STOP_LINE_M = 12.0
"""How far before the middle of a junction a vehicle waits."""
GREEN_SHARE = 0.45
"""Of a cycle, for each of the two crossing roads. For the rest, all lights are red."""


@dataclass(frozen=True)
class Lights:
    """The light at the end of each of m links."""

    cycle_s: float
    green_from_s: Floats
    """(m,) a time at which it turns green; NaN if there is no light"""

    @staticmethod
    def of(roads: Links, rng: np.random.Generator, cycle_s: float = 60.0) -> "Lights":
        """Each junction has a random offset. Links within 45° of its fastest road go together."""
        if not 0 < cycle_s < np.inf:
            raise InputError(f"cycle_s: {cycle_s:g} is not a time above zero.")
        node = roads.links[:, 1]
        order = np.lexsort((-roads.speed_mps, node))
        leading = order[node[order].searchsorted(node)]
        crossing = ((roads.vectors_m * roads.vectors_m[leading].conj()) ** 2).real < 0
        cycles = rng.random(len(roads.xy_m))[node] + 0.5 * crossing
        return Lights(cycle_s, np.where(roads.lit[node], cycles * cycle_s, np.nan))

    def wait_s(self, link: ArrayLike, time_s: ArrayLike) -> Floats:
        """How long a vehicle waits that reaches the end of `link` at `time_s`. They broadcast."""
        into_s = (np.asarray(time_s) - self.green_from_s[np.asarray(link)]) % self.cycle_s
        return np.where(into_s >= GREEN_SHARE * self.cycle_s, self.cycle_s - into_s, 0.0)

"""Traffic lights. Junctions share a few controllers, each at its own offset."""

import numpy as np

from truthrange.arrays import Floats
from truthrange.sim.engine import Behaviour, Simulation

CONTROLLERS = 6
LONGEST_OFFSET_S = 120.0
HOLD_PROBABILITY = 0.02
"""The chance that a red is held for a train, a convoy or a blocked junction."""
MEDIAN_HOLD_S = 120.0


class Controller:
    """Alternates green and red, and keeps the history for stops to be drawn from."""

    def __init__(self, simulation: Simulation, name: str) -> None:
        self._simulation, self._name = simulation, name
        self._reds_s: list[tuple[float, float]] = []
        simulation.process(self._cycle(simulation.streams(name)))

    def reds_s(self) -> Floats:
        """(r, 2) the start and the length of each red so far."""
        return np.array(self._reds_s).reshape(-1, 2)

    def _cycle(self, rng: np.random.Generator) -> Behaviour:
        usual_s = rng.uniform(30, 60)
        while True:
            red_s = usual_s * rng.uniform(0.7, 1.3)
            if rng.random() < HOLD_PROBABILITY:
                red_s += MEDIAN_HOLD_S * rng.lognormal(0, 0.5)
                self._simulation.log(self._name, "holds red", f"{red_s:.0f} s")
            self._reds_s.append((self._simulation.now, red_s))
            yield self._simulation.timeout(red_s)
            yield self._simulation.timeout(usual_s * rng.uniform(0.7, 1.3))

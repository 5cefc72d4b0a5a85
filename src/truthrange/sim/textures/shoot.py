"""Who appears in a clip, and when."""

from collections.abc import Callable, Sequence

import numpy as np

from truthrange.sim.engine import Behaviour, Simulation
from truthrange.sim.textures.canvas import Actor
from truthrange.sim.textures.fire import Flame, Smoke
from truthrange.sim.textures.lookalikes import Cloud, Flag, Lamp, Leaves, Streamers
from truthrange.sim.textures.noise import Singles
from truthrange.sim.textures.places import Place
from truthrange.sim.textures.stage import LEAD_S, Wind
from truthrange.sim.textures.walkers import Walker

Standing = type[Flame | Smoke | Cloud | Flag | Lamp | Leaves | Streamers]
Dye = Callable[[np.random.Generator, float], Singles]
"""Draws a palette for this much daylight."""

STARTS: dict[Standing, str] = {Flame: "ignition", Smoke: "ignition", Lamp: "switched on"}


class Shoot:
    """The cast of one clip. Whatever their kind, all get their sizes and colours the same way."""

    def __init__(
        self, simulation: Simulation, name: str, place: Place, dye: Dye, unrest: float
    ) -> None:
        self._simulation, self._name = simulation, name
        self._place, self._dye, self._unrest = place, dye, unrest
        self._height, self._width = place.rgb.shape[1:]
        self._wind = Wind(simulation.streams(f"{name} breeze"))
        self.actors: list[Actor] = []

    def stand(self, kinds: Sequence[Standing], sizes: tuple[float, float], by_s: float) -> None:
        """Spread these across the view. Those that are lit are lit within `by_s` of frame 0."""
        rng = self._simulation.streams(f"{self._name} props")
        for kind, spot in zip(kinds, rng.permutation(len(kinds)), strict=True):
            across = 0.08 + 0.84 * (spot + rng.uniform(0.25, 0.75)) / len(kinds)
            size_px = self._height * sizes[0] * (sizes[1] / sizes[0]) ** rng.random()
            # Middles are placed, not feet, so that every kind has the same things behind it.
            row = rng.uniform(0.52, 0.72) * self._height + kind.middle * size_px
            foot = complex(across * self._width, max(row, 0.63 * self._height))
            start_s = rng.uniform(LEAD_S, LEAD_S + by_s) * rng.integers(2)
            self.actors.append(self._made(kind, foot, size_px, start_s, rng))
            if kind in STARTS:
                self._simulation.process(self._light(kind, start_s))

    def gusts(self, every_s: float) -> Behaviour:
        """The wind, for ever."""
        rng = self._simulation.streams(f"{self._name} gusts")
        return self._wind.blow(self._simulation, f"{self._name} wind", every_s, rng)

    def passers_by(self, every_s: float) -> Behaviour:
        """People arrive at random from either side, and cross in front of everything."""
        simulation = self._simulation
        rng = simulation.streams(f"{self._name} passers-by")
        while True:
            yield simulation.timeout(rng.exponential(every_s))
            size_px, side = self._height * rng.uniform(0.4, 0.6), rng.choice(["left", "right"])
            column = -size_px / 3 if side == "left" else self._width + size_px / 3
            foot = complex(column, self._height * rng.uniform(0.9, 0.98))
            self.actors.append(self._made(Walker, foot, size_px, simulation.now, rng))
            simulation.log(f"{self._name} passer-by", "enters", f"from the {side}")

    def _light(self, kind: Standing, start_s: float) -> Behaviour:
        yield self._simulation.timeout(start_s)
        self._simulation.log(f"{self._name} {kind.__name__.lower()}", STARTS[kind])

    def _made(
        self,
        kind: Standing | type[Walker],
        foot: complex,
        size_px: float,
        start_s: float,
        rng: np.random.Generator,
    ) -> Actor:
        light = self._place.light
        return kind(
            foot=foot,
            size_px=size_px,
            palette=self._dye(rng, light),
            wind=self._wind,
            light=light,
            start_s=float(start_s),
            offset=rng.uniform(20, 60),
            pace=rng.random(),
            unrest=self._unrest,
        )

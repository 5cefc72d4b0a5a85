"""Passers-by, whose clothes are a look-alike too."""

from dataclasses import dataclass

import numpy as np

from truthrange.sim.textures.canvas import Canvas
from truthrange.sim.textures.noise import Singles, eddies, edge
from truthrange.sim.textures.stage import Prop

STRIDE = 0.85
"""Two steps, in body heights."""


@dataclass(frozen=True)
class Walker(Prop):
    """Someone in a long coat, who leaves `foot` at `start_s` and crosses the view."""

    @property
    def velocity_px_s(self) -> float:
        return (0.6 + 0.4 * self.pace) * self.size_px * (1 if self.foot.real < 0 else -1)

    def draw(self, canvas: Canvas) -> None:
        size = self.size_px
        gone = self.velocity_px_s * (canvas.time_s - self.start_s)
        view = canvas.window(
            self.foot, size / 3 - gone.min(), size / 3 + gone.max(), 2, 1.05 * size
        )
        if not view.x.size:
            return
        swing = np.sin(2 * np.pi * gone / (STRIDE * size))
        x, y = (view.x - gone) / size, view.y / size + 0.02 * swing**2
        legs = np.minimum(*(np.abs(x - s * 0.42 * swing * (0.48 - y)) for s in (-1, 1)))
        dim = 0.4 + 0.6 * self.light
        view.paint((0.13 * dim, 0.14 * dim, 0.2 * dim), _band(0.04 - legs, y, 0.02, 0.45, size))
        head = edge(size * (0.068 - np.sqrt(x * x + (y - 0.93) ** 2)))
        view.paint((0.62 * dim, 0.45 * dim, 0.35 * dim), head)
        arm = 0.035 - np.abs(x + 0.5 * swing * (0.82 - y))
        coat = 0.21 - 0.12 * y - 12 * np.maximum(y - 0.78, 0) ** 2 - np.abs(x - 0.015 * swing)
        sleeve = _band(arm, y, 0.48, 0.82, size)
        folds = eddies(9 * x + self.offset + 0.5 * swing, 2.5 * y + self.offset)
        tone = 0.42 + 0.16 * folds + 0.25 * sleeve + x
        view.shade(self.palette, tone, np.maximum(_band(coat, y, 0.33, 0.87, size), sleeve))


def _band(inside: Singles, y: Singles, low: float, high: float, size_px: float) -> Singles:
    """The opacity of a shape, cut off below and above."""
    return edge(size_px * np.minimum(inside, np.minimum(y - low, high - y)))

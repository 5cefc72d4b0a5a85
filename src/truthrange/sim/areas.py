"""Areas on the ground: fields of view, and what hides a vehicle from above."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from truthrange.sim.routes import Point
from truthrange.tasks.tracking import Floats, Shape


@dataclass(frozen=True)
class Area(Shape):
    """A polygon that may drift, as a cloud does. `outline_m` is where it lies at time zero."""

    drift_mps: Point = (0.0, 0.0)

    def covers(self, xy_m: Floats, times_s: Floats) -> NDArray[np.bool_]:
        """(..., t) whether each of the points (..., t, 2) is inside at its time."""
        x_m = xy_m[..., 0] - self.drift_mps[0] * times_s
        y_m = xy_m[..., 1] - self.drift_mps[1] * times_s
        (west, south), (east, north) = self.outline_m.min(axis=0), self.outline_m.max(axis=0)
        near: NDArray[np.bool_] = (x_m >= west) & (x_m <= east) & (y_m >= south) & (y_m <= north)
        near[near.copy()] = _inside(self.outline_m, x_m[near], y_m[near])
        return near


def rectangle(centre_m: Point, size_m: Point) -> Floats:
    """(4, 2) the outline of a rectangle, from its width east to west and its length."""
    corners = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
    return np.asarray(corners * size_m + centre_m)


def ellipse(centre_m: Point, size_m: Point) -> Floats:
    """(32, 2) the outline of the ellipse that fits in that rectangle."""
    angles_rad = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    circle = np.column_stack([np.cos(angles_rad), np.sin(angles_rad)]) / 2
    return np.asarray(circle * size_m + centre_m)


def _inside(outline_m: Floats, x_m: Floats, y_m: Floats) -> NDArray[np.bool_]:
    """The even-odd rule: from inside, a ray to the east crosses an odd number of edges."""
    inside = np.zeros(len(x_m), dtype=bool)
    corners = outline_m.tolist()
    for (x0, y0), (x1, y1) in zip(corners, corners[1:] + corners[:1], strict=True):
        if y0 != y1:
            inside ^= ((y0 > y_m) != (y1 > y_m)) & (x_m < x0 + (y_m - y0) * ((x1 - x0) / (y1 - y0)))
    return inside

"""How the ground and what covers it look in the mid-wave infrared, in kelvin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truthrange.arrays import Floats, Singles
from truthrange.sim.areas import Area
from truthrange.tasks.tracking import Shape

Window = tuple[slice, slice]

ROAD_K = 293.0
_FIELD_K = 290.0
_ROAD_M = 8.0
_FIELD_M = 70.0
_TREES_PER_M2 = 6e-4
_LOOKS = {  # temperature, its variation, and the width of the edge in metres
    "building": (294.5, 0.15, 1.0),
    "canopy": (287.0, 0.9, 1.5),
    "cloud": (282.0, 0.5, 12.0),
}


@dataclass(frozen=True)
class Grid:
    """Pixel (row, column) is centred on origin + gsd · (column, −row)."""

    origin_m: tuple[float, float]
    gsd_m: float
    shape: tuple[int, int]

    def pixel(self, xy_m: Floats) -> Floats:
        """(..., 2) the column and row of points, in fractions of a pixel."""
        return np.asarray((xy_m - self.origin_m) * (1, -1) / self.gsd_m)

    def around(self, xy_m: Floats, reach_m: Floats | float) -> tuple[Window, Floats, Floats]:
        """The pixels within reach of a point, and how far east (w,) and north (h, 1) they are."""
        centre, reach = self.pixel(xy_m), reach_m / self.gsd_m
        corners = np.ceil([centre - reach, centre + reach]).clip(0, self.shape[::-1])
        (left, top), (right, bottom) = corners.astype(int).tolist()
        east_m = (np.arange(left, right) - centre[0]) * self.gsd_m
        north_m = (centre[1] - np.arange(top, bottom)[:, None]) * self.gsd_m
        return (slice(top, bottom), slice(left, right)), east_m, north_m


def paint_ground(
    grid: Grid, roads: Sequence[Shape], blur_m: float, rng: np.random.Generator
) -> Singles:
    """(h, w) ploughed fields, scattered trees and the roads, as the optics blur them."""
    from scipy.ndimage import gaussian_filter

    ground = _fields(grid, rng) + 0.35 * mottle(grid, 20, rng) + 0.25 * mottle(grid, 2, rng)
    trees = rng.random(grid.shape) < _TREES_PER_M2 * grid.gsd_m**2 * np.exp(mottle(grid, 15, rng))
    crown = 2.2 / grid.gsd_m
    shade = gaussian_filter(trees.astype(np.float32), crown) * 2 * np.pi * crown**2
    ground += (2.5 * shade - 0.7).clip(0, 1) * (_LOOKS["canopy"][0] + 0.6 * shade - ground)
    ground += _paved(grid, roads) * (ROAD_K + 0.12 * mottle(grid, 3, rng) - ground)
    return np.asarray(gaussian_filter(ground, blur_m / grid.gsd_m), dtype=np.float32)


def mottle(grid: Grid, size_m: float, rng: np.random.Generator) -> Singles:
    """(h, w) smooth noise with a deviation near one and features of about `size_m`."""
    from PIL import Image

    coarse = [int(side * min(grid.gsd_m / size_m, 1)) + 2 for side in grid.shape]
    knots = Image.fromarray(rng.standard_normal(coarse, dtype=np.float32))
    return np.asarray(knots.resize(grid.shape[::-1], Image.Resampling.BICUBIC))


def veil(
    grid: Grid, area: Area, time_s: float, texture: Singles
) -> tuple[Window, Singles, Singles]:
    """The pixels that an occluder may cover, its opacity there, and its temperature."""
    kelvin, variation, edge_m = _LOOKS[area.kind]
    low, high = area.outline_m.min(axis=0), area.outline_m.max(axis=0)
    half_m, moved_m = (high - low) / 2, np.multiply(area.drift_mps, time_s)
    window, east_m, north_m = grid.around(
        low + half_m + moved_m, half_m * (1 + edge_m / min(half_m))
    )
    across, up = (east_m / half_m[0]).astype(np.float32), (north_m / half_m[1]).astype(np.float32)
    right, down = np.rint(moved_m * (1, -1) / grid.gsd_m).astype(int)
    rows, columns = np.ogrid[window]
    grain = texture.take(rows[:, 0] - down, 0, mode="wrap").take(columns[0] - right, 1, mode="wrap")
    if area.kind == "building":
        depth_m = np.minimum((1 - abs(across)) * half_m[0], (1 - abs(up)) * half_m[1])
        ridge = np.tanh((east_m if half_m[0] < half_m[1] else -north_m) / edge_m)
        grain = grain + 5 * ridge.astype(np.float32)
    else:
        depth_m = (1 - np.sqrt(across**2 + up**2)) * float(min(half_m)) + 0.15 * edge_m * grain
    return window, (depth_m / edge_m + 0.5).clip(0, 1), kelvin + variation * grain


def _fields(grid: Grid, rng: np.random.Generator) -> Floats:
    """Strips of plots at a slant, each with a temperature and furrows of its own."""
    rows, columns = np.ogrid[: grid.shape[0], : grid.shape[1]]
    place = (columns + 1j * rows) * (grid.gsd_m / _FIELD_M * np.exp(1j * rng.uniform(0, np.pi)))
    strip = np.floor(place.real).astype(int) % 32
    along = place.imag * rng.uniform(0.5, 1.3, 32)[strip] + rng.random(32)[strip]
    plot = 32 * strip + np.floor(along).astype(int) % 32
    warmth, furrows = rng.normal(_FIELD_K, 0.8, 1024), rng.uniform(-0.3, 0.4, 1024).clip(0)
    waves = np.sin(100 * np.where(plot % 2, place.real, place.imag).astype(np.float32))
    return np.asarray(warmth[plot] + furrows[plot] * waves)


def _paved(grid: Grid, roads: Sequence[Shape]) -> Floats:
    """(h, w) the share of each pixel that is road. Roads run on straight past both ends."""
    from PIL import Image, ImageDraw

    fine = 3
    canvas = Image.new("L", (fine * grid.shape[1], fine * grid.shape[0]))
    for road in roads:
        line = (grid.pixel(road.outline_m) + 0.5) * fine
        onward = line[[0, -1]] - line[[1, -2]]
        onward *= sum(canvas.size) / np.maximum(np.hypot(*onward.T), 1e-9)[:, None]
        line = np.vstack([line[0] + onward[0], line, line[-1] + onward[1]])
        width = max(round(fine * _ROAD_M / grid.gsd_m), 1)
        ImageDraw.Draw(canvas).line(line.ravel().tolist(), 255, width, joint="curve")
    return np.asarray(np.asarray(canvas.reduce(fine)) / 255)

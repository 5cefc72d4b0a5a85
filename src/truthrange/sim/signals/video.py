"""An infrared camera that renders frames and finds the vehicles in them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from truthrange.arrays import Floats, Singles
from truthrange.randomness import Streams
from truthrange.sim.areas import Area
from truthrange.sim.infrared import Infrared
from truthrange.sim.routes import Point
from truthrange.sim.sensors import Readings
from truthrange.sim.signals.blobs import find_blobs, median_background
from truthrange.sim.signals.extracted import Extracting
from truthrange.sim.signals.terrain import ROAD_K, Grid, mottle, paint_ground, veil
from truthrange.sim.world import States
from truthrange.tasks.episode import Stream
from truthrange.tasks.signals import Frame

_VEHICLE_M = (4.6, 2.0)
_BACKGROUND_FRAMES = 25
_FLUX_TOLERANCE = 0.08


@dataclass(kw_only=True)
class VideoCamera(Extracting, Infrared):
    """Reports the warm blobs of its frames. Its bias is an error in the frames' stated origin."""

    view_m: Point
    gsd_m: float
    blur_m: float
    noise_k: float
    contrast_k: float

    def read(self, states: States) -> Readings:
        film = self._film(states)
        self.raw = Stream(film.frames)
        count = len(film.times_s)
        if not count:
            return Readings(film.times_s, np.empty((0, 2)))
        spread = np.unique(np.linspace(0, count - 1, _BACKGROUND_FRAMES).astype(int))
        background = median_background([frame.kelvin for frame in film.frames(spread)])
        found = [find_blobs(f.kelvin, background, f.gsd_m, f.origin_m) for f in self.raw]
        scans = np.arange(count).repeat([len(blobs.flux) for blobs in found])
        xy_m, deviation_m, flux, flux_deviation, peak = (
            np.concatenate([getattr(blobs, name) for blobs in found])
            for name in ("xy_m", "deviation_m", "flux", "flux_deviation", "peak")
        )
        # A blob much fainter or brighter than most is part of a vehicle, or two: its centre is off.
        usual, usual_peak = np.median([flux, peak], axis=1) if len(flux) else (0.0, 0.0)
        whole = np.abs(flux - usual) < _FLUX_TOLERANCE * usual + 3 * flux_deviation
        whole &= peak > 0.7 * usual_peak
        return self.report(film.times_s, scans[whole], xy_m[whole], deviation_m[whole], self.gsd_m)

    def _film(self, states: States) -> "_Film":
        streams = self.simulation.streams.within(f"sensor {self.name}")
        width, height = (max(round(side / self.gsd_m), 2) for side in self.view_m)
        west_m = self.at[0] - (width - 1) * self.gsd_m / 2
        north_m = self.at[1] + (height - 1) * self.gsd_m / 2
        grid = Grid((west_m, north_m), self.gsd_m, (height, width))
        blur_m = math.hypot(self.blur_m, self.gsd_m / math.sqrt(12))  # a pixel averages its area
        rng = streams("ground")
        ground = paint_ground(grid, states.world.roads, blur_m, rng)
        leaves, billows = mottle(grid, 3, rng), mottle(grid, 14, rng) + 0.4 * mottle(grid, 5, rng)
        clear = np.ones_like(ground)
        areas = [area for area in states.world.occluders if isinstance(area, Area)]
        for area in areas:
            if area.kind != "cloud":
                window, opacity, kelvin = veil(grid, area, 0.0, leaves)
                ground[window] += opacity * (kelvin - ground[window])
                clear[window] *= 1 - opacity
        on = self.power.is_on(states.times_s)
        return _Film(
            grid,
            (west_m + self.bias.get("x_m", 0.0), north_m + self.bias.get("y_m", 0.0)),
            ground,
            clear,
            tuple(area for area in areas if area.kind == "cloud"),
            np.pad(billows, ((0, height), (0, width)), "symmetric"),  # wraps without a seam
            states.times_s[on],
            states.xy_m[:, on],
            _headings_rad(states.velocity_mps)[:, on],
            blur_m,
            self.noise_k,
            ROAD_K + self.contrast_k,
            streams,
        )


@dataclass(frozen=True, repr=False)
class _Film:
    """All that it takes to render the same frames again, in any process."""

    grid: Grid
    stated_origin_m: Point
    ground: Singles
    clear: Singles
    """(h, w) how much of a vehicle shows through the occluders that stand still"""
    clouds: tuple[Area, ...]
    billows: Singles
    times_s: Floats
    xy_m: Floats
    headings_rad: Floats
    blur_m: float
    noise_k: float
    vehicle_k: float
    streams: Streams

    def frames(self, indices: Iterable[int] | None = None) -> Iterator[Frame]:
        # Drawing each pixel's noise afresh would cost more than all else together. The difference
        # of two stretches of one long draw is as Gaussian and as white, in space and in time.
        size, rng = self.ground.size, self.streams("pixel noise")
        slack = max(size, 2**18)
        pool = rng.standard_normal(2 * (size + slack), dtype=np.float32).reshape(2, -1)
        pool *= self.noise_k / math.sqrt(2)
        starts = rng.integers(slack, size=(len(self.times_s), 2))
        for i in range(len(self.times_s)) if indices is None else indices:
            kelvin, time_s = self.ground.copy(), float(self.times_s[i])
            for xy_m, heading_rad in zip(self.xy_m[:, i], self.headings_rad[:, i], strict=True):
                if not np.isnan(xy_m[0]):
                    self._add_vehicle(kelvin, xy_m, heading_rad)
            for cloud in self.clouds:
                window, opacity, cloud_k = veil(self.grid, cloud, time_s, self.billows)
                kelvin[window] += opacity * (cloud_k - kelvin[window])
            kelvin += pool[0, starts[i, 0] :][:size].reshape(kelvin.shape)
            kelvin -= pool[1, starts[i, 1] :][:size].reshape(kelvin.shape)
            yield Frame(time_s, kelvin, self.grid.gsd_m, self.stated_origin_m)

    def _add_vehicle(self, kelvin: Singles, xy_m: Floats, heading_rad: float) -> None:
        """A rectangle under Gaussian blur is a product of differences of the normal integral."""
        from scipy.special import ndtr

        window, east_m, north_m = self.grid.around(xy_m, _VEHICLE_M[0] / 2 + 4 * self.blur_m)
        own_m = (east_m + 1j * north_m) * np.exp(-1j * heading_rad)
        cover = self.clear[window]
        for offset_m, side_m in zip((own_m.real, own_m.imag), _VEHICLE_M, strict=True):
            near, far = (offset_m + side_m / 2) / self.blur_m, (offset_m - side_m / 2) / self.blur_m
            cover = cover * (ndtr(near) - ndtr(far))
        kelvin[window] += cover * (self.vehicle_k - kelvin[window])


def _headings_rad(velocity_mps: Floats) -> Floats:
    """(n, t) from velocities (n, t, 2). A vehicle that stands faces the way it last moved."""
    east, north = velocity_mps[..., 0], velocity_mps[..., 1]
    moving = np.hypot(east, north) > 1e-6
    last = np.maximum.accumulate(moving * np.arange(moving.shape[1]), axis=1)
    return np.take_along_axis(np.arctan2(north, east), last, axis=1)

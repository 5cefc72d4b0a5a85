"""The map: a grid of main roads and side streets, lined with car parks and houses."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from truthrange.arrays import Bools, Floats, Ints, concatenated

Points = NDArray[np.complex128]

MAIN_EVERY = 3
"""Every third road is a main road."""
CORNER_M = 40.0
"""No driveway is nearer to a junction."""
HOUSES_PER_KERB = 5
LANE_M = 2.0
"""From the centre line to the middle of a lane."""
FRONTAGE_M = 10.0
"""From the centre line to where private ground begins."""
CAR_PARK_DRAW = 12.0
"""How many houses' stops a car park of the mean area has."""


@dataclass(frozen=True)
class Lanes:
    """One direction of a road between two junctions. Vehicles keep to the right."""

    start: Points
    """(l,) on the centre line"""
    heading: Points
    """(l,) of unit length"""
    main: Bools
    """(l,)"""
    signal: Ints
    """(l,) the junction at the lane's end if it has lights, else -1"""
    flow_per_s: Floats
    """(l,) vehicles, tracked or not"""
    length_m: float

    def at(self, lane: Ints, along_m: Floats, right_m: Floats | float = LANE_M) -> Points:
        """(n,) places along the lanes (n,), to the right of their centre lines."""
        return np.asarray(self.start[lane] + self.heading[lane] * (along_m - 1j * right_m))


@dataclass(frozen=True)
class Sites:
    """Driveways and car parks: rectangles to the right of a lane. All arrays are (k,)."""

    lane: Ints
    along_m: Floats
    setback_m: Floats
    width_m: Floats
    depth_m: Floats
    popularity: Floats
    car_park: Bools


def draw(rng: np.random.Generator, weights: Floats, count: int) -> Ints:
    """(count,) indices in proportion to `weights`, in ascending order."""
    return np.repeat(np.arange(len(weights)), rng.multinomial(count, weights / weights.sum()))


def build_town(
    sites: int, spacing_m: float, car_park_fraction: float, rng: np.random.Generator
) -> tuple[Lanes, Sites]:
    """The smallest square town with room for `sites`, turned to a random bearing."""
    car_parks = round(sites * car_park_fraction)
    houses = sites - car_parks
    blocks = max(MAIN_EVERY, math.isqrt(houses // (4 * HOUSES_PER_KERB)))
    while not _has_room(blocks, houses, car_parks):
        blocks += 1
    lanes = _grid(blocks, 2 * CORNER_M + (HOUSES_PER_KERB - 1) * spacing_m, rng)
    parts = _houses(lanes, houses, spacing_m, rng), _car_parks(lanes, car_parks, rng)
    return lanes, concatenated(parts)


def _has_room(blocks: int, houses: int, car_parks: int) -> bool:
    main_roads = len(range(1, blocks + 1, MAIN_EVERY))
    main, side = 4 * blocks * main_roads, 4 * blocks * (blocks + 1 - main_roads)
    return side * HOUSES_PER_KERB >= houses and main >= car_parks


def _grid(blocks: int, length_m: float, rng: np.random.Generator) -> Lanes:
    road, step = (a.ravel() for a in np.mgrid[: blocks + 1, :blocks])
    west, south = step + 1j * road, road + 1j * step
    start = np.concatenate([west, west + 1, south, south + 1j])
    heading = np.repeat([1, -1, 1j, -1j], len(road))
    main = np.tile(road % MAIN_EVERY == 1, 4)
    end = start + heading
    column, row = end.real.astype(np.int64), end.imag.astype(np.int64)
    lit = (column % MAIN_EVERY == 1) & (row % MAIN_EVERY == 1)
    flow_per_s = np.where(main, 0.12, 0.012) * rng.lognormal(0, 0.4, len(main))
    turn = np.exp(2j * np.pi * rng.random())
    centred = (start - blocks * (0.5 + 0.5j)) * length_m
    signal = np.where(lit, row * (blocks + 1) + column, -1)
    return Lanes(centred * turn, heading * turn, main, signal, flow_per_s, length_m)


def _houses(lanes: Lanes, count: int, spacing_m: float, rng: np.random.Generator) -> Sites:
    side = np.flatnonzero(~lanes.main)
    plots = rng.choice(len(side) * HOUSES_PER_KERB, count, replace=False)
    kerb, number = np.divmod(plots, HOUSES_PER_KERB)
    return Sites(
        lane=side[kerb],
        along_m=CORNER_M + spacing_m * (number + rng.uniform(-0.15, 0.15, count)),
        setback_m=FRONTAGE_M + rng.uniform(0, 4, count),
        width_m=rng.uniform(2, 6, count),
        depth_m=rng.uniform(4, 12, count),
        popularity=rng.lognormal(0, 0.7, count),
        car_park=np.zeros(count, dtype=bool),
    )


def _car_parks(lanes: Lanes, count: int, rng: np.random.Generator) -> Sites:
    # The widest must still clear the driveways round the corner.
    widest_m = min(60.0, lanes.length_m - 2 * CORNER_M)
    width_m, depth_m = widest_m * rng.uniform(1 / 3, 1, count), rng.uniform(10, 30, count)
    area = width_m * depth_m / (2 / 3 * widest_m * 20)
    return Sites(
        lane=rng.choice(np.flatnonzero(lanes.main), count, replace=False),
        along_m=lanes.length_m / 2 + rng.uniform(-0.5, 0.5, count) * (widest_m - width_m),
        setback_m=np.full(count, FRONTAGE_M),
        width_m=width_m,
        depth_m=depth_m,
        popularity=CAR_PARK_DRAW * area * rng.lognormal(0, 0.7, count),
        car_park=np.ones(count, dtype=bool),
    )

"""The lines that trips follow from one parking place to the next, and what a driver heeds."""

import numpy as np
from numpy.typing import NDArray

from truthrange.arrays import Floats, Ints
from truthrange.errors import InputError
from truthrange.sim.city import Journeys
from truthrange.sim.driving.stepping import LEG, ROUNDING_M
from truthrange.sim.roads import Corners, Lights, RoadMap
from truthrange.sim.routes import Complexes, pairs

FORECOURT_MPS = 4.0
CORNERING_MPS2 = 3.0
MOST_LEGS = 15_000_000
_BATCH = 4096


def lay(
    roads: RoadMap, lights: Lights, gates_m: Complexes, trips: Journeys, ends_m: Complexes
) -> tuple[NDArray[np.void], Ints]:
    """The LEG records of m trips between the places `ends_m` (m, 2), by way of their sites' gates.

    With them come (m, 2) the first and the last row of each trip.
    """
    rows, parts, count = np.empty((len(trips), 2), dtype=np.int64), [], 0
    # Batches bound the memory, and by origin they search from no site twice.
    by_origin = np.argsort(trips.origin, kind="stable")
    for done in range(0, len(trips), _BATCH):
        batch = by_origin[done : done + _BATCH]
        paths = roads.paths(pairs(gates_m), trips.origin[batch], trips.destination[batch])
        corners = _extended(paths.corners(), ends_m[batch])
        rows[batch] = count + np.c_[corners.first[:-1], corners.first[1:] - 1]
        count += corners.first[-1]
        if (expected := count * len(trips) / (done + len(batch))) > MOST_LEGS:
            raise InputError(
                f"tracks: the trips would pass about {expected:,.0f} junctions and bends, and the "
                f"limit is {MOST_LEGS:,}; have fewer tracks, or a smaller map."
            )
        parts.append(_legs(roads, lights, corners))
    return np.concatenate(parts, dtype=LEG), rows


def _extended(corners: Corners, ends_m: Complexes) -> Corners:
    """With one more point before and after each trip."""
    at = np.c_[corners.first[:-1], corners.first[1:]].ravel()
    return Corners(
        corners.first + 2 * np.arange(len(corners.first)),
        np.insert(corners.points_m, at, ends_m.ravel()),
        np.insert(corners.link, at, -1),
        np.insert(corners.node, at, -1),
    )


def _legs(roads: RoadMap, lights: Lights, corners: Corners) -> NDArray[np.void]:
    first, counts, link = corners.first[:-1], np.diff(corners.first), corners.link
    vectors_m = np.diff(corners.points_m, prepend=0)
    vectors_m[first] = 0
    lengths_m = np.abs(vectors_m)
    total_m = lengths_m.cumsum()
    along_m = total_m - total_m[first].repeat(counts)
    ahead_m = along_m[first + counts - 1].repeat(counts) - along_m
    # A leg of no length keeps the heading of the one before.
    known = np.maximum.accumulate(np.arange(len(link)) * (lengths_m > 1e-6))
    heading = vectors_m[known] / np.maximum(lengths_m[known], 1e-6)
    rounding_m = np.minimum(along_m, ahead_m).clip(max=ROUNDING_M)
    turns = np.abs(np.diff(heading, append=0))
    curvatures = np.divide(turns, 2 * rounding_m, out=0 * turns, where=rounding_m > 0)

    legs = np.zeros(len(link), dtype=LEG)
    legs["point_m"], legs["heading"], legs["along_m"] = corners.points_m, heading, along_m
    legs["rounding_m"], legs["corner_mps"] = rounding_m, _corner_mps(total_m, curvatures)
    legs["link"] = link
    legs["limit_mps"] = np.where(link >= 0, roads.speed_mps[link], FORECOURT_MPS)
    short_m = np.abs(roads.points_m[roads.links[link, 1]] - corners.points_m)
    legs["short_m"] = np.where(corners.node >= 0, 0, short_m)
    legs["green_from_s"] = np.where(corners.node >= 0, lights.green_from_s[link], np.nan)
    return legs


def _corner_mps(along_m: Floats, curvatures_per_m: Floats) -> Floats:
    """v = √(a / κ), where the curvatures of corners that are rounded together add up."""
    total = np.append(0, curvatures_per_m.cumsum())
    before, after = along_m.searchsorted([along_m - 2 * ROUNDING_M, along_m + 2 * ROUNDING_M])
    row = np.arange(len(along_m))
    summed = np.maximum(total[row + 1] - total[before], total[after] - total[row])
    return np.asarray(np.sqrt(CORNERING_MPS2 / np.maximum(summed, 1e-6)))

"""One trip on a road map as a route, and the drive along it."""

import math
from dataclasses import dataclass

import numpy as np

from truthrange.arrays import Floats, Ints
from truthrange.sim.engine import Behaviour
from truthrange.sim.roads.lights import STOP_LINE_M, Lights
from truthrange.sim.roads.paths import Paths
from truthrange.sim.routes import Complexes, Route, pairs, through
from truthrange.sim.trips import Mark, plan
from truthrange.sim.vehicles import Vehicle

DRIVEWAY_MPS = 5.0
CORNER_RADIUS_M = 10.0
_CUT_M = 0.75
_SHORTEST_LEG_M = 4.0  # a car does not steer for less, and would crawl round its corners


@dataclass(frozen=True, eq=False)
class Way(Route):
    """A route on the roads, with its s speed limits and its k traffic lights."""

    limits_from_m: Floats
    """(s,) where each limit starts; the first at 0"""
    limits_mps: Floats
    """(s,)"""
    stop_lines_m: Floats
    """(k,)"""
    stop_links: Ints
    """(k,) the link whose light it is"""

    def drive(
        self, vehicle: Vehicle, speed_mps: float = math.inf, lights: Lights | None = None
    ) -> Behaviour:
        """Drive at the speed limits, or at `speed_mps` where that is less, and stop at red."""
        speeds_mps = np.minimum(self.limits_mps, speed_mps)
        changes = np.flatnonzero(np.diff(speeds_mps)) + 1
        marks = [Mark(float(self.limits_from_m[i]), None, float(speeds_mps[i])) for i in changes]
        first_mps = float(speeds_mps[0])

        def reached_s(mark: Mark) -> float:
            limits_mps2 = vehicle.acceleration_mps2, vehicle.cornering_mps2
            trip = plan(self, first_mps, (*marks, mark), *limits_mps2, False)
            return vehicle.simulation.now + next(at_s for at_s, m in trip.marks if m is mark)

        if lights is not None and first_mps > 0:
            for at_m, link in zip(self.stop_lines_m.tolist(), self.stop_links, strict=True):
                passing_s = reached_s(Mark(at_m))
                if red_s := float(lights.wait_s(link, passing_s)):
                    braking_s = reached_s(Mark(at_m, 0.0)) - passing_s
                    marks.append(Mark(at_m, max(red_s - braking_s, 0.0)))
        yield from vehicle.drive(self, first_mps, marks)


def way_along(path: Paths) -> Way:
    """The way of the only trip in `path`."""
    corners, roads = path.corners(), path.roads
    points = corners.points_m
    kept = _thinned(points)
    route = through(pairs(points[kept]), _radii_m(points[kept]))
    # Rounding shortens the line. A corner becomes the middle of its arc.
    line_m = np.concatenate([[0], np.abs(np.diff(points)).cumsum()])
    arcs_m = route.knots_m[1:-1].reshape(-1, 2).mean(axis=1)
    along_m = np.interp(line_m, line_m[kept], np.r_[0, arcs_m, route.length_m])

    limits_mps = np.where(corners.link >= 0, roads.speed_mps[corners.link], DRIVEWAY_MPS)[1:]
    legs_m = np.diff(along_m)
    counts = (legs_m >= _SHORTEST_LEG_M) | ((corners.link[1:] >= 0) & (legs_m > 0))
    counts[legs_m.argmax()] = True
    from_m, limits_mps = np.r_[0, along_m[:-1][counts][1:]], limits_mps[counts]
    changes = np.diff(limits_mps, prepend=0) != 0

    # A light at the goal is not passed, and one within a car's length of the start is behind.
    lit = (corners.node >= 0) & roads.lit[corners.node] & (along_m > STOP_LINE_M)
    lit[-2:] = False
    signs = from_m[changes], limits_mps[changes], along_m[lit] - STOP_LINE_M, corners.link[lit]
    return Way(route.knots_m, route.starts_m, route.headings_rad, route.curvatures_per_m, *signs)


def _radii_m(points: Complexes) -> Floats:
    """A gentle bend is taken wide, and so at speed: a turn by φ is cut by about r · φ² / 8."""
    legs = np.diff(points)
    turns_rad = np.angle(legs[1:] * legs[:-1].conj())
    return np.maximum(8 * _CUT_M / np.maximum(turns_rad**2, 0.01), CORNER_RADIUS_M)


def _thinned(points: Complexes) -> list[int]:
    """Both ends, and the points that are not close to the one before or to the end."""
    kept, places = [0], points.tolist()
    for i, point in enumerate(places[1:-1], 1):
        if min(abs(point - places[kept[-1]]), abs(point - places[-1])) >= _SHORTEST_LEG_M:
            kept.append(i)
    return [*kept, len(places) - 1]

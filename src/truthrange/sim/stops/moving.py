"""Vehicles in motion: along the roads, and turning in at the sites."""

import numpy as np

from truthrange.arrays import Floats
from truthrange.sim.stops.town import LANE_M, Lanes, Points, Sites, draw

TURNING_IN = 0.1
"""The share of detections that are of a vehicle between the road and its parking place."""
BRAKING_MPS2 = 1.5


def moving_vehicles(
    lanes: Lanes, sites: Sites, count: int, rng: np.random.Generator
) -> tuple[Points, Floats]:
    """Places (count,) and speeds (count,), in random order."""
    turning = int(rng.binomial(count, TURNING_IN))
    parts = _on_roads(lanes, count - turning, rng), _turning_in(lanes, sites, turning, rng)
    place, speed_mps = (np.concatenate(pair) for pair in zip(*parts, strict=True))
    order = rng.permutation(count)
    return place[order], speed_mps[order]


def _on_roads(lanes: Lanes, count: int, rng: np.random.Generator) -> tuple[Points, Floats]:
    """Those that must halt at the junction ahead brake for it: v² = 2 a s."""
    lane = draw(rng, lanes.flow_per_s, count)
    along_m = rng.uniform(0, lanes.length_m, count)
    speed_mps = np.where(lanes.main, 13.0, 8.0)[lane] * rng.lognormal(0, 0.2, count)
    halt_probability = np.where(lanes.signal >= 0, 0.5, np.where(lanes.main, 0.05, 0.7))
    braking_mps = np.sqrt(2 * BRAKING_MPS2 * (lanes.length_m - along_m))
    np.minimum(
        speed_mps, braking_mps, out=speed_mps, where=rng.random(count) < halt_probability[lane]
    )
    return lanes.at(lane, along_m, rng.normal(LANE_M, 0.5, count)), speed_mps


def _turning_in(
    lanes: Lanes, sites: Sites, count: int, rng: np.random.Generator
) -> tuple[Points, Floats]:
    site = draw(rng, sites.popularity, count)
    along_m = sites.along_m[site] + sites.width_m[site] * rng.uniform(-0.5, 0.5, count)
    right_m = rng.uniform(LANE_M, (sites.setback_m + sites.depth_m)[site])
    return lanes.at(sites.lane[site], along_m, right_m), 2.5 * rng.lognormal(0, 0.4, count)

"""Where and for how long vehicles really stand: at sites, at lights, in queues and in the road."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truthrange.arrays import Floats, Ints, concatenated
from truthrange.sim.stops.lights import LONGEST_OFFSET_S, Controller
from truthrange.sim.stops.town import Lanes, Points, Sites, draw
from truthrange.tasks.destinations import NO_SITE

STOP_LINE_M = 9.0
"""From the middle of a junction to the first vehicle that waits there."""
CAR_M = 7.0
"""The road that a queueing vehicle takes."""
HEADWAY_S = 2.0
"""Between vehicles that leave a queue."""
KERB_M = 4.5
STOPS_PER_JAM = 40
TRANSIENT_SHARES = np.array([0.5, 0.25, 0.15, 0.1])
"""At lights, giving way, in jams and pausing in the road."""


@dataclass(frozen=True)
class Halts:
    """Stops as they happened. All arrays are (n,)."""

    place: Points
    time_s: Floats
    duration_s: Floats
    site: Ints


@dataclass(frozen=True)
class Day:
    """Draws the stops of a town over `duration_s`."""

    lanes: Lanes
    sites: Sites
    duration_s: float

    def visits(
        self, count: int, brief_fraction: float, kerb_fraction: float, rng: np.random.Generator
    ) -> Halts:
        """Stops at sites. Every site has one, and the rest go by popularity."""
        sites = self.sites
        known = np.arange(len(sites.lane))
        site = np.concatenate([known, draw(rng, sites.popularity, count - len(known))])
        along_m = sites.along_m[site] + sites.width_m[site] * rng.uniform(-0.5, 0.5, count)
        # Drivers like the bays by the door, which is at the back.
        inwards = np.where(sites.car_park[site], rng.power(1.5, count), rng.random(count))
        right_m = sites.setback_m[site] + sites.depth_m[site] * inwards
        kerb = ~sites.car_park[site] & (rng.random(count) < kerb_fraction)
        along_m[kerb] += rng.normal(0, 4, kerb.sum())
        right_m[kerb] = KERB_M
        median_s = np.where(sites.car_park[site], 1500.0, 3600.0)
        median_s[rng.random(count) < brief_fraction] = 40.0
        place = self.lanes.at(sites.lane[site], along_m, right_m)
        return Halts(place, self._times_s(count, rng), median_s * rng.lognormal(0, 1, count), site)

    def delays(self, count: int, lights: Sequence[Controller], rng: np.random.Generator) -> Halts:
        """Transient stops of every kind."""
        at_lights, giving_way, jammed, pausing = rng.multinomial(count, TRANSIENT_SHARES).tolist()
        return concatenated(
            [
                self._at_lights(at_lights, lights, rng),
                self._giving_way(giving_way, rng),
                self._jammed(jammed, rng),
                self._pausing(pausing, rng),
            ]
        )

    def _at_lights(
        self, count: int, lights: Sequence[Controller], rng: np.random.Generator
    ) -> Halts:
        """A vehicle joins those that came since the red began, and leaves after them."""
        lanes = self.lanes
        lane = draw(rng, lanes.flow_per_s * (lanes.signal >= 0), count)
        controller = rng.integers(len(lights), size=lanes.signal.max() + 1)[lanes.signal[lane]]
        red = np.empty((count, 2))
        for index, light in enumerate(lights):
            reds_s, here = light.reds_s(), controller == index
            red[here] = reds_s[rng.permutation(draw(rng, reds_s[:, 1], int(here.sum())))]
        since_s = red[:, 1] * rng.random(count)
        ahead = rng.poisson(lanes.flow_per_s[lane] * since_s)
        offset_s = rng.uniform(0, LONGEST_OFFSET_S, len(lanes.start))[lane]
        time_s = (red[:, 0] + since_s + offset_s) % self.duration_s
        wait_s = red[:, 1] - since_s + HEADWAY_S * (ahead + 1)
        return self._queued(lane, ahead, time_s, wait_s, rng)

    def _giving_way(self, count: int, rng: np.random.Generator) -> Halts:
        lane = draw(rng, self.lanes.flow_per_s * ~self.lanes.main, count)
        ahead = rng.poisson(0.3, count)
        wait_s = 5.0 * (ahead + 1) * rng.lognormal(0, 0.8, count)
        return self._queued(lane, ahead, self._times_s(count, rng), wait_s, rng)

    def _jammed(self, count: int, rng: np.random.Generator) -> Halts:
        """Road works and accidents block a lane for up to half an hour."""
        jams = 1 + count // STOPS_PER_JAM
        jam = rng.integers(jams, size=count)
        lane = draw(rng, self.lanes.flow_per_s, jams)[jam]
        ahead = rng.integers(0, 12, jams)[jam] + rng.integers(0, 15, count)
        time_s = (self._times_s(jams, rng)[jam] + rng.uniform(0, 1800, count)) % self.duration_s
        wait_s = 45.0 * rng.lognormal(0, 0.5, jams)[jam] * rng.lognormal(0, 0.8, count)
        return self._queued(lane, ahead, time_s, wait_s, rng)

    def _pausing(self, count: int, rng: np.random.Generator) -> Halts:
        """For a pedestrian, a turn or a telephone call, as often in a side street as elsewhere."""
        lane = rng.integers(len(self.lanes.start), size=count)
        along_m = rng.uniform(0, self.lanes.length_m, count)
        place = self.lanes.at(lane, along_m, rng.uniform(1, KERB_M, count))
        wait_s = 12.0 * rng.lognormal(0, 1.2, count)
        return Halts(place, self._times_s(count, rng), wait_s, np.full(count, NO_SITE))

    def _queued(
        self, lane: Ints, ahead: Ints, time_s: Floats, wait_s: Floats, rng: np.random.Generator
    ) -> Halts:
        along_m = self.lanes.length_m - STOP_LINE_M - CAR_M * ahead + rng.normal(0, 1, len(lane))
        return Halts(self.lanes.at(lane, along_m), time_s, wait_s, np.full(len(lane), NO_SITE))

    def _times_s(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.uniform(0, self.duration_s, count)

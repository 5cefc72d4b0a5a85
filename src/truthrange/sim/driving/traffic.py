"""A city's planned trips as they are really driven."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from truthrange.arrays import Ints
from truthrange.errors import InputError
from truthrange.randomness import Streams
from truthrange.sim.city import Journeys, Life
from truthrange.sim.city.meetings import SHORTEST_STAY_S, Held
from truthrange.sim.driving.legs import lay
from truthrange.sim.driving.premises import Premises
from truthrange.sim.driving.stepping import (
    CAR,
    NOT_YET,
    ROW,
    SPACING_M,
    TRIP,
    WAIT,
    Records,
    advance,
)
from truthrange.sim.roads import Lights, RoadMap
from truthrange.sim.roads.lights import GREEN_SHARE, STOP_LINE_M
from truthrange.sim.routes import Complexes

WINDOW_S = 600
LATEST_S, FULLEST = 3 * 3600, 0.25
"""With a trip so late, or that share of the lanes full, the roads count as jammed."""
PACE, ACCELERATION_MPS2 = (0.85, 1.0), (1.2, 2.2)
"""The ranges of a driver's share of the speed limit and acceleration."""


@dataclass(frozen=True)
class Traffic:
    """All that decides how m trips are driven. Nothing in it is random any more."""

    legs: Records
    trips: Records
    waits: Records
    cycle_s: float
    link_count: int
    actor_count: int

    def windows(self, times_s: Ints | None = None) -> Iterator[Records]:
        """ROW records for each WINDOW_S from time zero, until all have parked.

        Departures and arrivals are written into `times_s` (m, 2).
        """
        if times_s is None:
            times_s = np.empty((len(self.trips), 2), dtype=np.int64)
        times_s[:] = NOT_YET
        # One type, whether or not a tournament has sealed the arrays: one compilation.
        legs, trips, waits = (part.view() for part in (self.legs, self.trips, self.waits))
        legs.flags.writeable = trips.flags.writeable = waits.flags.writeable = False
        queue, counts = trips["due_s"].argsort(kind="stable"), np.zeros(2, dtype=np.int64)
        heads = np.full(self.link_count + 1, -1)  # the last is for cars off the road
        state = times_s, queue, np.zeros(self.actor_count, CAR), counts, heads
        lights = float(self.cycle_s), GREEN_SHARE * self.cycle_s, STOP_LINE_M
        rows = np.empty(self.actor_count * WINDOW_S, ROW)
        for start_s in count(0, WINDOW_S):
            span_s = start_s, start_s + WINDOW_S
            written = advance(span_s, (legs, trips, waits), lights, state, rows)
            yield rows[:written].view(np.uint8).copy().view(ROW)  # as bytes, not field by field
            if counts.tolist() == [len(trips), 0]:
                return


@dataclass(frozen=True)
class Driven:
    """What came of m planned trips. It does not tell whose they are, or why they were made."""

    traffic: Traffic
    times_s: Ints
    """(m, 2) of departure and arrival"""
    ends_m: Complexes
    """(m, 2) the parking places that each trip left and reached"""
    parked_s: Ints
    """(m,) how long the vehicle then stayed; NOT_YET if for good"""
    waits: Records
    """the ROW of the last second of each wait on the way"""


def drive(
    life: Life, roads: RoadMap, lights: Lights, premises: Premises, streams: Streams
) -> tuple[Driven, Journeys, list[Held]]:
    """The motion, and the trips, shuffled, and meetings with the times that came of it.

    Each trip starts as planned, unless its actor is late or a meeting is not yet over.
    """
    planned = life.journeys.take(streams("order").permutation(len(life.journeys)))
    diaries = _Diaries(planned, len(life.homes))
    rng = streams("parking")
    to_m = premises.parking_m(planned.destination, rng)
    from_m = premises.parking_m(planned.origin, rng)
    from_m[diaries.later] = to_m[diaries.earlier]
    ends_m = np.c_[from_m, to_m]

    trips = np.zeros(len(planned), TRIP)
    legs, rows = lay(roads, lights, premises.gate_m, planned, ends_m)
    trips["first"], trips["last"], trips["due_s"] = *rows.T, np.ceil(planned.depart_s)
    for name, limits in (("pace", PACE), ("acceleration_mps2", ACCELERATION_MPS2)):
        trips[name] = streams(name).uniform(*limits, len(life.homes))[planned.actor]
    attended = diaries.attended(life.meetings)
    waiting, waits = diaries.waits(attended)
    bounds = waiting.searchsorted(np.arange(len(trips) + 1))
    trips["first_wait"], trips["end_wait"] = bounds[:-1], bounds[1:]

    traffic = Traffic(legs, trips, waits, lights.cycle_s, len(roads.links), len(life.homes))
    times_s, stood = _rehearsed(traffic, FULLEST * roads.length_m.sum() / SPACING_M)
    depart_s, arrive_s = times_s.T.astype(float, order="C")
    parked_s = np.full(len(trips), NOT_YET)
    parked_s[diaries.earlier] = times_s[diaries.later, 0] - times_s[diaries.earlier, 1]
    meetings = [Held(held.meeting, float(arrive_s[came].max())) for held, came in attended]
    journeys = replace(planned, depart_s=depart_s, arrive_s=arrive_s)
    return Driven(traffic, times_s, ends_m, parked_s, stood), journeys, meetings


def _rehearsed(traffic: Traffic, most_cars: float) -> tuple[Ints, Records]:
    """(m, 2) when each trip starts and ends, and the waits on the way."""
    times_s, stood = np.empty((len(traffic.trips), 2), dtype=np.int64), []
    for window, rows in enumerate(traffic.windows(times_s), 1):
        stood.append(rows[rows["waited_s"] > 0])
        overdue = traffic.trips["due_s"] < window * WINDOW_S - LATEST_S
        if len(rows) > most_cars * WINDOW_S or (overdue & (times_s[:, 1] == NOT_YET)).any():
            raise InputError(
                f"tracks: the roads cannot carry these trips, and are jammed after "
                f"{window * WINDOW_S / 3600:.1f} hours; lower tracks, or choose a larger map."
            )
    return times_s, np.concatenate(stood)


class _Diaries:
    """Each actor's trips in turn. Trip `later[i]` is the next after `earlier[i]`."""

    def __init__(self, planned: Journeys, actors: int) -> None:
        self._planned = planned
        self._order = order = np.lexsort((planned.depart_s, planned.actor))
        self._bounds = planned.actor[order].searchsorted(np.arange(actors + 1))
        same = np.diff(planned.actor[order]) == 0
        self.earlier, self.later = order[:-1][same], order[1:][same]

    def attended(self, meetings: Sequence[Held]) -> list[tuple[Held, Ints]]:
        """The meetings that all reach within the scene, with the trips that bring them."""
        found = []
        for held in meetings:
            came = [self._latest(actor, held.start_s) for actor in held.meeting.attendees]
            trips = np.concatenate(came)
            if (self._planned.destination[trips] == held.meeting.site).sum() == len(came):
                found.append((held, trips))
        return found

    def waits(self, attended: Sequence[tuple[Held, Ints]]) -> tuple[Ints, Records]:
        """(w,) trips, rising, and the WAIT of each: for the one before, and for all who meet."""
        following = np.full(len(self._planned), -1)
        following[self.earlier] = self.later
        parts = [np.broadcast_arrays(self.later, self.earlier, int(SHORTEST_STAY_S))]
        for held, came in attended:
            leaving = following[came][following[came] >= 0]
            gap_s = math.ceil(held.meeting.duration_s)
            parts.append(np.broadcast_arrays(leaving[:, None], came, gap_s))
        waiting, awaited, gaps_s = np.hstack([np.reshape(part, (3, -1)) for part in parts])
        order = waiting.argsort(kind="stable")
        waits = np.empty(len(order), WAIT)
        waits["trip"], waits["gap_s"] = awaited[order], gaps_s[order]
        return waiting[order], waits

    def _latest(self, actor: int, time_s: float) -> Ints:
        """The actor's last trip that was to end by then, or none."""
        own = self._order[self._bounds[actor] : self._bounds[actor + 1]]
        return own[self._planned.arrive_s[own] <= time_s][-1:]

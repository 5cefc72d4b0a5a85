"""Members as SimPy processes: they live ordinary lives, and wait for each other at meetings."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import numpy as np

from truthrange.arrays import Bools, Floats, Ints
from truthrange.errors import InputError
from truthrange.sim.city.groups import LATEST_START, Group, Meeting
from truthrange.sim.city.journeys import Journeys
from truthrange.sim.engine import Behaviour, Simulation
from truthrange.tasks.discovery import Trips
from truthrange.tasks.episode import Event

SHORTEST_STAY_S = 60.0
CALL_S = (120.0, 600.0)
"""The range of a brief stop: a call at one of the group's sites, or a detour."""
PUNCTUALITY_S = 300.0
"""People come up to this early or late, and linger up to this long."""

Plan = tuple[float, int]
"""When someone means to set off, and where to."""


@dataclass(frozen=True)
class Surroundings:
    """What a group needs to know of the place that it lives in, simulated or recorded."""

    start_s: float
    end_s: float
    travel_s: Callable[[int, int], float]
    """the time from one site to another"""
    traffic: Trips
    """the background: meetings follow its rhythm, and detours go where it goes"""
    public: Bools
    """(n,) the sites that a detour may pass"""

    def meeting_times_s(self, rng: np.random.Generator, count: int) -> Floats:
        """(count,) drawn from the background's arrivals, so that the hour gives nothing away."""
        return rng.choice(self._arrivals_s, count)

    @cached_property
    def _arrivals_s(self) -> Floats:
        times_s = self.traffic.arrive_s
        times_s = times_s[times_s <= self.start_s + LATEST_START * (self.end_s - self.start_s)]
        if not len(times_s):
            raise InputError("there is too little traffic to hide meetings in.")
        return times_s


@dataclass(frozen=True)
class Held:
    """A meeting that took place."""

    meeting: Meeting
    start_s: float

    def events(self) -> tuple[Event, Event]:
        """Its two lines of the log."""
        meeting = self.meeting
        name, site = "cell" if meeting.covert else "decoy", f"site {meeting.site}"
        actors = ", ".join(map(str, sorted(meeting.attendees)))
        return (
            Event(self.start_s, name, "meets", f"{site}: actors {actors}"),
            Event(self.start_s + meeting.duration_s, name, "parts", site),
        )


def plant(
    simulation: Simulation, group: Group, sites: Ints, surroundings: Surroundings
) -> Journeys:
    """The trips of a hidden `group` whose members have no other life.

    `sites` (group.sites,) are the members' homes, then the meeting sites.
    """
    rng = simulation.streams("agenda")
    homes, venues = np.split(sites, [group.members])
    times_s = surroundings.meeting_times_s(rng, group.meetings)
    agenda = group.agenda(rng, np.arange(group.members), venues, times_s, covert=True)
    return hold(simulation, agenda, homes, {}, surroundings)[0]


def hold(
    simulation: Simulation,
    agenda: Sequence[Meeting],
    homes: Ints,
    plans: Mapping[int, Iterable[Plan]],
    surroundings: Surroundings,
) -> tuple[Journeys, list[Held]]:
    """Run the lives of all on `agenda`; return their trips that end in the span, and the meetings.

    `homes` (actors,) and `plans`, their ordinary trips, go by the actor's number.
    """
    world = _World(simulation, surroundings)
    diaries: dict[int, list[_Gathering]] = {}
    # Everyone keeps appointments in one order, so no two can wait for each other in two places.
    for meeting in sorted(agenda, key=attrgetter("time_s")):
        gathering = _Gathering(world, meeting)
        for actor in meeting.attendees:
            diaries.setdefault(actor, []).append(gathering)
    for actor, diary in diaries.items():
        member = _Member(world, actor, int(homes[actor]), plans.get(actor, ()))
        simulation.process(member.live(diary))
    simulation.run()
    journeys = Journeys(*map(np.array, zip(*world.trips, strict=True)))
    return journeys.take(journeys.arrive_s <= surroundings.end_s), world.held


class _World:
    """What the members share."""

    def __init__(self, simulation: Simulation, surroundings: Surroundings) -> None:
        self.simulation, self.travel_s = simulation, surroundings.travel_s
        self.start_s = surroundings.start_s
        self.rng = simulation.streams("members")
        visited = surroundings.traffic.destination
        self.cover = visited[surroundings.public[visited]]
        self.trips: list[tuple[int, int, float, float, int, bool]] = []
        self.held: list[Held] = []


class _Gathering:
    """A meeting as it happens."""

    def __init__(self, world: _World, meeting: Meeting) -> None:
        self.meeting = meeting
        self.arrivals = {actor: world.simulation.event() for actor in meeting.attendees}
        self.over = world.simulation.process(self._run(world))

    def _run(self, world: _World) -> Behaviour:
        simulation = world.simulation
        yield simulation.all_of(self.arrivals.values())
        world.held.append(held := Held(self.meeting, float(simulation.now)))
        meets, parts = held.events()
        simulation.events.append(meets)
        yield simulation.timeout(self.meeting.duration_s)
        simulation.events.append(parts)


class _Member:
    """Someone who sets off for meetings from home, and fits ordinary trips in between."""

    def __init__(self, world: _World, actor: int, home: int, plans: Iterable[Plan]) -> None:
        self._world, self._simulation, self._travel_s = world, world.simulation, world.travel_s
        self._actor, self._home, self._site = actor, home, home
        self._plans = deque(plans)

    def live(self, diary: Sequence[_Gathering]) -> Behaviour:
        rng = self._world.rng
        yield from self._wait_until(self._world.start_s)
        for gathering, following in zip(diary, [*diary[1:], None], strict=True):
            meeting = gathering.meeting
            if self._site == self._home:
                leaving_s = self._leaving_s(meeting) + rng.uniform(-PUNCTUALITY_S, PUNCTUALITY_S)
                yield from self._go_about(leaving_s)
                yield from self._go(self._home)
                yield from self._wait_until(leaving_s)
            yield from self._go_on_business(meeting.site, meeting)
            gathering.arrivals[self._actor].succeed()
            yield gathering.over
            yield self._simulation.timeout(rng.uniform(0, PUNCTUALITY_S))
            yield from self._withdraw(meeting, following.meeting if following else None)
        yield from self._go_about(math.inf)

    def _leaving_s(self, meeting: Meeting) -> float:
        return meeting.time_s - self._travel_s(self._home, meeting.site)

    def _withdraw(self, meeting: Meeting, following: Meeting | None) -> Behaviour:
        """Make the call and go home, unless the next meeting is already due."""
        if following and self._leaving_s(following) < self._simulation.now:
            return
        if (call := meeting.attendees[self._actor]) is not None:
            yield from self._go_on_business(call, meeting)
            yield self._simulation.timeout(self._world.rng.uniform(*CALL_S))
        yield from self._go_on_business(self._home, meeting)
        while self._plans and self._plans[0][0] < self._simulation.now:
            self._plans.popleft()

    def _go_about(self, home_by_s: float) -> Behaviour:
        """Make the ordinary trips that leave time to get home."""
        while self._plans:
            time_s, site = self._plans[0]
            away_s = self._travel_s(self._site, site) + self._travel_s(site, self._home)
            if max(time_s, self._simulation.now) + away_s + 2 * SHORTEST_STAY_S > home_by_s:
                if self._site != self._home:
                    last_s = home_by_s - self._travel_s(self._site, self._home) - SHORTEST_STAY_S
                    yield from self._wait_until(min(time_s, last_s))
                return
            self._plans.popleft()
            yield from self._wait_until(time_s)
            yield from self._go(site)

    def _go_on_business(self, site: int, meeting: Meeting) -> Behaviour:
        rng, cover = self._world.rng, self._world.cover
        if site != self._site and len(cover) and rng.random() < meeting.detour_probability:
            yield from self._go(int(rng.choice(cover)), meeting.covert)
            yield self._simulation.timeout(rng.uniform(*CALL_S))
        yield from self._go(site, meeting.covert)

    def _go(self, site: int, covert: bool = False) -> Behaviour:
        if site != self._site:
            now, travel_s = float(self._simulation.now), self._travel_s(self._site, site)
            self._world.trips.append((self._site, site, now, now + travel_s, self._actor, covert))
            self._site = site
            yield self._simulation.timeout(travel_s + SHORTEST_STAY_S)

    def _wait_until(self, time_s: float) -> Behaviour:
        if time_s > self._simulation.now:
            yield self._simulation.timeout(time_s - self._simulation.now)

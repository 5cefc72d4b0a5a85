"""Actors: vehicles that take orders. Every order that takes time is a SimPy generator."""

import math
from collections.abc import Callable, Sequence
from itertools import count
from typing import TYPE_CHECKING

import numpy as np
import simpy
from simpy.resources.resource import Preempted

from truthrange.errors import InputError
from truthrange.sim.areas import Area
from truthrange.sim.engine import Behaviour
from truthrange.sim.routes import Point, through
from truthrange.sim.scene.clock import Time
from truthrange.sim.scene.places import Journey, Place, Resident, Site, until_side
from truthrange.sim.trips import Trailing, Trip

if TYPE_CHECKING:
    from truthrange.sim.scene.meetings import Meeting
    from truthrange.sim.scene.scene import Scene

OPEN_GROUND_MPS = 13.0
THERE_M = 0.01
JOINING_M = 60.0
"""A follower falls in behind a leader that sets off within this much more than its gap."""


class Actor(Resident):
    """Made by `Scene.actor`. Orders to move take turns, and a meeting goes before them all."""

    def __init__(
        self,
        scene: "Scene",
        name: str,
        home: Site | Point,
        carriers_hz: Sequence[float],
        speed_mps: float | None,
        covert: bool,
        appears_s: float,
    ) -> None:
        super().__init__(scene, name, carriers_hz, home, appears_s)
        self.scene, self.speed_mps, self.covert = scene, speed_mps, covert
        self.wheel = simpy.PreemptiveResource(scene)
        """Held by the order that moves it."""
        self.routines: set[simpy.Process | None] = set()
        """The processes that have given it orders."""
        self._origin = self._goal = home if isinstance(home, Site) else None
        self._depart_s: float | None = None
        self._is_silent = False

    def __repr__(self) -> str:
        return f"<actor {self.name}>"

    @property
    def rng(self) -> np.random.Generator:
        """Its own random stream."""
        return self.scene.rng(f"actor {self.name}")

    @property
    def xy_m(self) -> Point:
        """Where it is now, or will appear."""
        return self._place(max(self.scene.now, self._trips[-1][0]))

    def drive_to(self, place: Place, speed_mps: float | None = None) -> Behaviour:
        """Take the quickest way, stopping at red lights; on open ground, go straight."""
        goal = self.scene.find(place)
        return self._order("drive_to", lambda: self.travel(goal, speed_mps))

    def drive_through(self, places: Sequence[Place], speed_mps: float | None = None) -> Behaviour:
        """Go across country by way of these places, and stop at the last."""
        if not (goals := [self.scene.find(place) for place in places]):
            raise InputError(f"{self.name}: drive_through needs at least one place.")
        via_m = [self.spot_at(goal) for goal in goals[:-1]]
        return self._order("drive_through", lambda: self.travel(goals[-1], speed_mps, via_m))

    def patrol(
        self, places: Sequence[Place], pause_s: float = 0.0, laps: int | None = None
    ) -> Behaviour:
        """Drive to each place in turn and pause there, for ever or for so many `laps`."""
        if not (goals := [self.scene.find(place) for place in places]):
            raise InputError(f"{self.name}: a patrol needs at least one place.")

        def patrol() -> Behaviour:
            for _ in count() if laps is None else range(laps):
                for goal in goals:
                    yield from self.drive_to(goal)
                    yield self.scene.timeout(pause_s)

        return self.scene.ordered(patrol(), self.name)

    def follow(self, leader: "Actor", gap_m: float = 10.0, lag_s: float = 1.5) -> Behaviour:
        """Make the leader's drives `lag_s` later and `gap_m` behind, until the leader leaves.

        From afar it first drives to where the leader is bound.
        """
        if leader is self or not (0 < gap_m < math.inf and 0 < lag_s < math.inf):
            raise InputError(f"{self.name}: follow needs another actor, and gap_m and lag_s > 0.")
        return self._order("follow", lambda: self._shadow(leader, gap_m, lag_s))

    def attend(self, meeting: "Meeting") -> Behaviour:
        """Set off in good time, wait for the others, and stay until it ends."""
        return self.scene.ordered(meeting.attend(self), self.name)

    def wait(self, duration_s: float) -> Behaviour:
        """Give no order for that long."""

        def wait() -> Behaviour:
            if not duration_s >= 0:
                raise InputError(f"cannot wait for {duration_s} s.")
            self.routines.add(self.scene.active_process)
            yield self.scene.timeout(duration_s)

        return self.scene.ordered(wait(), self.name)

    def wait_until(self, time: Time) -> Behaviour:
        """Give no order before that time."""
        time_s = self.scene.clock.seconds(time)

        def wait_until() -> Behaviour:
            yield from self.wait(max(time_s - self.scene.now, 0))

        return self.scene.ordered(wait_until(), self.name)

    def enters(self, area: Area | str) -> simpy.Event:
        """The event of its next being inside the area: at once, if it is now."""
        return self._crossing(area, inside=True)

    def exits(self, area: Area | str) -> simpy.Event:
        """The event of its next being outside the area: at once, if it is now."""
        return self._crossing(area, inside=False)

    def go_silent(self) -> None:
        """Switch its emitters off, until `emit`."""
        self._need_emitter()
        for emitter in [] if self._is_silent else self.emitters:
            emitter.hold()
        self._is_silent = True

    def emit(self) -> None:
        """Undo `go_silent`."""
        for emitter in self.emitters if self._is_silent else []:
            emitter.release()
        self._is_silent = False

    def silent_for(self, duration_s: float) -> Behaviour:
        """Keep its emitters off for that long. Run it as a process to drive meanwhile."""
        self._need_emitter()

        def silent_for() -> Behaviour:
            yield from self._silent_until(self.scene.timeout(duration_s))

        return self.scene.ordered(silent_for(), self.name)

    def silent_in(self, area: Area | str) -> Behaviour:
        """Keep its emitters off whenever it is in the area. Run it as a process of its own."""
        self._need_emitter()

        def silent_in() -> Behaviour:
            while True:
                yield self.enters(area)
                yield from self._silent_until(self.exits(area))

        return self.scene.ordered(silent_in(), self.name)

    def leave(self) -> None:
        """Go out of the scene now, for good. Its other routines go no further."""
        if self.has_left:
            return
        super().leave()
        self.routines.discard(self.scene.active_process)
        for meeting in self.scene.meetings:
            meeting.refuse_absence()
        for order in self.wheel.users:
            if order.proc and order.proc is not self.scene.active_process:
                order.proc.interrupt(Preempted(None, None, self.wheel))

    def travel(
        self, goal: Site | Point, speed_mps: float | None = None, via_m: list[Point] | None = None
    ) -> Behaviour:
        """One drive, for an order that holds the `wheel`. It first comes to rest."""
        scene, speed_mps = self.scene, self.speed_mps if speed_mps is None else speed_mps
        yield scene.timeout(max(self.rests_s - scene.now, 0))
        start_m, end_m = self.xy_m, self.spot_at(goal)
        self._goal = goal if isinstance(goal, Site) else None
        if via_m or math.dist(start_m, end_m) > THERE_M:
            self._depart_s = scene.now if self._depart_s is None else self._depart_s
            if scene.roads is None or via_m is not None:
                route = through([start_m, *(via_m or []), end_m])
                yield from self.drive(route, OPEN_GROUND_MPS if speed_mps is None else speed_mps)
            else:
                way = scene.roads.way(start_m, end_m)
                yield from way.drive(
                    self, math.inf if speed_mps is None else speed_mps, scene.lights
                )
        self._arrive(self._goal)

    def _order(self, name: str, steps: Callable[[], Behaviour]) -> Behaviour:
        """Take the wheel and do `steps`: again from the start, if a meeting came between."""

        def order() -> Behaviour:
            if self.has_left and self.scene.active_process not in self.routines:
                raise InputError(f"{self.name} has left the scene, so it cannot {name}.")
            self.routines.add(self.scene.active_process)
            while not self.has_left:
                with self.wheel.request(priority=1, preempt=False) as turn:
                    try:
                        yield turn
                        if not self.has_left:
                            yield from steps()
                            return
                    except simpy.Interrupt as interrupt:
                        if getattr(interrupt.cause, "resource", None) is not self.wheel:
                            raise
            yield self.scene.event()

        order.__name__ = name
        return self.scene.ordered(order(), self.name)

    def _shadow(self, leader: "Actor", gap_m: float, lag_s: float) -> Behaviour:
        scene, done = self.scene, 0
        while True:
            yield scene.timeout(max(self.rests_s - scene.now, 0))
            fresh = (i for i in range(len(leader._trips) - 1, done, -1))
            due = [i for i in fresh if leader._trips[i][0] + lag_s >= scene.now - 1e-6]
            start_s = leader._trips[due[-1]][0] if due else math.inf
            if due and math.dist(self.xy_m, leader._place(start_s)) <= gap_m + JOINING_M:
                done, goal = due[-1], leader._goal
                yield scene.timeout(max(start_s + lag_s - scene.now, 0))
                yield from self._trail(leader, done, gap_m, goal)
            elif leader.has_left:
                return
            elif math.dist(self.xy_m, end_m := leader._place(leader.rests_s)) > gap_m + JOINING_M:
                yield from self.travel(leader._goal or end_m)
            else:
                yield leader.changes_plan()

    def _trail(self, leader: "Actor", index: int, gap_m: float, goal: Site | None) -> Behaviour:
        """One of the leader's drives, which the leader may yet cut short."""
        scene, start_s, start_m = self.scene, self.scene.now, self.xy_m

        def behind(lead: object) -> Trailing:
            more_m = lead.gap_m if isinstance(lead, Trailing) else 0.0
            trip = lead.lead if isinstance(lead, Trailing) else lead
            assert isinstance(trip, Trip)
            offset_m = complex(*start_m) - trip.route.starts_m[0]
            return Trailing(trip, gap_m + more_m, (offset_m.real, offset_m.imag))

        lead = leader._trips[index][1]
        self._goal, self._depart_s = goal, start_s if self._depart_s is None else self._depart_s
        self._set_off(behind(lead))
        try:
            while self.rests_s > scene.now + 1e-9:
                yield scene.timeout(self.rests_s - scene.now) | leader.changes_plan()
                if leader._trips[index][1] is not lead:
                    lead, self._goal = leader._trips[index][1], None
                    self._trips[-1] = start_s, behind(lead)
                    self._announce("brake")
        except simpy.Interrupt:
            self._halt()
            raise
        scene.log(self.name, "arrive")
        self._arrive(self._goal)

    def _arrive(self, site: Site | None) -> None:
        if site is not None and self._depart_s is not None:
            self.journeys.append(Journey(self._origin, site, self._depart_s, self.scene.now))
            self._origin, self._depart_s = site, None
            self.scene.log(self.name, "visit", site.name)

    def _place(self, time_s: float) -> Point:
        """Even after it has left."""
        start_s, motion = next(trip for trip in reversed(self._trips) if trip[0] <= time_s)
        x_m, y_m = motion.at(np.array([time_s - start_s]))[0][0].tolist()
        return x_m, y_m

    def _crossing(self, area: Area | str, inside: bool) -> simpy.Event:
        name, found = self.scene.find_area(area)

        def crossing(actor: Actor) -> Behaviour:
            was_inside = found.covers(np.array([actor.xy_m]), np.array([actor.scene.now]))[0]
            yield from until_side(actor, found, inside, actor.scene.duration_s)
            if was_inside != inside:
                actor.scene.log(actor.name, "enter" if inside else "exit", name)

        return self.scene.process(crossing(self))

    def _silent_until(self, event: simpy.Event) -> Behaviour:
        for emitter in self.emitters:
            emitter.hold()
        try:
            yield event
        except simpy.Interrupt:
            self._release()
            raise
        self._release()

    def _release(self) -> None:
        for emitter in self.emitters:
            emitter.release()

    def _need_emitter(self) -> None:
        if not self.emitters:
            raise InputError(f"{self.name} has no emitter to silence; give it a carrier_hz.")

"""The spells in an event log: from the event that starts something to the one that ends it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from truthrange.arrays import Floats
from truthrange.evaluation.judges.clock_face import CLOCK, ClockFace
from truthrange.tasks.episode import Episode, Event
from truthrange.tasks.tracking import Observation

SPELLS = {
    "drive": (("depart",), ("arrive", "brake", "leave")),
    "wait": (("stop",), ("go", "arrive", "brake", "leave")),
    "at a site": (("visit",), ("depart", "leave")),
    "meeting": (("meet", "meets"), ("part", "parts", "leave")),
    "hidden": (("hidden", "is occluded"), ("seen", "reappears", "leave")),
    "silent": (("silent",), ("emit", "leave")),
    "outage": (("outage",), ("restored",)),
    "in view": (("enters", "returns"), ("leaves",)),
}
"""The kinds of event that start each spell, and those that end it."""
SENSING = "sensing"

_NOT_DRAWN = (CLOCK, "speed")  # a drive through a town has a new speed on every street
_STARTS = {kind: spell for spell, (starts, _) in SPELLS.items() for kind in starts}
_LASTING = re.compile(r"(?:for )?(\d+(?:\.\d+)?) s")
_ATTENDED = re.compile(r"(.+): actors (\d+(?:, \d+)*)")


@dataclass(frozen=True)
class Timeline:
    """A lane for each sensor and actor."""

    lanes: tuple[str, ...]
    sensors: int
    """how many of the first lanes are sensors"""
    spells: dict[str, Floats]
    """for each kind, (k, 3): the lane, the start and the end"""
    moments: dict[str, Floats]
    """for each other kind of event, (k, 2): the lane and the time"""
    clock: ClockFace


def timeline_of(episode: Episode[Any, Any]) -> Timeline:
    """A spell that the log does not end lasts to the end of the scene."""
    events = sorted(_with_attendees(episode.events), key=lambda event: event.time_s)
    sensors, scanned_s = _sensing(episode.observation)
    times_s = [*scanned_s, *(event.time_s for event in (*events[:1], *events[-1:]))]
    start_s, end_s = min(times_s), max(times_s)
    events = [event for event in events if event.kind not in _NOT_DRAWN]
    actors = sorted({event.actor for event in events} - set(sensors), key=_natural)
    lane = {name: row for row, name in enumerate([*sensors, *actors])}
    spells, moments = _paired(events, lane, end_s)
    end_s = max([end_s, *(row[2] for rows in spells.values() for row in rows)])
    if sensors and scanned_s:
        spells = {SENSING: [(row, *scanned_s) for row in range(len(sensors))]} | spells
    return Timeline(
        tuple(lane),
        len(sensors),
        {kind: np.array(rows, dtype=float) for kind, rows in spells.items() if rows},
        {kind: np.array(rows, dtype=float) for kind, rows in moments.items()},
        ClockFace.of(start_s, end_s if end_s > start_s else start_s + 1, episode.events),
    )


Rows = dict[str, list[tuple[float, ...]]]


def _paired(events: Sequence[Event], lane: dict[str, int], end_s: float) -> tuple[Rows, Rows]:
    spells: Rows = defaultdict(list)
    moments: Rows = defaultdict(list)
    running: dict[tuple[str, int], list[float]] = defaultdict(list)
    ended = {spell for kind in {event.kind for event in events} for spell in _role(kind)[1]}
    for event in events:
        row, (starts, ends) = lane[event.actor], _role(event.kind)
        closed = [spell for spell in ends if running.get((spell, row))]
        for spell in closed:
            spells[spell].append((row, running[spell, row].pop(0), event.time_s))
        # Who only ever enters is not known to stay.
        if starts and (starts != "in view" or starts in ended):
            running[starts, row].append(event.time_s)
        elif closed:
            continue
        elif lasting := _LASTING.fullmatch(event.detail):
            spells[event.kind].append((row, event.time_s, event.time_s + float(lasting[1])))
        else:
            moments[event.kind].append((row, event.time_s))
    for (spell, row), starts_s in running.items():
        spells[spell] += [(row, start_s, end_s) for start_s in starts_s]
    return spells, moments


@lru_cache(maxsize=256)
def _role(kind: str) -> tuple[str | None, tuple[str, ...]]:
    """The spell that this kind of event starts, and those that it ends."""
    subject, _, verb = kind.rpartition(" ")
    if subject and verb in ("starts", "ends"):
        return (subject, ()) if verb == "starts" else (None, (subject,))
    return _STARTS.get(kind), tuple(spell for spell, (_, ends) in SPELLS.items() if kind in ends)


def _with_attendees(events: Iterable[Event]) -> Iterator[Event]:
    """A group's meeting is also one of each actor that it lists."""
    present: dict[tuple[str, str], list[list[str]]] = defaultdict(list)
    for event in events:
        yield event
        numbers: list[str] = []
        if event.kind == "meets" and (listed := _ATTENDED.fullmatch(event.detail)):
            present[event.actor, listed[1]].append(numbers := listed[2].split(", "))
        elif event.kind == "parts" and present[event.actor, event.detail]:
            numbers = present[event.actor, event.detail].pop(0)
        yield from (Event(event.time_s, f"actor {number}", event.kind) for number in numbers)


def _sensing(observation: Any) -> tuple[list[str], list[float]]:
    """The sensors' names, and the first and last time of their scans, if the task has them."""
    if not isinstance(observation, Observation) or not len(observation.times_s):
        return [], []
    names = dict.fromkeys(sensor.name for sensor in observation.sensors)
    return list(names), observation.times_s[[0, -1]].tolist()


def _natural(name: str) -> list[str]:
    """So that "car 2" comes before "car 10"."""
    return [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]

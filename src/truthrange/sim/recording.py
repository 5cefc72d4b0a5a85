"""Runs a scene and records it as an episode of the tracking task."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from truthrange.errors import InputError
from truthrange.sim.engine import Simulation
from truthrange.sim.sensors import Readings, Sensor
from truthrange.sim.world import States, World
from truthrange.tasks.episode import Episode, Event
from truthrange.tasks.tracking import (
    MEASURED,
    Floats,
    Observation,
    Scans,
    Shape,
    TrackingEpisode,
    Tracks,
    Truth,
)


def record(
    simulation: Simulation, world: World, sensors: Sequence[Sensor], times_s: Floats
) -> TrackingEpisode:
    """Run `simulation` to the last of the rising `times_s` (t,), at which tracks are scored."""
    names = [sensor.name for sensor in sensors]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two sensors are named '{twice[0]}'; each needs a name of its own.")
    until_s = float(times_s[-1])
    simulation.run(math.nextafter(until_s, math.inf))

    states = world.at(times_s)
    readings = []
    for sensor in sensors:
        due_s = sensor.scan_times_s(until_s)
        readings.append(sensor.read(states if np.array_equal(due_s, times_s) else world.at(due_s)))
    stated = tuple(sensor.stated() for sensor in sensors)
    observation = Observation(_merged(sensors, readings), stated, times_s)

    present = ~np.isnan(states.xy_m[..., 0])
    hidden = _hidden(states, sensors) & present
    rows = present.T
    frames, ids = rows.nonzero()
    tracks = Tracks(times_s[frames], ids.copy(), states.xy_m.T[0][rows], states.xy_m.T[1][rows])
    scenery = (
        *world.roads,
        *(Shape(area.kind, area.outline_m) for area in world.occluders),
        *(shape for sensor in sensors for shape in sensor.scenery()),
    )
    truth = Truth(tracks, times_s, hidden.T[rows], scenery)
    events = sorted([*simulation.events, *_sightings(states, hidden)], key=lambda e: e.time_s)
    return Episode("tracking", observation, truth, tuple(events))


def _merged(sensors: Sequence[Sensor], readings: Sequence[Readings]) -> Scans:
    """Rows by time and sensor. The wide arrays are filled in place, never copied to be sorted."""
    counts = [len(reading.time_s) for reading in readings]
    time_s = np.concatenate([np.empty(0), *(reading.time_s for reading in readings)])
    order = time_s.argsort(kind="stable")
    index = np.arange(len(sensors)).repeat(counts)[order]
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    values, first = np.full((len(order), len(MEASURED)), np.nan), 0
    for sensor, reading, count in zip(sensors, readings, counts, strict=True):
        for column, measured in zip(sensor.columns, reading.values.T, strict=True):
            values[:, MEASURED.index(column)][places[first : first + count]] = measured
        first += count
    stands_m = [sensor.at[:2] if sensor.at else (np.nan, np.nan) for sensor in sensors]
    sensor_xy_m = np.array(stands_m, dtype=float).reshape(-1, 2).take(index, axis=0)
    return Scans(time_s[order], index, values, sensor_xy_m)


def _hidden(states: States, sensors: Sequence[Sensor]) -> NDArray[np.bool_]:
    """(n, t) no imaging sensor that has power sees the vehicle."""
    seen = np.zeros(states.xy_m.shape[:2], dtype=bool)
    for sensor in sensors:
        if (sees := sensor.sees(states)) is not None:
            seen |= sees & sensor.power.is_on(states.times_s)
    return ~seen


def _sightings(states: States, hidden: NDArray[np.bool_]) -> Iterator[Event]:
    """An event for the first frame of each spell out of sight, and for the first one after."""
    changes = hidden.copy()
    changes[:, 1:] ^= hidden[:, :-1]
    for vehicle, frame in zip(*changes.nonzero(), strict=True):
        kind = "hidden" if hidden[vehicle, frame] else "seen"
        yield Event(float(states.times_s[frame]), states.world.vehicles[vehicle].name, kind)

"""What every sensor does: scan at its rate, with noise, bias, misses, false alarms and outages."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar

import numpy as np

from truthrange.arrays import Bools, Floats
from truthrange.errors import InputError, suggest
from truthrange.sim.engine import Simulation, Switch
from truthrange.sim.world import States
from truthrange.tasks import tracking
from truthrange.tasks.tracking import MEASURED, Shape


@dataclass(frozen=True)
class Readings:
    """One sensor's rows, by time and then by value. A row of NaN is an empty scan."""

    time_s: Floats
    """(r,)"""
    values: Floats
    """(r, c) in the order of the sensor's `columns`"""


@dataclass
class Sensor(ABC):
    """A new kind of sensor needs `columns` and `measure`, and `clutter` to raise false alarms."""

    columns: ClassVar[tuple[str, ...]]
    """The c columns that it measures, from MEASURED."""
    simulation: Simulation
    name: str
    _: KW_ONLY
    rate_hz: float
    noise: Mapping[str, float]
    """The standard deviation of each column."""
    at: tuple[float, float, float] | None = None
    bias: Mapping[str, float] = field(default_factory=dict)
    miss_probability: float = 0.0
    false_alarms: float = 0.0
    """The mean of their Poisson number in a scan."""
    reach_m: float = math.inf
    """It detects nothing further than this from `at`, over the ground."""
    power: Switch = field(init=False)
    """`power.off` is the behaviour of an outage."""

    def __post_init__(self) -> None:
        for columns, known in ((self.columns, MEASURED), ((*self.noise, *self.bias), self.columns)):
            for column in columns:
                if column not in known:
                    raise InputError(f"{self.name}: no column '{column}'. {suggest(column, known)}")
        if missing := [column for column in self.columns if column not in self.noise]:
            raise InputError(
                f"{self.name}: noise needs a value for '{missing[0]}', which may be 0."
            )
        self.power = Switch(self.simulation, self.name, off="outage", on="restored")

    @abstractmethod
    def measure(self, states: States) -> Floats:
        """(n, t, c) the exact value for each vehicle at each time; NaN where there is none."""

    def clutter(self, rng: np.random.Generator, count: int) -> Floats:
        """(count, c) the values of false alarms."""
        raise InputError(f"{self.name}: false alarms need a `clutter` method to draw their values.")

    def sees(self, states: States) -> Bools | None:
        """(n, t) which vehicles are in plain view, for a sensor that makes images."""
        return None

    def scenery(self) -> tuple[Shape, ...]:
        """What to draw of it on a map."""
        return ()

    def stated(self) -> tracking.Sensor:
        """What a tracker is told, which never includes the bias."""
        return tracking.Sensor(self.name, {c: self.noise[c] for c in self.columns}, self.at)

    def scan_times_s(self, until_s: float) -> Floats:
        """(t,) when it is due to scan, up to and including `until_s`."""
        return np.arange(math.floor(until_s * self.rate_hz + 1e-6) + 1) / self.rate_hz

    def read(self, states: States) -> Readings:
        """Its scans at the times of `states`.

        Noise and misses are drawn for every vehicle at every time, each from its own stream, so
        that an outage, an occluder or another kind of error leaves all other rows as they were.
        """
        streams = self.simulation.streams.within(f"sensor {self.name}")
        if states.window:
            streams = streams.within(f"window {states.window}")
        exact = self.measure(states)
        values = streams("noise").standard_normal(exact.shape)
        for i, column in enumerate(self.columns):
            values[..., i] = self.noise[column] * values[..., i] + self.bias.get(column, 0.0)
        values += exact
        if self.at is not None and self.reach_m < math.inf:
            values[np.square(states.xy_m - self.at[:2]).sum(axis=2) > self.reach_m**2] = np.nan
        if self.miss_probability:
            values[streams("misses").random(exact.shape[:2]) < self.miss_probability] = np.nan

        on = self.power.is_on(states.times_s)
        if len(values) == 1 and not self.false_alarms:  # one row a scan: nothing to sort
            return Readings(states.times_s[on], values[0].compress(on, axis=0))
        found = ~np.isnan(values).all(axis=2)
        scans, rows = np.nonzero(found)[1], values[found]
        if self.false_alarms:
            rng = streams("false alarms")
            false = np.arange(len(on)).repeat(rng.poisson(self.false_alarms, len(on)))
            scans = np.concatenate([scans, false])
            rows = np.concatenate([rows, self.clutter(rng, len(false))])
        empty = np.flatnonzero(np.bincount(scans, minlength=len(on)) == 0)
        scans = np.concatenate([scans, empty])
        rows = np.concatenate([rows, np.full((len(empty), len(self.columns)), np.nan)])
        order = np.lexsort((*rows.T[::-1], scans))
        order = order[on[scans[order]]]
        return Readings(states.times_s[scans[order]], rows[order])

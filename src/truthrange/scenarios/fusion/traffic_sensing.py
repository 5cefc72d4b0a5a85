"""The parameters of sensors that watch a whole district, and grow in number with its area."""

import math
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from truthrange.parameters import Parameters
from truthrange.scenarios.fusion.quantities import Amount, Extent, Probability
from truthrange.sim.bearings import BearingFinder
from truthrange.sim.doppler import DopplerReceiver
from truthrange.sim.engine import Simulation
from truthrange.sim.infrared import Infrared
from truthrange.sim.sensors import Sensor

Spacing = Annotated[float, Field(ge=10, le=1e7)]
MAST_M = 20.0


class WideCamera(Parameters):
    """One infrared camera that sees the whole district."""

    noise_m: Amount = 1.5
    """The standard deviation in x and in y."""
    miss_probability: Probability = 0.1
    """The chance that a scan misses a vehicle in plain view."""
    false_alarms_per_km2: Amount = 20.0
    """The mean number of false detections in a scan, for each km² of its view."""

    def false_alarms(self, view_m: float) -> float:
        """The mean number in a scan of a square view of that width."""
        return self.false_alarms_per_km2 * (view_m / 1000) ** 2

    def build(self, simulation: Simulation, rate_hz: float, view_m: float) -> Sensor:
        return Infrared(
            simulation,
            "ir",
            at=(0.0, 0.0, 1000.0),
            view_m=(view_m, view_m),
            rate_hz=rate_hz,
            noise={"x_m": self.noise_m, "y_m": self.noise_m},
            miss_probability=self.miss_probability,
            false_alarms=self.false_alarms(view_m),
        )


class Masts(Parameters):
    """Sensors of short reach, on a square grid over the district."""

    spacing_m: Spacing | None = 300.0
    """About how far apart they stand; null for none at all."""
    reach_m: Extent = 250.0
    """How far each detects a vehicle. Trackers are not told."""
    miss_probability: Probability = 0.1
    """The chance that a scan misses a vehicle within reach."""
    false_alarms: Amount = 0.2
    """The mean number of false detections in a scan of each."""

    def across(self, side_m: float) -> int:
        """How many stand in a row of the grid."""
        return 0 if self.spacing_m is None else max(round(side_m / self.spacing_m), 1)

    def rows_per_scan(self, side_m: float, vehicles: float) -> float:
        """About the most rows that all make in a scan, with that many vehicles to detect."""
        share = min(math.pi * (self.reach_m / side_m) ** 2, 1)
        return self.across(side_m) ** 2 * max(share * vehicles + self.false_alarms, 1)

    def _settings(self, kind: str, side_m: float, height_m: float) -> Iterator[dict[str, Any]]:
        across = self.across(side_m)
        for column, row in np.ndindex(across, across):
            x_m, y_m = (side_m * ((k + 0.5) / across - 0.5) for k in (column, row))
            yield {
                "name": f"{kind}-{column}-{row}",
                "at": (x_m, y_m, height_m),
                "reach_m": self.reach_m,
                "miss_probability": self.miss_probability,
                "false_alarms": self.false_alarms,
            }


class DopplerMasts(Masts):
    """Receivers that report the shift of each tone that they hear, but not whose it is."""

    noise_hz: Amount = 1.1
    """The standard deviation of a shift."""
    carrier_hz: float = Field(1.7478e9, ge=1e3, le=1e12)
    """The one frequency on which vehicles emit."""

    def build(self, simulation: Simulation, rate_hz: float, side_m: float) -> Iterator[Sensor]:
        noise = {"doppler_hz": self.noise_hz}
        for own in self._settings("doppler", side_m, MAST_M):
            yield DopplerReceiver(
                simulation, rate_hz=rate_hz, noise=noise, carrier_hz=self.carrier_hz, **own
            )


class BearingMasts(Masts):
    """Sensors that report the direction of each vehicle, silent or under a canopy."""

    spacing_m: Spacing | None = None
    """About how far apart they stand, such as 200; null for none at all."""
    reach_m: Extent = 150.0
    """How far each detects a vehicle. Trackers are not told."""
    noise_rad: float = Field(0.02, ge=0, le=0.5)
    """The standard deviation of a bearing."""

    def build(self, simulation: Simulation, rate_hz: float, side_m: float) -> Iterator[Sensor]:
        noise = {"bearing_rad": self.noise_rad}
        for own in self._settings("bearing", side_m, 0.0):
            yield BearingFinder(simulation, rate_hz=rate_hz, noise=noise, **own)

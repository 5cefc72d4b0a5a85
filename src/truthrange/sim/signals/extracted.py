"""What the sensors that extract their measurements from a signal have in common."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from truthrange.arrays import Floats, Ints
from truthrange.sim.sensors import Readings, Sensor
from truthrange.tasks.episode import Stream


@dataclass(kw_only=True)
class Extracting(Sensor):
    """A sensor that knows its signal, and how well it measures, once it has been read."""

    raw: Stream[Any] = field(init=False)

    def report(
        self, times_s: Floats, scans: Ints, values: Floats, deviations: Floats, resolution: float
    ) -> Readings:
        """Rows for the detections `values` (d, c), made in the scans `times_s[scans]`.

        The stated noise becomes the root mean square of their `deviations` (d,) or, if there is
        no detection, the `resolution` of the signal.
        """
        noise = float(np.sqrt(np.mean(deviations**2))) if len(deviations) else resolution
        self.noise = dict.fromkeys(self.columns, noise)
        empty = np.setdiff1d(np.arange(len(times_s)), scans)
        scans = np.concatenate([scans, empty])
        rows = np.concatenate([values, np.full((len(empty), len(self.columns)), np.nan)])
        order = np.lexsort((*rows.T[::-1], scans))
        return Readings(times_s[scans[order]], rows[order])

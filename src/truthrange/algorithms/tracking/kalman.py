"""The extended Kalman filter and the smoother, for one target."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from truthrange.algorithms.tracking.filtering import one_track, run_filter
from truthrange.algorithms.tracking.measurements import pack
from truthrange.algorithms.tracking.smoothing import run_smoother
from truthrange.algorithms.tracking.start import Start, find_start
from truthrange.errors import InputError
from truthrange.tasks.tracking import Observation, Tracks

ProcessNoise = Annotated[
    Annotated[float, Field(gt=0, le=1e12)] | None,
    Field(description="Density of the white acceleration on each axis; null adapts it to the data"),
]
Deviation = Annotated[float, Field(gt=0, le=1e12)]


@dataclass
class EKF:
    """Extended Kalman filter for one target; adapts its process noise and rejects outliers.

    Given both `process_noise_m2ps3` and `start`, it is the textbook filter, without a gate.
    """

    task: ClassVar[str] = "tracking"

    process_noise_m2ps3: ProcessNoise = None
    start: Annotated[
        tuple[float, float, float, float] | None,
        Field(description="x, y (m), vx, vy (m/s) at the first scan; null finds it from the data"),
    ] = None
    start_deviation: Annotated[
        tuple[Deviation, Deviation, Deviation, Deviation],
        Field(description="Standard deviations of `start`, in its units"),
    ] = (10.0, 10.0, 10.0, 10.0)

    def predict(self, observation: Observation) -> Tracks:
        """The estimate at each report time from the measurements up to it."""
        m = pack(observation, causal=True)
        if self.start is None:
            start = find_start(m)
        elif np.isfinite(self.start).all():
            spread = np.diag(np.square(self.start_deviation, dtype=float))
            start = Start(observation.scans.time_s.min(), np.array(self.start, float), spread)
        else:
            raise InputError(f"start must be four finite numbers, not {self.start}.")
        textbook = self.start is not None and self.process_noise_m2ps3 is not None
        path = run_filter(m, observation.times_s, start, self.process_noise_m2ps3, not textbook)
        return one_track(observation.times_s, path.states[:, :2], path.covariance)


@dataclass
class Smoother:
    """Iterated RTS smoother for one target; picks its motion model and noise by likelihood."""

    task: ClassVar[str] = "tracking"

    process_noise_m2ps3: ProcessNoise = None

    def predict(self, observation: Observation) -> Tracks:
        """The estimate at each report time from all the measurements."""
        path = run_smoother(pack(observation), observation.times_s, self.process_noise_m2ps3)
        return one_track(observation.times_s, path.states[:, :2], path.covariance)

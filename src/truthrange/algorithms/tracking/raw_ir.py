"""The baseline that fuses nothing."""

from dataclasses import dataclass
from typing import ClassVar

from truthrange.algorithms.tracking.filtering import one_track
from truthrange.algorithms.tracking.frames import stack_frames
from truthrange.tasks.tracking import Observation, Tracks


@dataclass
class RawIR:
    """The position sensor as it is, with a Doppler propagator for its missing frames."""

    task: ClassVar[str] = "tracking"

    def predict(self, observation: Observation) -> Tracks:
        """The measured or propagated position at each report time."""
        return one_track(observation.times_s, stack_frames(observation).xy_m)

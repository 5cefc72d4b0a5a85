"""A new sensor: truthrange run examples/scenes/new_sensor.py:Underpass --out runs/underpass"""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from truthrange.script import Scripted, Sensor


@dataclass(kw_only=True)
class Microphones(Sensor):
    """An array that hears the direction of an engine, if that is loud enough where it stands."""

    columns = ("bearing_rad",)
    threshold_db: float = 40.0

    def measure(self, states):
        sight = self.sight(states)
        speed_mps = np.linalg.norm(states.velocity_mps, axis=-1)
        level_db = 70 + 20 * np.log10((1 + speed_mps) / np.maximum(sight.range_m, 1))
        return np.where(level_db > self.threshold_db, sight.bearing_rad, np.nan)[..., None]


class Underpass(Scripted):
    """A silent car turns under a roof, where the camera loses it and microphones do not."""

    duration_s: float = 75.0
    rate_hz: float = 4.0
    microphones: int = Field(3, ge=0, le=3)
    """How many arrays stand around the roof."""

    def script(self, scene):
        scene.occluder("roof", (0, 0), (240, 200), kind="building")
        scene.infrared("ir")
        for i, place in enumerate([(-130, 110), (20, -110), (130, 110)][: self.microphones]):
            scene.sensor(Microphones, f"array {i + 1}", place, noise=0.02)

        car = scene.actor("car", (-350, -40))
        turn = car.rng.uniform(-60, 60, 2)
        scene.process(car.drive_through([(-100, -40), turn, (90, 70), (400, 70)], speed_mps=12))

"""A radio receiver that reports the Doppler shift of each tone on its carrier."""

from dataclasses import dataclass, replace

import numpy as np

from truthrange.arrays import Floats
from truthrange.sim.sensors import Sensor
from truthrange.sim.world import States
from truthrange.tasks import tracking
from truthrange.tasks.tracking import doppler_hz_per_mps


@dataclass(kw_only=True)
class DopplerReceiver(Sensor):
    """Measures `doppler_hz` of each vehicle that emits on `carrier_hz`. Nothing occludes it."""

    columns = ("doppler_hz",)
    at: tuple[float, float, float]
    carrier_hz: float
    band_hz: float = 200.0
    """False alarms are uniform within this much of the carrier."""

    def measure(self, states: States) -> Floats:
        """Δf = −(f / c) · v · (p − r) / |p − r|, with the range in three dimensions."""
        east_m, north_m = states.xy_m[..., 0] - self.at[0], states.xy_m[..., 1] - self.at[1]
        range_m = np.sqrt(east_m**2 + north_m**2 + self.at[2] ** 2)
        opening = east_m * states.velocity_mps[..., 0] + north_m * states.velocity_mps[..., 1]
        # Driving right over the receiver, the range rate changes sign: call it zero.
        shift_hz = doppler_hz_per_mps(self.carrier_hz) * opening / np.maximum(range_m, 1e-12)
        heard = np.zeros(shift_hz.shape, dtype=bool)
        for i, vehicle in enumerate(states.world.vehicles):
            for emitter in vehicle.emitters:
                if emitter.carrier_hz == self.carrier_hz:
                    heard[i] |= emitter.is_on(states.times_s)
        return np.where(heard, shift_hz, np.nan)[..., None]

    def clutter(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.uniform(-self.band_hz, self.band_hz, (count, 1))

    def stated(self) -> tracking.Sensor:
        return replace(super().stated(), carrier_hz=self.carrier_hz)

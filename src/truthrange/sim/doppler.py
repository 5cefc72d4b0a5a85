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
        """Δf = −(f / c) · (v − u) · (p − r) / |p − r|, with the range in three dimensions."""
        shift_hz = self.sight(states).rate(doppler_hz_per_mps(self.carrier_hz))
        heard = np.zeros(shift_hz.shape, dtype=bool)
        for i, vehicle in enumerate(states.world.vehicles):
            for emitter in vehicle.emitters:
                if emitter.carrier_hz == self.carrier_hz:
                    heard[i] |= emitter.is_on(states.times_s)
        return np.where(heard, shift_hz, np.nan)[..., None]

    def clutter(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.uniform(-self.band_hz, self.band_hz, (count, 1))

    def rate_noise_mps(self) -> float:
        return self.noise["doppler_hz"] / -doppler_hz_per_mps(self.carrier_hz)

    def stated(self) -> tracking.Sensor:
        return replace(super().stated(), carrier_hz=self.carrier_hz)

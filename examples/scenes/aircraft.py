"""A moving sensor: truthrange run examples/scenes/aircraft.py:Aircraft --out runs/aircraft"""

from pydantic import Field

from truthrange.script import Orbit, Scripted, town


class Aircraft(Scripted):
    """An aircraft circles a town with a radar and a Doppler receiver, and follows one car."""

    duration_s: float = 300.0
    rate_hz: float = 2.0
    height_m: float = Field(1500.0, ge=100, le=20_000)
    """How high it flies."""
    speed_mps: float = Field(60.0, ge=0, le=150)
    """How fast it flies. Its own speed shifts the car's tone far more than the car's does."""

    def script(self, scene):
        scene.map(town(scene.rng("town"), blocks=8))
        calls = [scene.site(f"call {number}") for number in range(1, 6)]
        courier = scene.actor("courier", scene.site("depot"), emits=True)
        scene.process(courier.patrol(calls, pause_s=10))

        plane = Orbit(radius_m=1200, height_m=self.height_m, speed_mps=self.speed_mps)
        scene.radar("radar", on=plane, noise_m=5, noise_rad=0.005, miss_probability=0.1)
        scene.doppler("receiver", on=plane)

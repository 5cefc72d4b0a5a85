"""Scenario 2 of the joint manifold learning fusion paper."""

from typing import ClassVar, Self

from pydantic import model_validator

from truthrange.scenarios.fusion.driving import Car, Road
from truthrange.scenarios.fusion.one_vehicle import Drive, OneVehicle
from truthrange.scenarios.fusion.sensing import Doppler


class TwoVehicles(OneVehicle):
    """Two cars on crossing roads and one carrier; no detection or tone says whose it is."""

    entrants: ClassVar[tuple[str, ...]] = ("raw-ir", "frame-ml", "jmlf", "gnn", "multi-smoother")

    doppler: Doppler = Doppler(noise_hz=5.83**0.5)
    """The Doppler receivers. The paper's N(0, 5.83) is read as a variance."""
    route_2: Road = Road(start_m=(-180.0, 220.5), heading_deg=-45.0, bend_m=-10.0)
    """The second road, from north-west to south-east."""
    vehicle_2: Car = Car()
    """The second car and its emitter."""

    @model_validator(mode="after")
    def _share_the_carrier(self) -> Self:
        if self.vehicle_2.carrier_hz != self.vehicle.carrier_hz:
            raise ValueError(
                "the receivers hear one carrier; give vehicle.carrier_hz and "
                "vehicle_2.carrier_hz the same value"
            )
        return self

    @property
    def drives(self) -> tuple[Drive, ...]:
        return (*super().drives, Drive("vehicle_2", self.route_2, self.vehicle_2))

"""Scenes in which an infrared camera and Doppler receivers watch vehicles."""

from truthrange.scenarios.fusion.one_vehicle import OneVehicle

__all__ = ["OneVehicle"]

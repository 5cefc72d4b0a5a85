"""The meetings, halts and town that the `network` scenes are built from."""

from truthrange.sim.city import Journeys, Life
from truthrange.sim.city.groups import Group
from truthrange.sim.city.meetings import Surroundings, plant
from truthrange.sim.stops.halts import Day, Halts
from truthrange.sim.stops.lights import CONTROLLERS, Controller
from truthrange.sim.stops.moving import moving_vehicles
from truthrange.sim.stops.town import Points, build_town

__all__ = [
    "CONTROLLERS",
    "Controller",
    "Day",
    "Group",
    "Halts",
    "Journeys",
    "Life",
    "Points",
    "Surroundings",
    "build_town",
    "moving_vehicles",
    "plant",
]

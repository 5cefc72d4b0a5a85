"""The parts that scenes are scripted from: the one import that a script needs."""

from simpy import Interrupt

from truthrange.scenarios.maps import read_map
from truthrange.scenarios.scripted.scene import Scripted
from truthrange.sim.areas import Area, Canopies, ellipse, rectangle
from truthrange.sim.bearings import BearingFinder
from truthrange.sim.doppler import DopplerReceiver
from truthrange.sim.engine import Behaviour
from truthrange.sim.infrared import Infrared
from truthrange.sim.platforms import Flight, Orbit
from truthrange.sim.radar import Radar
from truthrange.sim.roads import RoadMap, grid, town
from truthrange.sim.scene import Actor, Meeting, Scene, Site
from truthrange.sim.sensors import Sensor
from truthrange.sim.vehicles import Vehicle
from truthrange.sim.world import States

__all__ = [
    "Actor",
    "Area",
    "BearingFinder",
    "Behaviour",
    "Canopies",
    "DopplerReceiver",
    "Flight",
    "Infrared",
    "Interrupt",
    "Meeting",
    "Orbit",
    "Radar",
    "RoadMap",
    "Scene",
    "Scripted",
    "Sensor",
    "Site",
    "States",
    "Vehicle",
    "ellipse",
    "grid",
    "read_map",
    "rectangle",
    "town",
]

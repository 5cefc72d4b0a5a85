"""Who goes where, and when, in a city: its crowd in arrays and its groups as SimPy processes."""

from truthrange.sim.city.city import City, Decoys, Life
from truthrange.sim.city.groups import Group
from truthrange.sim.city.journeys import Journeys
from truthrange.sim.city.meetings import Surroundings, plant

__all__ = ["City", "Decoys", "Group", "Journeys", "Life", "Surroundings", "plant"]

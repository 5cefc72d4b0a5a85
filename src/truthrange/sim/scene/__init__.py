"""The one model of a scripted world: a SimPy environment with places, actors and sensors."""

from truthrange.sim.scene.actors import Actor
from truthrange.sim.scene.meetings import Meeting
from truthrange.sim.scene.places import Site
from truthrange.sim.scene.scene import Scene

__all__ = ["Actor", "Meeting", "Scene", "Site"]

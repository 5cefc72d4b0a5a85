"""The people, clothes and cameras that the `reid` scenes are built from."""

from truthrange.sim.bodies import Build
from truthrange.sim.people.cameras import Light, Response, Site, View
from truthrange.sim.people.figure import Figure, walking
from truthrange.sim.people.masks import MaskFaults
from truthrange.sim.people.visitors import Shot, Visitors
from truthrange.sim.people.wardrobe import Outfit, dress

__all__ = [
    "Build",
    "Figure",
    "Light",
    "MaskFaults",
    "Outfit",
    "Response",
    "Shot",
    "Site",
    "View",
    "Visitors",
    "dress",
    "walking",
]

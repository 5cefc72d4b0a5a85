"""Road maps, the quickest paths on them, and their traffic lights."""

from truthrange.sim.roads.layouts import grid, town
from truthrange.sim.roads.lights import Lights
from truthrange.sim.roads.network import RoadMap
from truthrange.sim.roads.paths import Corners, Paths
from truthrange.sim.roads.ways import Way

__all__ = ["Corners", "Lights", "Paths", "RoadMap", "Way", "grid", "town"]

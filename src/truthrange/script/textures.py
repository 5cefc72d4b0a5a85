"""The fires, look-alikes and film that the `textures` scenes are built from."""

from truthrange.sim.textures.canvas import ashen, fiery
from truthrange.sim.textures.film import MARGIN, Film
from truthrange.sim.textures.fire import Flame, Smoke
from truthrange.sim.textures.lookalikes import Cloud, Flag, Lamp, Leaves, Streamers
from truthrange.sim.textures.places import Place, build_place
from truthrange.sim.textures.shoot import Dye, Shoot, Standing
from truthrange.sim.textures.stage import LEAD_S

__all__ = [
    "LEAD_S",
    "MARGIN",
    "Cloud",
    "Dye",
    "Film",
    "Flag",
    "Flame",
    "Lamp",
    "Leaves",
    "Place",
    "Shoot",
    "Smoke",
    "Standing",
    "Streamers",
    "ashen",
    "build_place",
    "fiery",
]

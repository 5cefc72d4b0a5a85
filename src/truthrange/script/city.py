"""The traffic and wide-area sensors that the `city` scenes are built from."""

from truthrange.sim.city import Journeys
from truthrange.sim.city.meetings import Held
from truthrange.sim.driving.cover import Patches
from truthrange.sim.driving.premises import Premises
from truthrange.sim.driving.sensing import Camera, Masts, Radio
from truthrange.sim.driving.survey import Survey
from truthrange.sim.driving.traffic import Driven, drive
from truthrange.sim.routes import pairs

__all__ = [
    "Camera",
    "Driven",
    "Held",
    "Journeys",
    "Masts",
    "Patches",
    "Premises",
    "Radio",
    "Survey",
    "drive",
    "pairs",
]

"""The whole chain, from a city's detections to the sites of a hidden group.

Its stages are the tasks `tracking`, `destinations` and `discovery`.
"""

from dataclasses import dataclass
from typing import Literal, get_args

from truthrange.arrays import Bools, Floats, Ints
from truthrange.tasks import discovery, tracking
from truthrange.tasks.destinations import Stops
from truthrange.tasks.episode import Stream

Stage = Literal["tracker", "stop_test", "clustering", "explorer", "detector"]
STAGES: tuple[Stage, ...] = get_args(Stage)


@dataclass(frozen=True)
class Halts:
    """Where tracks begin, stand still and end. A track's rows stand together, in order of time."""

    stops: Stops
    """with `time_s` and `duration_s`"""
    track: Ints
    """(n,)"""


@dataclass(frozen=True)
class Truth:
    """What happened on the roads, and the graph that it amounts to."""

    graph: discovery.Truth
    """with `xy_m`; its trips are in the shuffled order in which an oracle gives them"""
    cues: Ints
    """(c,) the sites that the tips name"""
    ends_m: Floats
    """(m, 2, 2) where each of those trips began and ended: a parking place, not a site's middle"""
    tracks: Stream[tracking.Truth]
    """window by window, as the scans are. A track is one trip, and its id is the trip's row."""
    halts: Halts
    """both ends of each trip, and its waits on the way"""
    at_destination: Bools
    """(n,) for each halt"""
    scenery: tuple[tracking.Shape, ...] = ()

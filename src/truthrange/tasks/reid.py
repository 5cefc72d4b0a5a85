"""Re-identification: which of the people seen before is this, if any? By clothing and build."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from truthrange.arrays import Bools, Floats, Ints, Singles
from truthrange.tasks.episode import Episode

JUNK = -1
"""The person of a gallery image that counts neither for nor against any probe."""

NEW = -1
"""The decision that a probe shows somebody who has not been seen before."""


@dataclass(frozen=True)
class Sighting:
    """One person, cut out of one camera's frame. Sizes may differ from one to the next."""

    pixels: NDArray[np.uint8]
    """(height, width, 3) RGB"""
    mask: Bools | None = None
    """(height, width) the pixels taken for the person; it may be wrong, and even empty"""
    camera: int = 0


@dataclass(frozen=True)
class Observation:
    """Sightings, in an order that says nothing of who they show."""

    gallery: tuple[Sighting, ...]
    probes: tuple[Sighting, ...]
    """in the order in which they arrive, after the whole gallery"""


@dataclass(frozen=True)
class Matches:
    """An estimate for p probes and g gallery images. A bare (p, g) array will do as well."""

    distances: Floats | Singles
    """(p, g) smaller is more alike"""
    novelty: Floats | None = None
    """(p,) larger where the probe is likelier not in the gallery; by default its least distance"""
    recognised: Ints | None = None
    """(p,) decisions made on arrival: NEW, gallery image i as i, or an earlier probe j as g + j"""
    drawing: Callable[[int], NDArray[np.uint8]] | None = None
    """draws the model of gallery image i as (height, width, 3) RGB, to explain mistakes"""


@dataclass(frozen=True)
class Truth:
    """Who each sighting shows. An algorithm sees this for training episodes alone."""

    gallery: Ints
    """(g,) a number for each person, or JUNK"""
    probes: Ints
    """(p,) a newcomer's number is not in the gallery"""
    gallery_rooms: Ints | None = None
    """(g,) with rooms, a probe is ranked among the gallery images of its own room alone"""
    probe_rooms: Ints | None = None
    """(p,)"""
    fillers: Ints | None = None
    """gallery images of other rooms that stand in the last one too, as further rivals"""


ReidEpisode = Episode[Observation, Truth]

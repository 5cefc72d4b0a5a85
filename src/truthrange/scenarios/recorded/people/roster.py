"""The list of a recording's images: who each shows, and what part it is to play."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from truthrange.arrays import Bools, Floats, Ints

MAX_IMAGES = 200_000
OPEN, GALLERY, PROBE = -1, 0, 1


@dataclass(frozen=True, eq=False)
class Roster:
    """From a manifest or from the names of files. Each array is (images,)."""

    source: Path
    """the manifest or the folder"""
    folder: Path
    names: list[str]
    """paths from `folder`, with forward slashes"""
    masks: list[str]
    """the same; empty where there is none"""
    people: Ints
    cameras: Ints
    camera_names: dict[str, int]
    place: Callable[[int], str] = lambda _row: ""
    """what to put before a message about an image"""
    train: Bools | None = None
    """None if each seed draws its own"""
    roles: Ints | None = None
    """PROBE, GALLERY or, where the cameras decide, OPEN"""
    rooms: Ints | None = None
    lessons: Ints | None = None
    """the training episode"""
    times_s: Floats | None = None
    labelled: bool = True
    """False if `people` means nothing outside of training"""

    @property
    def settled(self) -> bool:
        """Nothing is left for a seed to draw: neither who trains nor which images probe."""
        if self.train is None:
            return False
        given = self.roles is not None and bool((self.roles[~self.train] != OPEN).all())
        return given or self.times_s is not None or len(set(self.cameras[~self.train])) > 1

    def files(self) -> list[Path]:
        """Every file that is read."""
        named = dict.fromkeys(filter(None, [*self.names, *self.masks]))
        listing = [] if self.source == self.folder else [self.source]
        return [*listing, *(self.folder / name for name in named)]

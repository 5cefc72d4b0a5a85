"""Which gallery images count for a probe, and which against it: junk, cameras and rooms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truthrange.arrays import Bools, Ints
from truthrange.errors import InputError
from truthrange.tasks.reid import JUNK

Pair = tuple[NDArray[Any], NDArray[Any]]
"""the probes' (p,) and the gallery's (g,)"""


@dataclass(frozen=True)
class Galleries:
    """Each probe's own view of the gallery."""

    people: Pair
    cameras: Pair | None
    """None where there is one camera, whose matches are then all that there is to find"""
    rooms: Pair | None
    fillers: Ints | None = None
    """gallery images that stand in the last room as well as their own"""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.people[0]), len(self.people[1])

    def of(self, probe: int) -> tuple[Ints, Bools, bool]:
        """The indices of its true matches, its rivals as a mask (g,), and whether it is new."""
        order, starts, ends = self._by_person
        own, rival = order[starts[probe] : ends[probe]], self._counted.copy()
        if self.rooms is not None:
            inside = self.rooms[1] == self.rooms[0][probe]
            if self.fillers is not None and self.rooms[0][probe] == self.rooms[1].max():
                inside[self.fillers] = True
            rival &= inside
        own = own[rival[own]]
        rival[own] = False
        if self.cameras is None:
            return own, rival, not len(own)
        return own[self.cameras[1][own] != self.cameras[0][probe]], rival, not len(own)

    @cached_property
    def _counted(self) -> Bools:
        gallery = self.people[1]
        return np.asarray(gallery != (str(JUNK) if gallery.dtype.kind == "U" else JUNK))

    @cached_property
    def _by_person(self) -> tuple[Ints, Ints, Ints]:
        probes, gallery = self.people
        order = np.argsort(gallery, kind="stable")
        listed = gallery[order]
        return order, listed.searchsorted(probes, "left"), listed.searchsorted(probes, "right")


def galleries_of(
    probes: ArrayLike,
    gallery: ArrayLike,
    cameras: tuple[ArrayLike, ArrayLike] | None = None,
    rooms: tuple[ArrayLike, ArrayLike] | None = None,
) -> Galleries:
    """The checked labels, which are numbers or texts."""
    shapes = (np.size(probes),), (np.size(gallery),)
    seen_by = None if cameras is None else _pair("cameras", cameras, shapes)
    return Galleries(
        _pair("people", (probes, gallery), shapes),
        seen_by if seen_by and len(np.union1d(*seen_by)) > 1 else None,
        None if rooms is None else _pair("rooms", rooms, shapes),
    )


def _pair(name: str, given: tuple[ArrayLike, ArrayLike], shapes: tuple[tuple[int], ...]) -> Pair:
    sides = [np.array(np.asarray(side).tolist()) for side in given]
    if tuple(side.shape for side in sides) != shapes:
        raise InputError(
            f"The {name} must be two flat arrays: {shapes[0][0]:,} for the probes, then "
            f"{shapes[1][0]:,} for the gallery."
        )
    kinds = {"f" if side.dtype.kind in "iub" else side.dtype.kind for side in sides if side.size}
    if len(kinds) > 1 or kinds - {"f", "U"} or any((side != side).any() for side in sides):
        raise InputError(f"The {name} must be all numbers or all texts, with none missing.")
    return sides[0], sides[1]

"""How trips begin and end in a recording: at what pace, and in which places."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from truthrange.algorithms.tracking.wide.gaps import plane
from truthrange.algorithms.tracking.wide.pieces import TIME, Pieces, X, Y
from truthrange.arrays import Floats, Ints

_EDGES_MPS = np.array([0, 0.7, 1.5, 3, 6, 10, 20, 40, 80])
_SLOW = 4
"""Only so many classes of pace mark a site: faster ends are at the edges of cover."""
_SITE_M, _NEIGHBOURS = 8.0, 24
_LEAST_EXTENT = np.array([30.0, 200.0, 200.0])


@dataclass(frozen=True)
class TripEnds:
    """The heads and tails of p pieces, any of which may be the end of a trip."""

    pace: Ints
    """(2, p) the class of each head's speed, and each tail's"""
    extent: Floats
    """(3,) of the heads in time, x and y"""
    around: Ints
    """(p, k) the heads (below p) and tails that are nearest to each head"""
    closeness: Floats
    """(p, k) a Gaussian kernel's value for those that are slow, in m⁻²"""

    @staticmethod
    def of(pieces: Pieces) -> "TripEnds":
        """The ends of these pieces."""
        first, last = pieces.starts[:-1], pieces.starts[1:] - 1
        pace = np.array(
            [
                _pace(pieces, first, np.minimum(first + 3, last)),
                _pace(pieces, np.maximum(last - 3, first), last),
            ]
        )
        places_m = pieces.knots[np.append(first, last), X : Y + 1]
        apart_m, around = KDTree(places_m).query(
            places_m[: len(pieces)], _NEIGHBOURS, distance_upper_bound=4 * _SITE_M
        )
        around = np.minimum(around, pace.size - 1)
        closeness = np.exp(-((apart_m / _SITE_M) ** 2) / 2) / (2 * np.pi * _SITE_M**2)
        closeness *= (around != np.arange(len(pieces))[:, None]) & (pace.take(around) < _SLOW)
        return TripEnds(
            pace, np.ptp(pieces.heads[:, :3], axis=0) + _LEAST_EXTENT, around, closeness
        )

    def births(self, born: Floats, ended: Floats) -> Floats:
        """(p,) the density of new trips in time, place and velocity at each head.

        `born` and `ended` (p,) are the chances that each piece begins and ends a trip. Half of
        all trips are taken to begin anywhere, and half where others have begun or ended.
        """
        pace, ring = self.pace[0], np.pi * np.maximum(np.diff(_EDGES_MPS**2), 10)
        rate = (np.bincount(pace, born) + 2)[pace] / ring[pace] / self.extent[0]
        chance = np.append(born, ended)
        local = (chance[self.around] * self.closeness).sum(axis=1) / (chance.sum() + 20)
        return np.asarray(rate * (1 / self.extent[1:].prod() + local) / 2)

    def ending(self, ended: Floats) -> Floats:
        """(p,) the odds that the trip is over at each tail, from those at a like pace."""
        over, going = (np.bincount(self.pace[1], chance) + 1 for chance in (ended, 1 - ended))
        return np.asarray((over / going)[self.pace[1]])


def _pace(pieces: Pieces, first: Ints, last: Ints) -> Ints:
    step = pieces.knots[last] - pieces.knots[first]
    return _EDGES_MPS[1:-1].searchsorted(abs(plane(step, X)) / (step[:, TIME] + 1e-9))

"""Where a learned metric puts images, and how far apart they are there."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from truthrange.arrays import Floats, Ints, Singles

Learn = Callable[[Singles, Ints], Floats]
"""Gives a projection from features and people, as `xqda` does."""

NEIGHBOURHOOD = 0.05
"""The share of the training images that tell how crowded a place is."""

ENOUGH_PEOPLE = 80
"""With fewer, a learned metric alone misses too much of how other people differ."""

_REFERENCES = 2000


def trust_in(people: Ints) -> float:
    """The learned metric's share of a distance, by how many people were seen twice or more."""
    seen_twice = int((np.unique_counts(people).counts > 1).sum())
    return float(min(seen_twice / ENOUGH_PEOPLE, 1) ** 1.5)


@dataclass(frozen=True)
class Points:
    """Images in a learned space."""

    directions: Singles
    """(n, k) unit vectors"""
    handicaps: Singles
    """(n,) added to each of an image's distances"""

    def __getitem__(self, which: slice) -> "Points":
        return Points(self.directions[which], self.handicaps[which])

    def distances(self, others: "Points") -> Singles:
        """(n, others) 1 − cosine, plus the handicap of each"""
        distances = -self.directions @ others.directions.T
        distances += 1 + self.handicaps[:, None]
        distances += others.handicaps
        return distances


class Space:
    """A projection, and the training images in it.

    Somebody in common clothes is near everybody, and would top many lists. So an image's
    handicap is `crowding` times its mean cosine with the nearest training images. That
    distance has the share `trust`; the rest is 1 − cosine of the plain features.
    """

    def __init__(
        self, learn: Learn, features: Singles, people: Ints, crowding: float, trust: float
    ) -> None:
        self._centre = features.mean(axis=0)
        self._projection = learn(features, people).astype(np.float32)
        self._references = self._directions(features[:: 1 + len(features) // _REFERENCES])
        self._crowding, self._trust = crowding, trust

    def place(self, features: Singles, plain: Callable[[], Singles]) -> Points:
        """Each row's place, which no other row affects. `plain` gives the rows' unit vectors."""
        directions = self._directions(features)
        nearest = int(np.ceil(NEIGHBOURHOOD * len(self._references)))
        cosines = directions @ self._references.T
        cosines.partition(-nearest, axis=1)
        handicaps = self._trust * self._crowding * cosines[:, -nearest:].mean(axis=1)
        if self._trust < 1:
            learned = directions.shape[1]
            directions = np.hstack([directions, plain()])
            directions[:, :learned] *= self._trust**0.5
            directions[:, learned:] *= (1 - self._trust) ** 0.5
        return Points(directions, handicaps)

    def _directions(self, features: Singles) -> Singles:
        projected = (features - self._centre) @ self._projection
        return np.asarray(projected / (np.linalg.norm(projected, axis=1, keepdims=True) + 1e-12))

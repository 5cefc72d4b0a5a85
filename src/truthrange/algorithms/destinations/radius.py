"""Choosing DBSCAN's radius: the one at which its clusters grow most slowly."""

import numpy as np
from scipy.special import xlogy
from sklearn.cluster import DBSCAN

from truthrange.algorithms.destinations.nearby import distinct, neighbour_distances, patches
from truthrange.arrays import Floats

_RUNG, _MOST_RUNGS = 1.5, 15
_PATCHES, _PATCH_POINTS = 4, 1000
_SETTLED_NATS = 0.01
_STATIONS = 0.9
"""If this share of places is repeated exactly, the places are the sites."""


def choose_radius(xy: Floats, min_samples: int) -> float:
    """A radius for the points `xy` (n, 2), between the width of a site and the gap to the next.

    As it grows, sites take in their stops ever more slowly, and then begin to take in each other.
    A quantile of the distance to a neighbour will not do: among quiet sites, that is the gap.
    """
    places, _, counts = distinct(xy)
    if len(places) > _PATCHES * _PATCH_POINTS:
        chosen = np.unique(patches(places, _PATCHES, _PATCH_POINTS))
        places, counts = places[chosen], counts[chosen]
    gaps = neighbour_distances(places, 1)
    if np.mean(counts > 1) >= _STATIONS:
        return float(gaps.min() / 2)
    lowest = np.quantile(gaps, 0.75) * max(1, min_samples / 3) ** 0.5
    best, least, before = lowest, np.inf, -np.inf
    for radius in lowest * _RUNG ** np.arange(_MOST_RUNGS):
        labels = DBSCAN(radius, min_samples=min_samples).fit_predict(places, sample_weight=counts)
        sizes = np.bincount(labels + 1, counts)[1:]
        crowding = xlogy(sizes, sizes).sum() / counts.sum()
        growth, before = crowding - before, crowding
        if growth < least:
            best, least = radius / _RUNG**0.5, growth
        if growth > 2 * least or growth < _SETTLED_NATS:
            break
    return float(best)

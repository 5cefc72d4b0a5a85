"""Distances between two sets of points: GOSPA and OSPA."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truthrange.arrays import Floats
from truthrange.evaluation.metrics.arguments import check_cutoff, two_tables
from truthrange.evaluation.metrics.conventions import CUTOFF_M, ORDER


@dataclass(frozen=True)
class Gospa:
    """GOSPA and its parts, which add up to distanceᵖ."""

    distance: float
    localisation: float
    missed: float
    false: float


@dataclass(frozen=True)
class Tally:
    """An optimal assignment, summed for each time. All arrays are (t,)."""

    targets: NDArray[Any]
    estimates: NDArray[Any]
    pairs: NDArray[Any]
    localisation: NDArray[Any]
    """Σ dᵖ over the pairs"""
    c: float = CUTOFF_M
    p: float = ORDER

    def gospa(self) -> Floats:
        """(Σ dᵖ + cᵖ/2 · (missed + false))^(1/p): Rahmathullah et al. 2017, with α = 2."""
        unpaired = self.targets + self.estimates - 2 * self.pairs
        return np.asarray((self.localisation + self.c**self.p / 2 * unpaired) ** (1 / self.p))

    def ospa(self) -> Floats:
        """((Σ dᵖ + cᵖ · (n − pairs)) / n)^(1/p) for the larger size n: Schuhmacher et al. 2008."""
        size = np.maximum(self.targets, self.estimates)
        total = self.localisation + self.c**self.p * (size - self.pairs)
        return np.asarray((total / np.maximum(size, 1)) ** (1 / self.p))

    def mean_gospa(self) -> Gospa:
        """The mean over time of GOSPA and of each part."""
        times, pairs, half = len(self.pairs), self.pairs.sum(), self.c**self.p / 2
        return Gospa(
            float(self.gospa().sum()) / times,
            float(self.localisation.sum()) / times,
            half * float(self.targets.sum() - pairs) / times,
            half * float(self.estimates.sum() - pairs) / times,
        )


def gospa(truth: ArrayLike, estimate: ArrayLike, c: float = CUTOFF_M, p: float = ORDER) -> Gospa:
    """GOSPA (α = 2) between points (n, d) and (m, d). Points `c` or more apart are never paired."""
    return _tally(truth, estimate, c, p).mean_gospa()


def ospa(truth: ArrayLike, estimate: ArrayLike, c: float = CUTOFF_M, p: float = ORDER) -> float:
    """OSPA between points (n, d) and (m, d). It is 0 for two empty sets."""
    return float(_tally(truth, estimate, c, p).ospa()[0])


def _tally(truth: ArrayLike, estimate: ArrayLike, c: float, p: float) -> Tally:
    # Imported here, so that scoring one track does not wait for numba.
    from truthrange.algorithms.assignment import assign
    from truthrange.evaluation.metrics.neighbours import near_points

    check_cutoff(c, p)
    a, b = two_tables(truth, estimate, "the same coordinates", range(1, 2**31))
    near = near_points(np.zeros(len(a), np.int64), a, np.zeros(len(b), np.int64), b, float(c))
    cost = near.value**p
    chosen = assign(np.arange(len(a)), near.start, near.column, cost, c**p)
    paid = cost[chosen[chosen >= 0]]
    targets, estimates, pairs = np.array([[len(a)], [len(b)], [len(paid)]])
    return Tally(targets, estimates, pairs, paid.sum(keepdims=True), c, p)

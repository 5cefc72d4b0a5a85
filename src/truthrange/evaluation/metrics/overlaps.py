"""How alike true and estimated objects are, frame by frame: what CLEAR, IDF1 and HOTA read."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from truthrange.algorithms.assignment import Indices, assign
from truthrange.arrays import Floats, Ints
from truthrange.errors import InputError
from truthrange.evaluation.metrics.arguments import check_cutoff, two_tables
from truthrange.evaluation.metrics.conventions import CUTOFF_M
from truthrange.evaluation.metrics.neighbours import Pairs, near_boxes, near_points


@dataclass(frozen=True)
class Side:
    """The rows of the truth or of the estimate, sorted by frame and then by track."""

    row: Ints
    """(n,) where each stood in the table that was given"""
    frame: Ints
    """(n,) numbered from 0, alike on both sides"""
    track: Ints
    """(n,) numbered from 0"""

    def __len__(self) -> int:
        return len(self.row)


@dataclass(frozen=True)
class Links:
    """The pairs of a true and an estimated track that ever overlap, as a sparse graph."""

    start: Ints
    column: Indices
    of_pair: Indices
    """the link that each pair of rows belongs to"""


@dataclass(frozen=True)
class Overlaps:
    """Every pair of rows with a similarity above 0."""

    truth: Side
    estimate: Side
    pairs: Pairs

    @property
    def similarity(self) -> Floats:
        """Of each pair, from 0 to 1."""
        return self.pairs.value

    def match(self, cost: Floats, unassigned: float = 0.0) -> Ints:
        """For each true row, its pair in the cheapest assignment, or −1."""
        pairs = self.pairs
        return assign(np.arange(len(self.truth)), pairs.start, pairs.column, cost, unassigned)

    @cached_property
    def by_track(self) -> Ints:
        """The true rows, track after track, each in time order."""
        return np.argsort(self.truth.track, kind="stable")

    @cached_property
    def links(self) -> Links:
        """The pairs, grouped by the two tracks that they join."""
        track, other = self.truth.track, self.estimate.track
        start = np.zeros(track.max(initial=-1) + 2, np.int64)
        column, of_pair = np.empty_like(self.pairs.column), np.empty_like(self.pairs.column)
        latest = np.full(other.max(initial=0) + 1, -1)
        met = other.astype(np.int32)[self.pairs.column]
        _link(self.by_track, track, self.pairs.start, met, latest, start, column, of_pair)
        return Links(start, column[: start[-1]].copy(), of_pair)


def point_overlaps(truth: ArrayLike, estimate: ArrayLike, c: float = CUTOFF_M) -> Overlaps:
    """From two tables with rows (time, id, x, y, …). Similarity is max(0, 1 − d/c)."""
    check_cutoff(c)
    a, b = two_tables(truth, estimate, "time, id and the same coordinates", range(3, 2**31))
    ours, theirs = _sides(a, b)
    pairs = near_points(ours.frame, a[ours.row, 2:], theirs.frame, b[theirs.row, 2:], float(c))
    return Overlaps(ours, theirs, replace(pairs, value=1 - pairs.value / c))


def box_overlaps(truth: ArrayLike, estimate: ArrayLike) -> Overlaps:
    """From two tables with rows (frame, id, left, top, width, height). Similarity is IoU."""
    a, b = two_tables(truth, estimate, "frame, id, left, top, width and height", range(6, 7))
    ours, theirs = _sides(a, b)
    pairs = near_boxes(ours.frame, a[ours.row, 2:], theirs.frame, b[theirs.row, 2:])
    return Overlaps(ours, theirs, pairs)


def _sides(truth: Floats, estimate: Floats) -> tuple[Side, Side]:
    times = np.union1d(truth[:, 0], estimate[:, 0])
    return _side(truth, times, "truth"), _side(estimate, times, "estimate")


def _side(table: Floats, times: Floats, name: str) -> Side:
    ids, track = np.unique(table[:, 1], return_inverse=True)
    frame = times.searchsorted(table[:, 0])
    key = frame * len(ids) + track
    row = np.argsort(key, kind="stable")
    if (repeated := np.flatnonzero(np.diff(key[row]) == 0)).size:
        time, label = table[row[repeated[0]], :2]
        raise InputError(f"The {name} has id {label:.15g} twice at {time:.15g}.")
    return Side(row, frame[row], track[row])


@njit(cache=True)
def _link(
    rows: Ints,
    track: Ints,
    pair_start: Ints,
    met: Indices,
    latest: Ints,
    start: Ints,
    column: Indices,
    of_pair: Indices,
) -> None:
    """Number the links without sorting the pairs: `rows` brings each true track's together."""
    count = 0
    for row in rows:
        for pair in range(pair_start[row], pair_start[row + 1]):
            other = met[pair]
            if latest[other] < start[track[row]]:
                latest[other], column[count] = count, other
                count += 1
            of_pair[pair] = latest[other]
        start[track[row] + 1] = count

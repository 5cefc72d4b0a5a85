"""Scores that follow identities over time: CLEAR MOT, IDF1 and HOTA, as TrackEval defines them."""

from dataclasses import dataclass

import numpy as np

from truthrange.algorithms.assignment import assign, assign_with_memory
from truthrange.arrays import Floats
from truthrange.evaluation.metrics.conventions import HOTA_LEVELS, MATCH_AT, NO_TARGET, ROUNDING
from truthrange.evaluation.metrics.overlaps import Overlaps
from truthrange.evaluation.metrics.reasons import NotApplicable


@dataclass(frozen=True)
class ClearMot:
    """MOTA, the mean similarity of the matches (MOTP), and the counts of rows behind them."""

    mota: float | NotApplicable
    motp: float | NotApplicable
    missed: int
    false: int
    switches: int


@dataclass(frozen=True)
class Hota:
    """HOTA with its detection and association accuracies, each a mean over the 19 levels."""

    hota: float | NotApplicable
    detection: float | NotApplicable
    association: float | NotApplicable


def clear_mot(overlaps: Overlaps, threshold: float = MATCH_AT) -> ClearMot:
    """MOTA = 1 − (missed + false + switches) / true rows (Bernardin and Stiefelhagen, 2008)."""
    truth, pairs, similarity = overlaps.truth, overlaps.pairs, overlaps.similarity
    # A frame in which either side is empty does not end a match, so it is passed over.
    rows = np.flatnonzero(np.isin(truth.frame, overlaps.estimate.frame, kind="table"))
    frame_start = np.flatnonzero(np.diff(truth.frame[rows], prepend=-1, append=-1))
    cost = np.where(similarity >= threshold - ROUNDING, -similarity, 1.0)
    link = overlaps.links.of_pair
    chosen = assign_with_memory(rows, frame_start, pairs.start, pairs.column, cost, link)
    rows = overlaps.by_track[chosen[overlaps.by_track] >= 0]
    matches = chosen[rows]
    switches = int(((np.diff(link[matches]) != 0) & (np.diff(truth.track[rows]) == 0)).sum())
    missed, false = len(truth) - len(rows), len(overlaps.estimate) - len(rows)
    mota = 1 - (missed + false + switches) / len(truth) if len(truth) else NO_TARGET
    motp = float(similarity[matches].mean()) if len(rows) else NotApplicable("nothing is matched")
    return ClearMot(mota, motp, missed, false, switches)


def idf1(overlaps: Overlaps, threshold: float = MATCH_AT) -> float | NotApplicable:
    """2 IDTP / (true rows + estimated rows), with tracks matched one to one (Ristani, 2016)."""
    if not len(overlaps.truth):
        return NO_TARGET
    links = overlaps.links
    hits = links.of_pair[overlaps.similarity >= threshold]
    shared = np.bincount(hits, minlength=len(links.column)).astype(float)
    chosen = assign(np.arange(len(links.start) - 1), links.start, links.column, -shared, 0.0)
    rows = len(overlaps.truth) + len(overlaps.estimate)
    return 2 * float(shared[chosen[chosen >= 0]].sum()) / rows


def hota(overlaps: Overlaps) -> Hota:
    """The mean of √(DetA · AssA) over similarities of 0.05 to 0.95 (Luiten et al., 2021)."""
    truth, estimate, links = overlaps.truth, overlaps.estimate, overlaps.links
    if not len(truth):
        return Hota(NO_TARGET, NO_TARGET, NO_TARGET)
    lengths = np.repeat(np.bincount(truth.track), np.diff(links.start))
    lengths += np.bincount(estimate.track)[links.column]
    shared = np.bincount(links.of_pair, _soft_matches(overlaps), len(lengths))
    chosen = overlaps.match((shared / (shared - lengths))[links.of_pair] * overlaps.similarity)
    matches = chosen[chosen >= 0]
    level = HOTA_LEVELS.searchsorted(overlaps.similarity[matches], "right")
    used, link = np.unique(links.of_pair[matches], return_inverse=True)
    lengths, hits = lengths[used], np.zeros(len(used))
    found, agreement = np.zeros((2, len(HOTA_LEVELS)))
    for k in reversed(range(len(HOTA_LEVELS))):
        hits += np.bincount(link[level == k + 1], minlength=len(used))
        found[k], agreement[k] = hits.sum(), hits @ (hits / (lengths - hits))
    detection = found / (len(truth) + len(estimate) - found)
    association = agreement / np.maximum(found, 1)
    scores = np.sqrt(detection * association), detection, association
    return Hota(*(float(score.mean()) for score in scores))


def _soft_matches(overlaps: Overlaps) -> Floats:
    """Each pair's similarity as a share of all that either of its rows has."""
    pairs, similarity = overlaps.pairs, overlaps.similarity
    counts = np.diff(pairs.start)
    busy = counts > 0
    union: Floats = np.repeat(np.add.reduceat(similarity, pairs.start[:-1][busy]), counts[busy])
    union += np.bincount(pairs.column, similarity)[pairs.column]
    union -= similarity
    np.divide(similarity, np.maximum(union, ROUNDING, out=union), out=union)
    return union

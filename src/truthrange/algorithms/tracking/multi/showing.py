"""Which of a causal tracker's confirmed tracks are worth reporting."""

import numpy as np

from truthrange.algorithms.tracking.multi.online import (
    CONFIRMED,
    DETECTION,
    EXISTS,
    HITS,
    MOVED,
    NOISE_M2,
    Tracker,
    lasting,
)
from truthrange.arrays import Floats, Ints

_LEAST_EXISTENCE = 0.6
_STILL_HITS = 12
_ENDURANCE = 0.25
"""What each fix of a steadily detected track adds to its log odds against passing clutter."""
_ODDEST = 3.0
_ECHO_DEVIATIONS = 6.0


def shown(tracker: Tracker, keep_still: bool) -> Ints:
    """The tracks to report now."""
    book = tracker.book
    fit = (book[CONFIRMED] > 0) & (book[EXISTS] > _LEAST_EXISTENCE) & ~tracker.vague()
    scenery = tracker.any_moved and not keep_still
    if scenery:
        fit &= (book[MOVED] > 0) | (book[HITS] < _STILL_HITS)
    return _without_echoes(tracker, np.flatnonzero(fit & (_log_odds(tracker, scenery) > 0)))


def _log_odds(tracker: Tracker, scenery: bool) -> Floats:
    """(k,) a target against clutter that persists for a while, as shores and waves do.

    The prior is how many confirmed tracks have lasted against how many have failed. Each fix counts
    for a track. Against it count a pace unlike that of the lasting tracks, and less support than
    they have from their two best sensors.
    """
    book, whole = tracker.book, tracker.states[:, 0]
    confirmed, credit = book[CONFIRMED] > 0, lasting(book[HITS])
    lasted = tracker.lasted + credit @ confirmed
    failed = tracker.failed + (1 - credit) @ (confirmed & (book[EXISTS] < _LEAST_EXISTENCE))
    prior = 2 * np.log((lasted + 1) / (failed + 0.9))
    odds: Floats = prior + _ENDURANCE * (book[HITS] - 2) * book[DETECTION:].max(axis=0)
    if (proved := confirmed & (credit == 1)).any():
        pace = (whole[:, 2] ** 2 + whole[:, 3] ** 2) / tracker.scene.speed_m2ps2
        still = scenery & (pace < 0.05) & (book[MOVED] == 0)
        support = np.sort(book[DETECTION:], axis=0)[-2:].sum(axis=0)
        lack = np.maximum(support[proved].mean() - support - 0.2, 0) * ~proved
        odds -= np.clip(pace - 2, 0, _ODDEST) + _ODDEST * (still + lack)
    return odds


def _without_echoes(tracker: Tracker, tracks: Ints) -> Ints:
    """Of two neighbours that share one return in some sensor, the better placed one."""
    from scipy.spatial import KDTree

    if len(tracks) < 2:
        return tracks
    xy_m, book = tracker.states[tracks, 0, :2], tracker.book[:, tracks]
    reach_m = _ECHO_DEVIATIONS * np.sqrt(book[NOISE_M2])
    pairs = KDTree(xy_m).query_pairs(reach_m.max(), output_type="ndarray")
    if not len(pairs):
        return tracks
    near = np.hypot(*(xy_m[pairs[:, 0]] - xy_m[pairs[:, 1]]).T) < reach_m[pairs].min(axis=1)
    rates = book[DETECTION:][tracker.placers][:, pairs]
    one = near & ((rates.sum(axis=2) < 1.35) & (rates.max(axis=2) > 0.55)).any(axis=0)
    vaguer = pairs[np.arange(len(pairs)), tracker.spread()[tracks][pairs].argmax(axis=1)]
    return np.delete(tracks, vaguer[one])

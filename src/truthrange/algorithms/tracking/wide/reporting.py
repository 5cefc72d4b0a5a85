"""From linked pieces to tracks at the report times."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from truthrange.algorithms.tracking.wide.linking import Links
from truthrange.algorithms.tracking.wide.listening import COVARIANCE, FAITH, PIECE, Heard
from truthrange.algorithms.tracking.wide.pieces import PP, TIME, VV, VX, VY, Pieces, X, Y, mirrored
from truthrange.arrays import Bools, Floats, Ints
from truthrange.tasks.tracking import Tracks

_CHANCE, _CONFIRMED = 10.0, 6.0
"""Log ratios against clutter: what a piece may have by chance, and what a track needs beyond."""
_MOVED_DEVIATIONS = 10.0
_TRUSTED, _VAGUE_M2 = 4.0, 10.0**2
_LONGEST_TANGENT = 2.5


def report(
    pieces: Pieces, heard: Heard, back: Heard, links: Links, times_s: Floats, keep_still: bool
) -> Tracks:
    """The tracks from their first knots to their last, in order of time."""
    joins = csr_array((np.ones(len(links.later)), (links.earlier, links.later)), (len(pieces),) * 2)
    track = connected_components(joins, directed=False)[1].astype(np.int64)
    kept = np.bincount(track, np.maximum(pieces.evidence - _CHANCE, 0)) > _CONFIRMED
    moved = kept & _moved(pieces, track)
    kept = kept if keep_still or not moved.any() else moved
    before, of_heads = _before(pieces, back, links)
    after, of_tails = _after(pieces, heard, links)
    piece = np.concatenate([of_heads, pieces.piece_of_knots(), of_tails])
    rows = np.flatnonzero(kept[track[piece]])
    rows = rows[np.argsort(track[piece[rows]] * len(pieces) + piece[rows], kind="stable")]
    knots = np.vstack([before, pieces.knots, after]).take(rows, axis=0)
    return _at_times(knots, np.cumsum(kept)[track[piece[rows]]], times_s)


def _moved(pieces: Pieces, track: Ints) -> Bools:
    """(tracks,) some piece gets well away from where it was."""
    first = pieces.starts[:-1]
    places_m = pieces.knots[:, X : Y + 1]
    span_m = np.maximum.reduceat(places_m, first) - np.minimum.reduceat(places_m, first)
    far = (span_m**2).sum(axis=1) > _MOVED_DEVIATIONS**2 * pieces.heads[:, PP]
    return np.bincount(track, far) > 0


def _unseen(heard: Heard, count: int) -> tuple[Floats, Ints, Ints]:
    """The carried states as knots (k, 8), their pieces (k,), and each piece's last sound one."""
    carried, last = heard.carried, np.full(count, -1)
    piece, knots = carried[:, PIECE].astype(np.int64), np.zeros((len(carried), 8))
    knots[:, :PP] = carried[:, :PP]
    for column, corner in ((PP, COVARIANCE), (VV, COVARIANCE + 10)):
        knots[:, column] = (carried[:, corner] + carried[:, corner + 5]) / 2
    sound = np.flatnonzero((carried[:, FAITH] > _TRUSTED) & (knots[:, PP] < _VAGUE_M2))
    np.maximum.at(last, piece[sound], sound)
    return knots, piece, last


def _before(pieces: Pieces, back: Heard, links: Links) -> tuple[Floats, Ints]:
    """Knots (k, 8) that lead up to the first piece of a track, and that piece (k,)."""
    knots, piece, last = _unseen(back, len(pieces))
    last[links.later] = -1
    kept = np.flatnonzero(np.arange(len(knots)) <= last[piece])[::-1]
    return mirrored(knots[kept]), piece[kept]


def _after(pieces: Pieces, heard: Heard, links: Links) -> tuple[Floats, Ints]:
    """Knots (k, 8) that follow a piece, and that piece (k,).

    Across a link, their drift is taken out in step with its variance.
    """
    knots, piece, last = _unseen(heard, len(pieces))
    last[links.earlier] = links.line
    led = links.line >= 0
    end, head = knots[links.line[led]], pieces.heads[links.later[led]]
    step_m = (end + head)[:, VX : VY + 1] / 2 * (head - end)[:, [TIME]]
    drift = np.zeros((len(pieces), 2))
    drift[links.earlier[led]] = ((head - end)[:, X : Y + 1] - step_m) / end[:, [PP]]
    knots[:, X : Y + 1] += drift[piece] * np.minimum(knots[:, [PP]], knots[last[piece]][:, [PP]])
    kept = np.arange(len(knots)) <= last[piece]
    return knots[kept], piece[kept]


def _at_times(knots: Floats, track: Ints, times_s: Floats) -> Tracks:
    """Each knot answers for the times up to the next knot of its track."""
    due = times_s.searchsorted(knots[:, TIME])
    onward = np.diff(track, append=-1) == 0
    until = np.where(onward, np.roll(due, -1), times_s.searchsorted(knots[:, TIME], "right"))
    knot = np.repeat(np.arange(len(knots)), until - due)
    step = np.arange(len(knot)) + (until - np.cumsum(until - due))[knot]
    order = np.argsort(step, kind="stable")
    knot, time_s = knot[order], times_s[step[order]]
    x_m, y_m, variance_m2 = (knots[knot, column] for column in (X, Y, PP))
    between = np.flatnonzero(time_s > knots[knot, TIME])
    ends = (knots.take(knot[between] + k, axis=0) for k in (0, 1))
    (x_m[between], y_m[between]), variance_m2[between] = _hermite(*ends, time_s=time_s[between])
    covariance = np.zeros((len(knot), 2, 2))
    covariance[:, 0, 0] = covariance[:, 1, 1] = variance_m2
    return Tracks(time_s, track[knot], x_m, y_m, covariance)


def _hermite(a: Floats, b: Floats, *, time_s: Floats) -> tuple[Floats, Floats]:
    """Places (2, k) on the cubic from knots a to knots b, and their variance (k,).

    A tangent much longer than the chord means a wait on the way, and would overshoot: it is cut.
    """
    gap_s = b[:, TIME] - a[:, TIME]
    u, chord_m = (time_s - a[:, TIME]) / gap_s, (b - a)[:, X : Y + 1].T
    length_m = np.hypot(*chord_m)
    place_m, bend_m2 = a[:, X : Y + 1].T + u * u * (3 - 2 * u) * chord_m, 0.0
    for knot, weight in ((a, u * (1 - u) ** 2), (b, u * u * (u - 1))):
        tangent_m = knot[:, VX : VY + 1].T * gap_s
        tangent_m *= np.minimum(_LONGEST_TANGENT * length_m / (np.hypot(*tangent_m) + 1e-9), 1)
        place_m += weight * tangent_m
        bend_m2 += ((tangent_m - chord_m) ** 2).sum(axis=0)
    unknown_m2 = (u * (1 - u)) ** 2 * (bend_m2 / 10 + gap_s**2 / 2)
    return place_m, a[:, PP] + u * (b[:, PP] - a[:, PP]) + unknown_m2

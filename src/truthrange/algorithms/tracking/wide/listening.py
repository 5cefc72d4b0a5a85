"""Doppler tones: which pieces emit, and where an emitter goes once it is out of sight.

Pieces in view claim their tones first, and learn from that whether they emit. An emitter's piece
then goes on as an extended Kalman filter that lives on the tones which are left.
"""

import math
from dataclasses import dataclass

import numpy as np

from truthrange.algorithms.tracking.compiling import entry, inner
from truthrange.algorithms.tracking.measurements import Measurements
from truthrange.algorithms.tracking.pairing import (
    Auction,
    Grid,
    bid,
    lay,
    near,
    new_auction,
    new_grid,
    settle,
)
from truthrange.algorithms.tracking.sensing import innovation
from truthrange.algorithms.tracking.wide.pieces import PP, PV, TIME, VV, VX, Pieces, X
from truthrange.arrays import Floats, Ints
from truthrange.tasks.tracking import DOPPLER

DENSITY_M2PS3 = 3.0
COVARIANCE, PIECE, FAITH, _HEARD_S, _CURSOR, _WIDTH = 5, 21, 22, 23, 24, 25
"""A listener: a knot's time and state, its 4 × 4 covariance, and these. FAITH is the log odds that
the tones it has taken out of sight are its own."""
_HEARING = 0.85
_SURE, _DOUBTED = 8.0, -3.0
_PATIENCE_S = 6.0
_GATE = 16.0


@dataclass(frozen=True)
class Heard:
    """What the tones tell of p pieces."""

    emitting: Floats
    """(p, carriers) log odds"""
    carried: Floats
    """(k, 23) listeners beyond their piece's end, by piece and then by time"""


def listen(tones: Measurements, pieces: Pieces, reach_m: float) -> Heard:
    """Share out the tones of receivers that hear as far as `reach_m`."""
    carriers, carrier = np.unique(tones.hz_per_mps, return_inverse=True)
    emitting, log = np.zeros((len(pieces), len(carriers))), np.empty((len(tones.time_s), FAITH + 1))
    count = 0
    if reach_m > 0:
        widest = int(np.bincount(tones.scan_numbers()).max())
        room = np.empty((len(pieces) + 1, _WIDTH)), new_grid(len(pieces))
        given = tones, carrier, reach_m, pieces.knots, pieces.starts
        count = _listen(*given, *room, new_auction(len(pieces), widest), emitting, log)
    return Heard(emitting, log[np.argsort(log[:count, PIECE], kind="stable")])


@inner
def _take_knot(s: Floats, k: int, knots: Floats, i: int) -> None:
    for field in range(PIECE):
        s[k, field] = knots[i, field] if field < COVARIANCE else 0.0
    for axis in range(2):
        corner = COVARIANCE + 5 * axis
        s[k, corner], s[k, corner + 10] = knots[i, PP], knots[i, VV]
        s[k, corner + 2] = s[k, corner + 8] = knots[i, PV]


@inner
def _predict(s: Floats, k: int, now_s: float) -> None:
    """x ← F x and P ← F P Fᵀ + Q, for white acceleration."""
    dt, s[k, TIME] = now_s - s[k, TIME], now_s
    for i in range(8):
        s[k, COVARIANCE + i] += dt * s[k, COVARIANCE + 8 + i]
    for axis in range(2):
        s[k, X + axis] += dt * s[k, VX + axis]
        for i in range(4):
            s[k, COVARIANCE + 4 * i + axis] += dt * s[k, COVARIANCE + 4 * i + axis + 2]
        corner, q = COVARIANCE + 5 * axis, DENSITY_M2PS3 * dt
        s[k, corner] += q * dt * dt / 3
        s[k, corner + 2] += q * dt / 2
        s[k, corner + 8] += q * dt / 2
        s[k, corner + 10] += q


@inner
def _expect(s: Floats, k: int, m: Measurements, row: int) -> tuple[float, float]:
    """The shift that listener k expects, and its variance. P hᵀ goes to the last row of `s`."""
    nu, h, _ = innovation(m, row, np.int64(DOPPLER), s[k, 1], s[k, 2], s[k, 3], s[k, 4])
    variance = m.variance[m.sensor[row], DOPPLER] + (0.1 * m.hz_per_mps[m.sensor[row]]) ** 2
    for i in range(4):
        p = COVARIANCE + 4 * i
        s[-1, i] = s[k, p] * h[0] + s[k, p + 1] * h[1] + s[k, p + 2] * h[2] + s[k, p + 3] * h[3]
        variance += s[-1, i] * h[i]
    return m.values[row, DOPPLER] - nu, variance


@inner
def _ratio(m: Measurements, row: int, size: int, shift_hz: float, variance: float) -> float:
    """The density of a tone if it is the listener's, over that of the scan's other tones.

    Those spread over the speeds of traffic, and crowd at zero, where all that wait are heard.
    """
    tone_hz, unit_hz = m.values[row, DOPPLER], abs(m.hz_per_mps[m.sensor[row]])
    misfit = (tone_hz - shift_hz) ** 2 / variance
    if misfit > 4 * _GATE:
        return 0.0
    own = 0.9 * math.exp(-misfit / 2) + 0.04 * math.exp(-misfit / 12.5)
    others = (size - 0.7) * (0.3 if abs(tone_hz) < 0.6 * unit_hz else 0.03) / unit_hz
    return float(own / (math.sqrt(2 * math.pi * variance) * others))


@inner
def _advance(
    s: Floats, count: int, now_s: float, knots: Floats, starts: Ints, emitting: Floats
) -> int:
    """Bring the listeners to this time, and drop those that are lost. Returns their count."""
    for k in range(count - 1, -1, -1):
        piece, i = int(s[k, PIECE]), int(s[k, _CURSOR])
        last = starts[piece + 1] - 1
        while i < last and knots[i + 1, TIME] <= now_s:
            i += 1
        if i < last or s[k, _HEARD_S] < knots[last, TIME]:
            _take_knot(s, k, knots, i)
            s[k, _CURSOR], s[k, _HEARD_S], s[k, FAITH] = i, knots[i, TIME], -_SURE
        if now_s > knots[last, TIME] and s[k, TIME] == knots[last, TIME]:
            for carrier in range(emitting.shape[1]):
                s[k, FAITH] = max(s[k, FAITH], min(emitting[piece, carrier], 3.0))
        lost = s[k, FAITH] < _DOUBTED or now_s > s[k, _HEARD_S] + _PATIENCE_S
        if now_s > knots[last, TIME] and lost:
            count -= 1
            for field in range(_WIDTH):
                s[k, field] = s[count, field]
        else:
            _predict(s, k, now_s)
    return count


@inner
def _hear(
    s: Floats,
    m: Measurements,
    first: int,
    size: int,
    g: Grid,
    bidders: int,
    a: Auction,
    knots: Floats,
    starts: Ints,
    emitting: Floats,
    carrier: int,
) -> None:
    """Share out one scan's tones among the listeners in `g.found`."""
    for b in range(bidders):
        k, piece, a.count[b] = g.found[b], int(s[g.found[b], PIECE]), 0
        hidden = s[k, TIME] > knots[starts[piece + 1] - 1, TIME]
        heard = _HEARING / (1 + math.exp(-emitting[piece, carrier]))
        shift_hz, variance = _expect(s, k, m, first)
        for item in range(size):
            odds = _ratio(m, first + item, size, shift_hz, variance) * heard / (1 - heard)
            if odds > 1:
                bid(a, b, item, math.log(odds) * (0.4 if hidden else 1.0))
    settle(a, bidders, size)
    for b in range(bidders):
        k, piece, best, taken = g.found[b], int(s[g.found[b], PIECE]), 0.0, -1
        hidden = s[k, TIME] > knots[starts[piece + 1] - 1, TIME]
        shift_hz, variance = _expect(s, k, m, first)
        for item in range(size):
            if a.holder[item] == b:
                taken = first + item
            if a.holder[item] == b or a.holder[item] < 0:
                best = max(best, _ratio(m, first + item, size, shift_hz, variance))
        evidence = math.log(1 - _HEARING + _HEARING * best)
        if not hidden:
            emitting[piece, carrier] = max(-_SURE, min(emitting[piece, carrier] + evidence, _SURE))
        elif emitting[piece, carrier] > _DOUBTED:
            s[k, FAITH] = min(s[k, FAITH] + evidence, _SURE)
        if taken >= 0:
            if hidden:
                s[k, _HEARD_S] = s[k, TIME]
            for i in range(4):
                s[k, X + i] += s[-1, i] * (m.values[taken, DOPPLER] - shift_hz) / variance
                for j in range(4):
                    s[k, COVARIANCE + 4 * i + j] -= s[-1, i] * s[-1, j] / variance


@entry
def _listen(
    m: Measurements,
    carrier: Ints,
    reach_m: float,
    knots: Floats,
    starts: Ints,
    s: Floats,
    g: Grid,
    a: Auction,
    emitting: Floats,
    log: Floats,
) -> int:
    """Fill `emitting` and `log`. Returns the number of lines in the log."""
    row, count, begun, lines, rows = np.int64(0), np.int64(0), 0, 0, len(m.time_s)
    while row < rows:
        now_s = m.time_s[row]
        while begun < len(emitting) and knots[starts[begun], TIME] <= now_s:
            s[count, PIECE], s[count, _CURSOR], s[count, _HEARD_S] = begun, starts[begun], -math.inf
            count, begun = count + 1, begun + 1
        count = _advance(s, count, now_s, knots, starts, emitting)
        for k in range(count):
            g.xy_m[k, 0], g.xy_m[k, 1] = s[k, X], s[k, X + 1]
        lay(g, count, reach_m)
        while row < rows and m.time_s[row] == now_s:
            end = row + 1
            while end < rows and m.time_s[end] == now_s and m.sensor[end] == m.sensor[row]:
                end += 1
            bidders = near(g, count, reach_m, m.site[row, 0], m.site[row, 1], reach_m)
            own = carrier[m.sensor[row]]
            _hear(s, m, row, end - row, g, bidders, a, knots, starts, emitting, own)
            row = end
        for k in range(count):
            if s[k, _HEARD_S] == now_s > knots[starts[int(s[k, PIECE]) + 1] - 1, TIME]:
                for field in range(FAITH + 1):
                    log[lines, field] = s[k, field]
                lines += 1
    return lines

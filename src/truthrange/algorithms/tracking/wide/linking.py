"""Which piece continues which: the likeliest one-to-one choice over all gaps at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree
from scipy.special import expit, i0e

from truthrange.algorithms.tracking.wide.listening import (
    COVARIANCE,
    DENSITY_M2PS3,
    FAITH,
    PIECE,
    Heard,
)
from truthrange.algorithms.tracking.wide.pieces import PP, PV, TIME, VV, VX, VY, Pieces, X, Y
from truthrange.arrays import Floats, Ints

_NEIGHBOURS, _AHEAD_S, _PACE_MPS = 20, 20.0, 3.0
_GAP_S, _COVER_M, _WAIT_S = 8.0, 60.0, 30.0
_LONGEST_S = 150.0
_STOPPING_MPS = 4.0
_BIAS = 0.0
_MISLED = 0.05


@dataclass(frozen=True)
class Links:
    """Pieces that continue others."""

    earlier: Ints
    """(k,)"""
    later: Ints
    """(k,)"""
    line: Ints
    """(k,) the last line of `Heard.carried` that led across the gap, or −1"""


def link(pieces: Pieces, heard: Heard) -> Links:
    """The links whose log odds, against one trip's end and another's start, have the most sum."""
    heads, tails = pieces.heads, pieces.tails
    earlier, later = _candidates(heads, tails, heard.carried)
    tail, head = tails[earlier], heads[later]
    density = _by_road(tail, head) + _by_drift(tail, head)
    line, support = _by_tones(heard.carried, earlier, tail, head)
    real = np.log(expit(pieces.evidence - 5))
    odds = np.log(density * support / _births(heads)[later] / _ending(tails)[earlier] + 1e-300)
    odds += _same_emitter(heard.emitting[earlier], heard.emitting[later]) + _BIAS
    odds += real[earlier] + real[later]
    chosen = _best(earlier, later, odds, len(pieces))
    return Links(earlier[chosen], later[chosen], np.where(support > 1, line, -1)[chosen])


def _candidates(heads: Floats, tails: Floats, carried: Floats) -> tuple[Ints, Ints]:
    """Pairs of pieces that are near in place and time, from a tail or from where tones led it."""
    led = carried[(np.arange(len(carried)) % 8 == 0) | (np.diff(carried[:, PIECE], append=-1) != 0)]
    scale = np.array([_PACE_MPS, 1, 1])
    tree, pairs = KDTree(heads[:, :3] * scale), []
    for piece, state, ahead_s, count in (
        (np.arange(len(tails)), tails, _AHEAD_S, _NEIGHBOURS),
        (led[:, PIECE].astype(np.int64), led, 4.0, 3),
    ):
        onward = state[:, :3] + np.c_[np.full(len(state), ahead_s), 3 * state[:, VX : VY + 1]]
        found = tree.query(onward * scale, np.arange(min(count, len(heads))) + 1)[1]
        gap_s = heads[found, TIME] - state[:, [TIME]]
        pairs.append((piece[:, None] * len(heads) + found)[(gap_s > 0) & (gap_s < _LONGEST_S)])
    codes = np.sort(np.concatenate(pairs))
    return np.divmod(codes[np.diff(codes, prepend=-1) > 0], len(heads))


def _plane(knots: Floats, column: int) -> NDArray[np.complex128]:
    return np.asarray(knots[:, column] + 1j * knots[:, column + 1])


def _von_mises(angle: Floats, variance: Floats | float) -> Floats:
    return np.asarray(np.exp((np.cos(angle) - 1) / variance) / (2 * np.pi * i0e(1 / variance)))


def _by_road(tail: Floats, head: Floats) -> Floats:
    """The density of the head's time, place and velocity, for a vehicle on roads.

    Under cover it goes straight on, takes one corner or winds about, and it may have to wait.
    """
    chord, before, after = _plane(head, X) - _plane(tail, X), _plane(tail, VX), _plane(head, VX)
    blur_m2 = tail[:, PP] + head[:, PP]
    length_m = np.sqrt(abs(chord) ** 2 + blur_m2)
    leaving, arriving = np.angle(chord * before.conj()), np.angle(after * chord.conj())
    doubt, later_doubt = (
        k[:, VV] / (abs(v) ** 2 + 1e-6) for k, v in ((tail, before), (head, after))
    )
    aside = (blur_m2 + 1) / length_m**2 + 0.002
    straight = _von_mises(leaving, doubt + aside) * _von_mises(arriving, later_doubt + aside)
    turn = abs(leaving) + arriving * np.sign(leaving) - np.pi / 2
    corner = _von_mises(abs(leaving) - np.pi / 4, 0.2 + doubt + aside) / 2
    corner *= _von_mises(turn, 0.1 + doubt + later_doubt)
    winding = _von_mises(leaving, 0.8 + doubt) * _von_mises(arriving, 0.8 + later_doubt)
    gap_s, speed_mps = head[:, TIME] - tail[:, TIME], np.maximum((abs(before) + abs(after)) / 2, 3)
    drive_s = length_m / speed_mps
    way = 0.55 * straight * _timing(gap_s, drive_s, 0.15)
    way += 0.3 * corner * _timing(gap_s, 1.35 * drive_s, 0.3)
    way += 0.15 * winding * _timing(gap_s, 1.3 * drive_s, 0.45)
    far = 2 / _COVER_M / (1 + length_m / _COVER_M) ** 3
    return np.asarray(way * far / length_m / (12 * np.sqrt(abs(after) ** 2 + head[:, VV])))


def _timing(gap_s: Floats, drive_s: Floats, spread: float) -> Floats:
    """The density of a gap: log-normal about the time to drive, or that and a wait."""
    late = np.log(gap_s / drive_s) / spread
    prompt = np.exp(-(late**2) / 2) / (np.sqrt(2 * np.pi) * spread * gap_s)
    # This falls ever faster, so that those who wait under one cover leave in the order they came.
    wait = np.maximum(gap_s - drive_s, 0) / _WAIT_S
    return np.asarray(0.7 * prompt + 0.3 * expit(2 * late) * np.exp(-(wait**1.3)) / _WAIT_S)


def _drifted(tail: Floats, head: Floats, density_m2ps3: float) -> Floats:
    """The log density of the head's place and velocity, for white acceleration."""
    dt = head[:, TIME] - tail[:, TIME]
    q = density_m2ps3 * dt
    pp = tail[:, PP] + dt * (2 * tail[:, PV] + dt * (tail[:, VV] + q / 3)) + head[:, PP]
    pv = tail[:, PV] + dt * (tail[:, VV] + q / 2) + head[:, PV]
    vv = tail[:, VV] + q + head[:, VV]
    dp = _plane(head, X) - _plane(tail, X) - dt * _plane(tail, VX)
    dv, det = _plane(head, VX) - _plane(tail, VX), pp * vv - pv**2
    misfit = (vv * abs(dp) ** 2 - 2 * pv * (dp * dv.conj()).real + pp * abs(dv) ** 2) / det
    return np.asarray(-misfit / 2 - np.log(4 * np.pi**2 * det))


def _gap(gap_s: Floats) -> Floats:
    return 2 / _GAP_S / (1 + gap_s / _GAP_S) ** 3


def _by_drift(tail: Floats, head: Floats) -> Floats:
    """The same density for a target that is bound to no road, or is missed only briefly."""
    drift = np.exp(_drifted(tail, head, 0.1)) + np.exp(_drifted(tail, head, DENSITY_M2PS3))
    return np.asarray(0.2 * drift * _gap(head[:, TIME] - tail[:, TIME]))


def _by_tones(carried: Floats, earlier: Ints, tail: Floats, head: Floats) -> tuple[Ints, Floats]:
    """The tail's last carried state before the head, or −1, and the factor that it lends the link.

    By Bayes' rule that is p(head | tail, tones) / p(head | tail), unless the tones misled.
    """
    line = (carried[:, PIECE] + 1j * carried[:, TIME]).searchsorted(
        earlier + 1j * head[:, TIME]
    ) - 1
    led = np.flatnonzero(np.append(carried[:, PIECE], -1)[line] == earlier)
    state, tail, head = carried[line[led]], tail[led], head[led]
    dt = (head[:, TIME] - state[:, TIME])[:, None, None]
    move = np.eye(4) + dt * np.eye(4, k=2)
    spread = move @ state[:, COVARIANCE:PIECE].reshape(-1, 4, 4) @ move.mT
    noise = DENSITY_M2PS3 * dt ** np.array([[3, 2], [2, 1]]) / np.array([[3, 2], [2, 1]])
    noise += 2 * head[:, [PP, PV, PV, VV]].reshape(-1, 2, 2)
    spread[:, ::2, ::2] += noise
    spread[:, 1::2, 1::2] += noise
    miss = head[:, X : VY + 1, None] - move @ state[:, X : VY + 1, None]
    misfit = (miss * np.linalg.solve(spread, miss)).sum(axis=(1, 2))
    # Student's t with 6 degrees of freedom: a wrong tone on the way costs a few metres.
    guided = -5 * np.log1p(misfit / 6) - np.linalg.slogdet(spread)[1] / 2 - np.log(3 * np.pi**2)
    blind = np.logaddexp(_drifted(tail, head, DENSITY_M2PS3), _drifted(tail, head, 30.0)) - np.log(
        2
    )
    trust = (1 - _MISLED) * expit(state[:, FAITH])
    lines, support = np.full(len(line), -1), np.ones(len(line))
    lines[led], support[led] = line[led], 1 - trust + trust * np.exp(np.minimum(guided - blind, 20))
    return lines, support


def _births(heads: Floats) -> Floats:
    """(p,) the density of new trips in time, place and velocity. Most set out slowly."""
    extent = np.ptp(heads[:, :3], axis=0) + np.array([30.0, 200.0, 200.0])
    speed2 = heads[:, VX] ** 2 + heads[:, VY] ** 2
    velocity = sum(
        share * np.exp(-speed2 / (2 * v**2)) / (2 * np.pi * v**2)
        for share, v in ((0.7, _STOPPING_MPS), (0.3, np.sqrt(speed2.max() / 4 + 50)))
    )
    return np.asarray(0.3 * len(heads) / extent.prod() * velocity)


def _ending(tails: Floats) -> Floats:
    """(p,) the odds that the trip is over. Most end slowly."""
    return np.asarray(0.1 + 3 * np.exp(-(abs(_plane(tails, VX)) ** 2) / (2 * _STOPPING_MPS**2)))


def _same_emitter(one: Floats, other: Floats) -> Floats:
    """(k,) the log ratio that two pieces' odds of emitting (k, carriers) lend to their link."""
    agree = np.tanh(one / 2) * np.tanh(other / 2)
    return np.asarray(np.log1p(0.95 * agree).sum(axis=1))


def _best(earlier: Ints, later: Ints, odds: Floats, count: int) -> Ints:
    """The candidates that are chosen. Each piece also has a column of its own, to end in."""
    good, each = np.flatnonzero(odds > 0), np.arange(count)
    places = np.append(earlier[good], each), np.append(later[good], count + each)
    gains = csr_array((np.append(odds[good] + 1, np.ones(count)), places), (count, 2 * count))
    partner = min_weight_full_bipartite_matching(gains, maximize=True)[1]
    return good[partner[earlier[good]] == later[good]]

"""Runs the filter bank over a recording: from its start, and again wherever it loses the target."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from truthrange.algorithms.tracking import bank
from truthrange.algorithms.tracking.measurements import Measurements, read_only
from truthrange.algorithms.tracking.start import (
    START_SCANS,
    Start,
    start_from_fixes,
    start_from_geometry,
)
from truthrange.tasks.tracking import BEARING, RANGE, Floats, Tracks, X, Y

DENSITIES_M2PS3 = np.geomspace(1e-6, 1e5, bank.LANES)
_PATIENCE = 8


@dataclass(frozen=True)
class Path:
    """One target's estimated states, and the rows that were taken to be its own."""

    states: Floats
    """(t, 4) x, y, vx, vy"""
    covariance: Floats
    """(t, 2, 2) of the position"""
    used: NDArray[np.bool_]
    """(n,)"""


def one_track(times_s: Floats, xy_m: Floats, covariance: Floats | None = None) -> Tracks:
    """The positions (t, 2) as the track of a single target."""
    return Tracks(times_s, np.ones(len(times_s), np.int64), xy_m[:, 0], xy_m[:, 1], covariance)


def run_filter(
    m: Measurements,
    times_s: Floats,
    start: Start,
    density_m2ps3: float | None = None,
    robust: bool = True,
) -> Path:
    """Filter forward from `start`. Times before it come from filtering backward from it."""
    densities = DENSITIES_M2PS3 if density_m2ps3 is None else np.full(bank.LANES, density_m2ps3)
    row, k = np.searchsorted(m.time_s, start.time_s), np.searchsorted(times_s, start.time_s)
    out, used = np.empty((len(times_s), 8)), np.zeros(len(m.time_s), dtype=bool)
    _follow(m.take(slice(row, None)), times_s[k:], start, densities, robust, out[k:], used[row:])
    if k:
        flip = np.array([1.0, 1, -1, -1])
        mirror = Start(-start.time_s, start.mean * flip, start.covariance * np.outer(flip, flip))
        past = m.take(slice(np.searchsorted(m.time_s, start.time_s, "right"))).reversed()
        early, taken = np.empty((k, 8)), np.zeros(len(past.time_s), dtype=bool)
        _follow(past, -times_s[:k][::-1], mirror, densities, robust, early, taken)
        early[:, :4] *= flip
        out[:k], used[:row] = early[::-1], taken[::-1][:row]
    return Path(out[:, :4], out[:, 4:].reshape(-1, 2, 2), used)


def _follow(
    m: Measurements,
    times_s: Floats,
    start: Start,
    densities: Floats,
    robust: bool,
    out: Floats,
    used: NDArray[np.bool_],
) -> None:
    times_s, watched = read_only(times_s), _position_sensors(m)
    work = np.zeros((7 + len(watched), 15))
    lanes, now_s, row, k, patience = _lanes(start, densities), start.time_s, 0, 0, _PATIENCE
    while True:
        row, k = bank.advance(
            lanes, float(now_s), m, row, times_s, k, robust, watched, patience, out, used, work
        )
        if row == len(m.time_s):
            return
        now_s, patience = m.time_s[row - 1], min(2 * patience, 4 * _PATIENCE)
        if (fresh := _restart(m.take(slice(max(0, row - 2000), row)), watched)) is not None:
            # Catch up on the refused scans without reporting, so that no estimate sees ahead.
            lanes, patience = _lanes(fresh, densities), _PATIENCE
            seen, first = m.take(slice(row)), int(np.searchsorted(m.time_s, fresh.time_s))
            none = times_s[:0]
            bank.advance(
                lanes,
                float(fresh.time_s),
                seen,
                first,
                none,
                0,
                True,
                watched,
                row,
                out,
                used,
                work,
            )


def _position_sensors(m: Measurements) -> NDArray[np.bool_]:
    """(sensors,) those that fix a position, or all if none does: their refusal means a loss."""
    placing = (m.stated[:, X] & m.stated[:, Y]) | (m.stated[:, RANGE] & m.stated[:, BEARING])
    return placing if placing.any() else ~placing


def _restart(recent: Measurements, watched: NDArray[np.bool_]) -> Start | None:
    """A new start, if the last refused scans agree with one another."""
    recent = recent.take(watched[recent.sensor])
    scan = recent.scan_numbers()
    last = recent.take(scan > scan[-1] - START_SCANS)
    if not len(last.fixes()[0]):
        return start_from_geometry(recent.take(scan > scan[-1] - 4 * _PATIENCE))
    start = start_from_fixes(last)
    return start if start.support >= START_SCANS - 1 else None


def _lanes(start: Start, densities: Floats) -> Floats:
    """A bank with every lane at `start`. Beforehand, q above 10 m²/s³ is held unlikely."""
    lanes = np.zeros((bank.SIZE // bank.LANES, bank.LANES))
    lanes[:14] = np.concatenate([start.mean, start.covariance[np.triu_indices(4)]])[:, None]
    lanes[bank.DENSITY // bank.LANES] = densities
    lanes[bank.WEIGHT // bank.LANES] = 1 / (1 + densities / 10) / (1 + (1e-2 / densities) ** 0.5)
    lanes[bank.SHARPNESS // bank.LANES] = 1
    return lanes.ravel()

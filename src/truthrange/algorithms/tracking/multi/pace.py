"""Notices targets that are too fast for a tracker that expects road or sea traffic."""

from functools import cache, partial
from itertools import pairwise

import numpy as np

from truthrange.algorithms.tracking.multi.recording import Recording
from truthrange.arrays import Floats, Ints

_USUAL_MPS = 40.0
_LINE = 6
"""So many successive scans make a line."""
_TRIES = 8
_MOST_FIXES = 120
_CHANCE = 1e-3
"""The most lines that clutter may be expected to give in one try."""


def fast_pace_mps(r: Recording, *, causal: bool) -> float | None:
    """The speed of fixes that line up beyond the usual pace, if any. `causal` looks only early."""
    speeds_mps: list[float] = []
    leaps = cache(partial(_leaps, r))
    for sensor in np.unique(r.sensor[r.placing]):
        scans = np.flatnonzero((r.sensor == sensor) & (r.widest_m2 > 0))
        room = len(scans) - _LINE
        if room > 0:
            last = min(room, _TRIES) - 1 if causal else room - 1
            for first in np.unique(np.linspace(0, last, _TRIES).astype(int)):
                window = scans[first : first + _LINE + 1]
                speeds_mps += _lines(r, window, [leaps(*pair) for pair in pairwise(window)])
    return float(np.median(speeds_mps)) if speeds_mps else None


def _leaps(r: Recording, earlier: int, scan: int) -> Floats:
    """The fixes (x + iy) of a scan that none of the earlier scan reaches at the usual pace."""
    rows = [slice(r.starts[k], r.starts[k + 1]) for k in (earlier, scan)]
    before, now = (r.xy_m[own][r.variance_m2[own] > 0] for own in rows)
    if max(len(before), len(now)) > _MOST_FIXES:
        return np.empty(0)
    reach_m = max(_radius_m(r, [earlier, scan]), _USUAL_MPS * (r.time_s[scan] - r.time_s[earlier]))
    apart_m2 = (now[:, :1] - before[:, 0]) ** 2 + (now[:, 1:] - before[:, 1]) ** 2
    leaps: Floats = now[apart_m2.min(axis=1) > reach_m**2] @ np.array([1, 1j])
    return leaps


def _radius_m(r: Recording, scans: Ints | list[int]) -> float:
    return float(6 * np.sqrt(r.widest_m2[scans].max()))


def _lines(r: Recording, scans: Ints, fast: list[Floats]) -> list[float]:
    """The speed of each line through `fast`, the leaps of all of the scans but the first."""
    if not all(map(len, fast)):
        return []
    steps_s, radius_m = np.diff(r.time_s[scans]), _radius_m(r, scans)
    every, counts = np.concatenate(fast), np.array([len(found) for found in fast])
    area_m2 = (np.ptp(every.real) + 2 * radius_m) * (np.ptp(every.imag) + 2 * radius_m)
    by_chance = counts.prod(dtype=float) * (np.pi * radius_m**2 / area_m2) ** (_LINE - 2)
    if by_chance > _CHANCE and counts.max() > 1:
        return []
    was, here = np.tile(fast[0], len(fast[1])), fast[1].repeat(len(fast[0]))
    velocity = (here - was) / steps_s[1]
    for found, step_s in zip(fast[2:], steps_s[2:], strict=True):
        miss_m = abs((here + velocity * step_s)[:, None] - found)
        kept = miss_m.min(axis=1) < radius_m
        if not kept.any():
            return []
        was, here = here[kept], found[miss_m.argmin(axis=1)[kept]]
        velocity = (here - was) / step_s
    return [float(speed) for speed in abs(velocity) if speed > _USUAL_MPS]

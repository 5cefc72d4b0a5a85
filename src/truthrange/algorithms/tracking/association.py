"""Which vehicle each unlabelled detection and tone belongs to, from the observation alone."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from truthrange.algorithms.tracking.contention import SETTLING_S, STATE, claim_rows
from truthrange.algorithms.tracking.measurements import Measurements
from truthrange.arrays import Floats, Ints
from truthrange.errors import Skip
from truthrange.tasks.tracking import DOPPLER, X, Y

MOST_VEHICLES = 4
_CHAIN = 8
"""How many fixes in a line reveal a vehicle."""
_JERK_DENSITIES_M2PS5 = (0.01, 0.1, 1.0, 10.0, 100.0)
_WIDENINGS = (1.0, 10.0)
_FIRST_LOOK = 20_000
_CROWDED = f"the paper's methods follow up to {MOST_VEHICLES} vehicles, and this scene has more"


@dataclass(frozen=True)
class _Chains:
    """Runs of fixes in successive scans that lie on a line, the earliest first."""

    rows: Ints
    """(c, _CHAIN)"""
    states: Floats
    """(c, 4) x, y, vx, vy at the first row"""


def vehicle_rows(m: Measurements) -> list[Ints]:
    """The rows of each vehicle; an empty list if there is nothing to share out, or if a
    lone vehicle was lost on the way.

    Vehicles are found one at a time, each from the earliest line among the fixes that nobody
    has claimed. Then all of them contend anew for every row.
    """
    scan = m.scan_numbers()
    if scan[-1] + 1 > len(scan) - _CHAIN:
        return []
    free = ~np.isnan(m.values[:, X] + m.values[:, Y])
    fixes = np.flatnonzero(free)
    head = _chains(m, fixes[:_FIRST_LOOK]).rows
    lines = np.unique(np.column_stack([scan[head[:, 0]], head[:, -1]]), axis=0)
    if np.bincount(lines[:, 0], minlength=1).max() > MOST_VEHICLES:
        raise Skip(_CROWDED)
    seeds, owner = np.empty((0, 6)), np.full(len(scan), -1)
    for _ in range(MOST_VEHICLES + 2):
        chains = _chains(m, np.flatnonzero(free & (owner < 0)))
        if not len(chains.rows):
            break
        first = chains.rows[0, 0]
        seed = [m.time_s[first], m.variance[m.sensor[first], :2].max(), *chains.states[0]]
        claimed = _contend(m, np.vstack([seeds, seed]))
        free[chains.rows[0]] = False
        # Unless some scans hold a row for each, the newest is a known vehicle, found again.
        if (np.bincount(scan[claimed >= 0]) > len(seeds)).sum() < _CHAIN:
            free[claimed == len(seeds)] = False
            continue
        seeds, owner = np.vstack([seeds, seed]), claimed
        if len(seeds) > MOST_VEHICLES:
            raise Skip(_CROWDED)
    unexplained = len(np.unique(_chains(m, fixes[owner[fixes] < 0]).rows))
    if unexplained > 0.2 * (owner[fixes] >= 0).sum():
        if len(seeds) > 1:
            raise Skip("the vehicles come and go, or their rows cannot be told apart")
        return []
    return [_without_strays(m, scan, np.flatnonzero(owner == v)) for v in range(len(seeds))]


def _chains(m: Measurements, fixes: Ints) -> _Chains:
    """From each of those rows, step to the nearest in the next scan, and keep the straight runs."""
    if len(fixes) < _CHAIN:
        return _Chains(np.empty((0, _CHAIN), np.int64), np.empty((0, 4)))
    xy_m, step = m.values[fixes, :2], np.unique(m.time_s[fixes], return_inverse=True)[1]
    # Scans are stacked so far apart that the nearest point is always in the scan asked for.
    gap_m = 2 * np.ptp(xy_m, axis=0).sum() + 1
    stacked = np.column_stack([xy_m, gap_m * step])
    following = KDTree(stacked).query(stacked + np.array([0, 0, gap_m]))[1]
    links = [np.flatnonzero(step <= step[-1] + 1 - _CHAIN)]
    while len(links) < _CHAIN:
        links.append(following[links[-1]])
    rows = fixes[np.column_stack(links)]
    since_s = m.time_s[rows] - m.time_s[rows[:, :1]]
    design = np.stack([np.ones_like(since_s), since_s], axis=2)
    line = np.linalg.solve(design.mT @ design, design.mT @ m.values[rows, :2])
    miss_m2 = ((m.values[rows, :2] - design @ line) ** 2).sum(axis=2).mean(axis=1)
    # An acceleration of 1 m/s² takes a path T²/27 from its line, in root mean square.
    bend_m = np.minimum(since_s[:, -1], 8) ** 2 / 27
    straight = miss_m2 < 1.2 * m.variance[m.sensor[rows], :2].sum(axis=2).mean(axis=1) + bend_m**2
    return _Chains(rows[straight], line[straight].reshape(-1, 4))


def _contend(m: Measurements, seeds: Floats) -> Ints:
    """Each row's vehicle, or −1, under the likeliest motion and noise.

    `seeds` (k, 6) hold a time, the variance of a fix, and x, y, vx, vy. The filters run forward
    from there, and backward from the moment when all have settled.
    """
    turn_s = min(seeds[:, 0].max() + 3 * SETTLING_S, m.time_s[-1])
    turn = int(np.searchsorted(m.time_s, turn_s, "right"))
    early, late = m.take(slice(turn)), m.take(slice(turn, None))
    past, flip = early.reversed(), np.array([1.0, 1, -1, -1, 1, 1])
    results = []
    for density, widening in product(_JERK_DENSITIES_M2PS5, _WIDENINGS):
        means = np.pad(seeds[:, 2:], ((0, 0), (0, STATE - 4)))
        covariances = np.array([np.diag(np.repeat([v, 100, 1], 2)) for v in seeds[:, 1]])
        clocks_s, hearing_s = seeds[:, 0].copy(), seeds[:, 0] + SETTLING_S
        claim_rows(early, means, covariances, clocks_s, hearing_s, density, widening)
        # The backward filters meet the same rows again, so they are made less sure.
        mirrored = means * flip, 2 * covariances * np.outer(flip, flip), -clocks_s, -clocks_s
        before, cost = claim_rows(past, *mirrored, density, widening)
        after, more = claim_rows(late, means, covariances, clocks_s, hearing_s, density, widening)
        results.append((cost + more, np.concatenate([before[::-1], after])))
    return min(results, key=lambda result: result[0])[1]


def _without_strays(m: Measurements, scan: Ints, rows: Ints) -> Ints:
    """Drop a receiver that the vehicle seldom claims: those tones are another vehicle's."""
    scans = np.bincount(m.sensor[np.unique(scan, return_index=True)[1]], minlength=len(m.stated))
    often = np.bincount(m.sensor[rows], minlength=len(scans)) > 0.2 * scans
    kept: Ints = rows[often[m.sensor[rows]] | np.isnan(m.values[rows, DOPPLER])]
    return kept

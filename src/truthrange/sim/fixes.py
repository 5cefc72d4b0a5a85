"""Motion that a car could make, from satellite fixes that jitter, jump and repeat."""

import math

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.linalg import solveh_banded

from truthrange.arrays import Floats
from truthrange.sim.courses import Curve
from truthrange.sim.routes import Complexes

KNOT_S = 0.5
JERK_M2PS5 = 1.0
"""The density of white jerk that stands for ordinary driving."""
LEAST_NOISE_M = 0.5
"""Receivers filter their output, so neighbouring fixes agree better than they are right."""
LONGEST_GAP_S = 10.0
_ROUNDS = 8


def smooth(time_s: Floats, points_m: Complexes) -> Curve:
    """The cubic spline that minimises Σ ρ(residual / σ) + ∫ jerk² / q, with Cauchy's ρ.

    Times (n,) are sorted and span more than zero. The curve's own begin at zero.
    """
    origin_m = points_m[0]
    time_s, points_m = _fresh(time_s - time_s[0], points_m - origin_m)
    noise_m = _noise_m(time_s, points_m)
    time_s, points_m = _bridged(time_s, points_m)
    pieces = math.ceil(time_s[-1] / KNOT_S)
    step_s = time_s[-1] / pieces
    basis = BSpline.design_matrix(time_s / step_s, np.arange(-3.0, pieces + 4), 3, extrapolate=True)
    shape = (pieces, pieces + 3)
    jerk = sparse.diags_array([-1.0, 3.0, -3.0, 1.0], offsets=range(4), shape=shape)
    bend = sparse.diags_array([1.0, -2.0, 1.0], offsets=range(3), shape=shape)
    # A trace of a charge on acceleration leaves one solution even for two fixes.
    penalty = (jerk.T @ jerk + 1e-4 * bend.T @ bend) * (noise_m**2 / (JERK_M2PS5 * step_s**5))
    weights = np.ones(len(time_s))
    for _ in range(_ROUNDS):
        normal = basis.T @ (basis * weights[:, None]) + penalty
        bands = [np.pad(normal.diagonal(k), (0, k)) for k in range(4)]
        c = solveh_banded(bands, basis.T @ (weights * points_m), lower=True)
        weights = 1 / (1 + np.abs((basis @ c - points_m) / (4 * noise_m)) ** 2)
    knots_m = origin_m + (c[:-2] + 4 * c[1:-1] + c[2:]) / 6
    return Curve(step_s * np.arange(pieces + 1), knots_m, (c[2:] - c[:-2]) / (2 * step_s))


def _fresh(time_s: Floats, points_m: Complexes) -> tuple[Floats, Complexes]:
    """Without a logger's repeats of its last fix. One held for several updates is a real stop."""
    changed = np.append(True, points_m[1:] != points_m[:-1])
    updates_s = time_s[changed]
    if updates_s[-1] == 0:
        return time_s, points_m
    held_s = time_s - updates_s[changed.cumsum() - 1]
    kept = changed | (held_s > 1.5 * np.median(np.diff(np.unique(updates_s))))
    return time_s[kept], points_m[kept]


def _noise_m(time_s: Floats, points_m: Complexes) -> float:
    """From how far each fix lies off the chord of its neighbours, where these are close in time."""
    span_s = time_s[2:] - time_s[:-2]
    rows = np.flatnonzero((span_s > 0) & (span_s < 4.5))
    if not len(rows):
        return LEAST_NOISE_M
    u = (time_s[rows + 1] - time_s[rows]) / span_s[rows]
    off_m = np.abs(points_m[rows + 1] - (1 - u) * points_m[rows] - u * points_m[rows + 2])
    rayleigh_median = math.sqrt(2 * math.log(2))
    noise_m = np.median(off_m / np.sqrt(1 + u**2 + (1 - u) ** 2)) / rayleigh_median
    return max(float(noise_m), LEAST_NOISE_M)


def _bridged(time_s: Floats, points_m: Complexes) -> tuple[Floats, Complexes]:
    """With points on a straight line across each long gap, where a spline would swing wide."""
    gaps = np.flatnonzero(np.diff(time_s) > LONGEST_GAP_S)
    spells_s = zip(time_s[gaps], time_s[gaps + 1], strict=True)
    fill_s = [
        np.linspace(a, b, math.ceil(2 * (b - a) / LONGEST_GAP_S) + 1)[1:-1] for a, b in spells_s
    ]
    added_s = np.concatenate([np.empty(0), *fill_s])
    places = time_s.searchsorted(added_s)
    added_m = np.interp(added_s, time_s, points_m)
    return np.insert(time_s, places, added_s), np.insert(points_m, places, added_m)

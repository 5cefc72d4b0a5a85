"""What a path says of its own roughness, and what measurements along it say of the state."""

import math

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from truthrange.arrays import Floats, Ints
from truthrange.errors import InputError
from truthrange.tasks.tracking import BEARING, DOPPLER, RANGE, RANGE_RATE, X, Y


def acceleration_intensity(times_s: ArrayLike, xy_m: ArrayLike) -> float:
    """An unbiased estimate of q, in m²/s³, from exact positions (t, 2) at rising times (t,).

    The mean velocities over two steps a and b in a row differ with a variance of q (a + b) / 3.
    """
    t, xy = np.asarray(times_s, dtype=float), np.asarray(xy_m, dtype=float)
    if t.ndim != 1 or xy.shape != (len(t), 2) or len(t) < 3 or not (t[1:] > t[:-1]).all():
        raise InputError("acceleration_intensity takes 3 or more rising times, each with x and y.")
    slopes_mps = (xy.T[:, 1:] - xy.T[:, :-1]) / (t[1:] - t[:-1])
    changes_mps = slopes_mps[:, 1:] - slopes_mps[:, :-1]
    return float(1.5 * np.square(changes_mps).sum() / (t[-1] - t[1] + t[-2] - t[0]))


@njit(cache=True, error_model="numpy")
def add_information(
    path: Floats, rows: Floats, sensor: Ints, models: Floats, times_s: Floats, gained: Floats
) -> None:
    """Add HᵀR⁻¹H of each row to `gained` (t, 4, 4), at its own time among `times_s` (t,).

    `path` (3, p) is the true time, x and y. `rows` (6, n) is each row's time, in order, its
    sensor's x, y, vx and vy, and its measured columns as bits. `models` (sensors, 7) has the
    inverse variance of each column, with Doppler's in m/s, and then the height.
    """
    k = middle = 0
    x = y = vx = vy = 0.0
    for row in range(len(sensor)):
        time_s, columns, s = rows[0, row], int(rows[5, row]), sensor[row]
        if row == 0 or time_s != rows[0, row - 1]:
            while times_s[k] < time_s:
                k += 1
            while middle < 1 or (middle < path.shape[1] - 2 and path[0, middle] < time_s):
                middle += 1
            x, vx = _parabola(path, 1, middle, time_s)
            y, vy = _parabola(path, 2, middle, time_s)
        gained[k, 0, 0] += (columns >> X & 1) * models[s, X]
        gained[k, 1, 1] += (columns >> Y & 1) * models[s, Y]
        if not columns >> DOPPLER:
            continue
        dx, dy, dvx, dvy = x - rows[1, row], y - rows[2, row], vx - rows[3, row], vy - rows[4, row]
        ground_m2 = dx * dx + dy * dy + 1e-6  # right over a sensor, the gradients have no limit
        per_m = 1 / math.sqrt(ground_m2 + models[s, 6] ** 2)
        ux, uy = dx * per_m, dy * per_m
        if columns >> RANGE & 1:
            _add(gained, k, (ux, uy, 0.0, 0.0), models[s, RANGE])
        if columns >> BEARING & 1:
            _add(gained, k, (-dy / ground_m2, dx / ground_m2, 0.0, 0.0), models[s, BEARING])
        weight = (columns >> DOPPLER & 1) * models[s, DOPPLER]
        if weight := weight + (columns >> RANGE_RATE & 1) * models[s, RANGE_RATE]:
            rate = ux * dvx + uy * dvy
            _add(gained, k, ((dvx - rate * ux) * per_m, (dvy - rate * uy) * per_m, ux, uy), weight)


@njit(error_model="numpy")
def _parabola(path: Floats, axis: int, middle: int, time_s: float) -> tuple[float, float]:
    """The value and slope of the parabola through three points of the path, in Newton's form."""
    t0, t1, t2 = path[0, middle - 1], path[0, middle], path[0, middle + 1]
    slope = (path[axis, middle] - path[axis, middle - 1]) / (t1 - t0)
    bend = ((path[axis, middle + 1] - path[axis, middle]) / (t2 - t1) - slope) / (t2 - t0)
    a, b = time_s - t0, time_s - t1
    return path[axis, middle - 1] + a * (slope + b * bend), slope + (a + b) * bend


@njit(error_model="numpy")
def _add(gained: Floats, k: int, h: tuple[float, float, float, float], weight: float) -> None:
    for i in range(4):
        for j in range(4):
            gained[k, i, j] += weight * h[i] * h[j]

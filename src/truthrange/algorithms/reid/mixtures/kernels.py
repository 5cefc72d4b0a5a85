"""The steps between two matrix products, each in one pass. NumPy would need seven."""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from truthrange.arrays import Floats

NO_STRAY = -1e30
"""The logarithm of a density of 0; the kernels may assume that nothing is infinite."""

_SERIES = tuple(np.float32(1 / math.factorial(power) / 32**power) for power in range(6, -1, -1))
_NEGLIGIBLE = np.float32(-24)
_RUN = 128
"""This many totals, each 65 at most, can be multiplied without overflow."""


@njit(cache=True, fastmath=True, error_model="numpy")
def log_likelihoods(fits: NDArray[Any], log_stray: float, normalise: bool) -> Floats:
    """(models,) Σₙ log(stray + Σₖ exp fits), for `fits` (models, k, n), which it overwrites:
    with `normalise`, by each component's share of each pixel."""
    models, components, count = fits.shape
    sums = np.empty(models)
    best, total = np.empty(count, fits.dtype), np.empty(count, fits.dtype)
    for model in range(models):
        for n in range(count):
            best[n] = log_stray
            total[n] = 0
        for k in range(components):
            row = fits[model, k]
            for n in range(count):
                best[n] = row[n] if row[n] > best[n] else best[n]
        for k in range(components):
            row = fits[model, k]
            for n in range(count):
                row[n] = _exp(row[n] - best[n])
                total[n] += row[n]
        if log_stray > NO_STRAY:
            for n in range(count):
                total[n] += _exp(np.float32(log_stray) - best[n])
        for k in range(components if normalise else 0):
            row = fits[model, k]
            for n in range(count):
                row[n] /= total[n]
        summed = 0.0
        for n in range(count):
            summed += best[n]
        for start in range(0, count, _RUN):
            run, product = total[start : start + _RUN], 1.0
            for n in range(len(run)):
                product *= run[n]
            summed += math.log(product)
        sums[model] = summed
    return sums


@njit(cache=True, fastmath=True, error_model="numpy")
def maximise(moments: NDArray[Any], dimensions: int, forms: NDArray[Any]) -> None:
    """From each component's sums of features, the coefficients of its log-density plus a
    constant; both are (k, features). The floor of each variance is 1.

    With S = E[u uᵀ] for u = (t, 1): uᵀ S⁻¹ u = 1 + (t − μ)ᵀ Σ⁻¹ (t − μ), and det S = det Σ.
    """
    size = dimensions + 1
    s = np.empty((size, size))
    for k in range(len(moments)):
        count, feature = np.float64(moments[k, -1]), 0
        for i in range(size):
            for j in range(i, size):
                s[i, j] = s[j, i] = moments[k, feature] / count + (i == j < dimensions)
                feature += 1
        log_determinant = 0.0
        for p in range(size):  # Gauss-Jordan in place; S is positive definite
            pivot, s[p, p] = s[p, p], 1.0
            log_determinant += math.log(pivot)
            for j in range(size):
                s[p, j] /= pivot
            for i in range(size):
                if i != p:
                    factor, s[i, p] = s[i, p], 0.0
                    for j in range(size):
                        s[i, j] -= factor * s[p, j]
        feature = 0
        for i in range(size):
            for j in range(i, size):
                forms[k, feature] = -s[i, j] / 2 if i == j else -s[i, j]
                feature += 1
        forms[k, -1] += math.log(count) - log_determinant / 2


@njit(fastmath=True, inline="always")
def _exp(x: Any) -> Any:
    """exp(x / 32)³² by Taylor's series, within 2e-6 for x ≤ 0. Unlike libm's, it vectorises."""
    x = x if x > _NEGLIGIBLE else _NEGLIGIBLE
    a, b, c, d, e, f, g = _SERIES
    y = g + x * (f + x * (e + x * (d + x * (c + x * (b + x * a)))))
    y *= y
    y *= y
    y *= y
    y *= y
    return y * y

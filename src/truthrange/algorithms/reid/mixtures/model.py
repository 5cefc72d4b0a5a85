"""A Gaussian mixture, and the features in which its quadratic forms are linear.

With u = (t, 1), the form (t − μ)ᵀ P (t − μ) is a weighted sum of the products uᵢ uⱼ, i ≤ j. So
one matrix product sets all pixels against all components of any number of models.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from truthrange.arrays import Floats, Ints
from truthrange.errors import InputError

MAX_COLUMNS = 32


@dataclass(frozen=True)
class Mixture:
    """k Gaussians in d dimensions."""

    weights: Floats
    """(k,)"""
    means: Floats
    """(k, d)"""
    covariances: Floats
    """(k, d, d)"""


def as_template(template: ArrayLike) -> Floats:
    """(n, d), checked."""
    data = np.asarray(template, dtype=np.float64)
    if data.ndim != 2 or not data.size or data.shape[1] > MAX_COLUMNS:
        raise InputError(
            f"A template has a row for each pixel, and 1 to {MAX_COLUMNS} columns such as red, "
            f"green, blue, x and y; not the shape {data.shape}."
        )
    if not np.isfinite(data).all():
        raise InputError("A template holds NaN or infinity. Leave those pixels out.")
    return data


@cache
def pairs(dimensions: int) -> tuple[Ints, Ints]:
    """i and j of each feature. The last is the constant."""
    i, j = np.triu_indices(dimensions + 1)
    return i, j


def features(centred: Floats, dtype: DTypeLike) -> NDArray[Any]:
    """(features, n) the products uᵢ uⱼ of (n, d) points."""
    count, dimensions = centred.shape
    u = np.ones((dimensions + 1, count), dtype)
    u[:-1] = centred.T
    i, j = pairs(dimensions)
    products = u[i]
    products *= u[j]
    return products


def coefficients(means: Floats, matrices: Floats) -> Floats:
    """(…, features) of (t − μ)ᵀ P (t − μ), for means (…, d) and symmetric P (…, d, d)."""
    dimensions = means.shape[-1]
    pulled = (matrices @ means[..., None])[..., 0]
    form = np.empty((*means.shape[:-1], dimensions + 1, dimensions + 1))
    form[..., :-1, :-1], form[..., :-1, -1] = matrices, -pulled
    form[..., -1, -1] = (pulled * means).sum(axis=-1)
    i, j = pairs(dimensions)
    return np.asarray(form[..., i, j] * (2 - (i == j)))

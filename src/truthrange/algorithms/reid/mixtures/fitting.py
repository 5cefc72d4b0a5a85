"""Expectation-maximisation that depends on the template alone: there is no random start."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truthrange.algorithms.reid.mixtures.kernels import NO_STRAY, log_likelihoods, maximise
from truthrange.algorithms.reid.mixtures.model import Mixture, as_template, features, pairs
from truthrange.algorithms.reid.mixtures.templates import thinned
from truthrange.arrays import Floats
from truthrange.errors import InputError

MAX_COMPONENTS = 64

_COARSE_ROWS = 120
"""for each component, in the first rounds"""
_MAX_ROUNDS = 100
_LEAST_GAIN = 1e-3
"""in mean log-likelihood, below which the rounds end"""


def fit_mixture(template: ArrayLike, components: int = 5, floor: float = 2.0) -> Mixture:
    """The mixture of a template (n, d). `floor`² is added to each variance, for flat colours.

    Most rounds see a thinned template; the last ones see all of it.
    """
    data = as_template(template)
    if not (1 <= components <= MAX_COMPONENTS and 0 < floor < np.inf):
        raise InputError(
            f"components must be from 1 to {MAX_COMPONENTS} and floor above 0: "
            f"{components=}, {floor=}."
        )
    few = thinned(data, _COARSE_ROWS * components)
    centre = few.mean(axis=0)
    few, data = (few - centre) / floor, (data - centre) / floor
    # Single precision holds a variance of 1 beside squares of up to about 1e5.
    dtype = np.float32 if max(data.max(), -data.min()) < 300 else np.float64
    coarse = features(few, dtype)
    moments = _bisected(few / (few.std(axis=0) + 1), components).astype(dtype) @ coarse.T
    moments = _climb(_climb(moments, coarse), features(data, dtype))
    return _mixture(moments.astype(np.float64), centre, floor)


def _bisected(data: Floats, components: int) -> Floats:
    """(k, n) memberships: cut the most scattered group across its longest axis, again and again."""
    groups, cuts = [np.arange(len(data))], [_cut(data)]
    while len(groups) < components:
        widest = max(range(len(cuts)), key=lambda group: cuts[group][0])
        rows, (_, side) = groups.pop(widest), cuts.pop(widest)
        halves = [rows[side], rows[~side]] if 0 < side.sum() < len(side) else [rows, rows]
        groups += halves
        cuts += [_cut(data[half]) for half in halves if len(groups) < components]
    members = np.zeros((components, len(data)))
    for member, rows in zip(members, groups, strict=True):
        member[rows] = 1
    return members


def _cut(data: Floats) -> tuple[float, NDArray[np.bool_]]:
    centred = data - np.ones(len(data)) @ data / len(data)
    spreads, axes = np.linalg.eigh(centred.T @ centred)
    return spreads[-1], centred @ axes[:, -1] > 0


def _climb(moments: NDArray[Any], products: NDArray[Any]) -> NDArray[Any]:
    """Rounds of EM on each component's sums of features, (k, features)."""
    dimensions, count = int(np.sqrt(2 * len(products))) - 1, products.shape[1]
    forms, reached = np.empty_like(moments), -np.inf
    shares = np.empty((1, len(moments), count), products.dtype)
    for _ in range(_MAX_ROUNDS):
        maximise(moments, dimensions, forms)
        np.dot(forms, products, out=shares[0])
        before, reached = reached, log_likelihoods(shares, NO_STRAY, True)[0] / count
        moments = shares[0] @ products.T
        if abs(reached - before) < _LEAST_GAIN:
            break
    return moments


def _mixture(moments: Floats, centre: Floats, floor: float) -> Mixture:
    counts, (i, j) = moments[:, -1], pairs(len(centre))
    second = np.empty((len(counts), len(centre) + 1, len(centre) + 1))
    second[:, i, j] = second[:, j, i] = moments / counts[:, None]
    means = second[:, :-1, -1]
    covariances = second[:, :-1, :-1] - means[:, :, None] * means[:, None] + np.eye(len(centre))
    return Mixture(counts / counts.sum(), centre + floor * means, floor**2 * covariances)

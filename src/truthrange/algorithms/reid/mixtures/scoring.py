"""How badly a template fits a model. Each energy is a mean over pixels; smaller is better.

printed      min over i of (t − μᵢ)ᵀ Σᵢ (t − μᵢ), as the course page prints it
mahalanobis  min over i of (t − μᵢ)ᵀ Σᵢ⁻¹ (t − μᵢ), as it means it
likelihood   −log Σᵢ wᵢ N(t; μᵢ, Σᵢ), which charges a model for being broad
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truthrange.algorithms.reid.mixtures.kernels import NO_STRAY, log_likelihoods
from truthrange.algorithms.reid.mixtures.model import Mixture, as_template, coefficients, features
from truthrange.algorithms.reid.mixtures.templates import thinned
from truthrange.arrays import Floats
from truthrange.errors import InputError, suggest

Energy = Literal["mahalanobis", "printed", "likelihood"]

_BLOCK = 60_000
"""pixels × components at a time, which stay in the processor's cache"""
_PIXELS = 1024
_GLANCE = 32
"""pixels that choose a shortlist"""


def score_target(model: Mixture, template: ArrayLike, energy: Energy = "mahalanobis") -> float:
    """The energy of a template (n, d) under one model."""
    return float(score_targets([template], [model], energy)[0, 0])


def match_target(
    template: ArrayLike, models: Sequence[Mixture], energy: Energy = "mahalanobis"
) -> tuple[int, float]:
    """The index, from 0, of the model that fits a template (n, d) best, and its energy."""
    if not len(models):
        raise InputError("There are no models to match against.")
    (energies,) = score_targets([template], models, energy)
    return int(energies.argmin()), float(energies.min())


def score_targets(
    templates: Sequence[ArrayLike],
    models: Sequence[Mixture],
    energy: Energy = "mahalanobis",
    *,
    stray: float = 0.0,
    shortlist: int | None = None,
) -> Floats:
    """(templates, models) energies. The likelihood adds the density `stray` to every mixture's,
    so that pixels of the background, which fit no component, cannot outvote the others.

    With `shortlist`, only so many models meet all of a template: those that best fit a sample of
    it. The others keep the sample's energy, plus what the rest added to the shortlist's on average.
    """
    if energy not in get_args(Energy):
        raise InputError(f"energy: there is no '{energy}'. {suggest(energy, get_args(Energy))}")
    if shortlist is not None and shortlist < 1:
        raise InputError(f"shortlist: must be 1 or more, not {shortlist}.")
    if not len(models):
        return np.empty((len(templates), 0))
    centre, forms = _forms(models, energy)
    energies = np.empty((len(templates), len(models)))
    for row, data in zip(energies, map(as_template, templates), strict=True):
        if data.shape[1] != len(centre):
            raise InputError(f"A template has {data.shape[1]} columns; the models, {len(centre)}.")
        if shortlist is None or shortlist >= len(models):
            row[:] = _energies(data - centre, forms, energy, stray)
            continue
        row[:] = _energies(thinned(data, _GLANCE) - centre, forms, energy, stray)
        best = np.argpartition(row, shortlist)[:shortlist]
        exact = _energies(data - centre, forms[best], energy, stray)
        row += (exact - row[best]).mean()
        row[best] = exact
    return energies


def _energies(centred: Floats, forms: NDArray[Any], energy: Energy, stray: float) -> Floats:
    """(models,) of one template."""
    count, components, length = forms.shape
    step = max(_BLOCK // (components * (_GLANCE if len(centred) <= _GLANCE else _PIXELS)), 1)
    blocks = [forms[start : start + step].reshape(-1, length) for start in range(0, count, step)]
    sums = np.zeros(count)
    for part in np.array_split(centred, -(-len(centred) // _PIXELS)):
        products = features(part, forms.dtype)
        fits = ((block @ products).reshape(-1, components, len(part)) for block in blocks)
        sums -= np.concatenate([_summed(fit, energy, stray) for fit in fits])
    return sums / len(centred)


def _forms(models: Sequence[Mixture], energy: Energy) -> tuple[Floats, NDArray[Any]]:
    """A centre (d,), and about it each component's negated energy, (models, k, features)."""
    if len({model.means.shape[1] for model in models}) > 1:
        raise InputError("The models differ in their number of columns.")
    most = max(len(model.weights) for model in models)
    weights, means, covariances = map(
        np.array, zip(*(_padded(model, most) for model in models), strict=True)
    )
    centre = means.mean(axis=(0, 1))
    matrices = covariances if energy == "printed" else np.linalg.inv(covariances)
    forms = -coefficients(means - centre, matrices)
    # The constant term is what cancels near a mean; single precision keeps 1e-7 of it.
    fine = energy == "printed" or forms[..., -1].min() < -3e4
    if energy == "likelihood":
        forms /= 2
        forms[..., -1] += np.log(weights) - np.linalg.slogdet(2 * np.pi * covariances)[1] / 2
    return centre, forms.astype(np.float64 if fine else np.float32, order="C")


def _padded(model: Mixture, components: int) -> tuple[Floats, Floats, Floats]:
    """The same mixture, with components split into copies until there are enough."""
    if len(model.weights) == components:
        return model.weights, model.means, model.covariances
    index = np.arange(components) % len(model.weights)
    return (model.weights / np.bincount(index))[index], model.means[index], model.covariances[index]


def _summed(fits: NDArray[Any], energy: Energy, stray: float) -> NDArray[Any]:
    """(models,) the negated energy of all pixels, from `fits` (models, k, n)."""
    if energy == "likelihood":
        return log_likelihoods(fits, math.log(stray) if stray else NO_STRAY, False)
    return np.asarray(fits.max(axis=1).sum(axis=1))

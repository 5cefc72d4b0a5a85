"""The Gaussian-of-Gaussians descriptor, after Matsukawa, Okabe, Suzuki and Sato (2016).

The pixels of a small patch make a Gaussian; the patches of a stripe make a Gaussian of those.
Symmetric matrices are packed: a column holds one lower triangle, row by row.
"""

from functools import cache

import numpy as np

from truthrange.algorithms.reid import canvas
from truthrange.algorithms.reid.canvas import HEIGHT, WIDTH
from truthrange.algorithms.reid.logarithm import diagonal_rows, packed_logarithms
from truthrange.arrays import Ints, Singles
from truthrange.reuse import reused
from truthrange.tasks.reid import Sighting

STRIPES = 7
"""Each is a quarter of the height, and overlaps half of the next."""

PATCH_RIDGE, STRIPE_RIDGE, LEAST_VARIANCE = 1e-3, 1e-2, 0.1
"""Σ gains ridge · max(trace Σ, LEAST_VARIANCE) · I, lest flat cloth magnify the camera's noise."""

_MIRRORED_PIXEL = (0, 3, 2, 1, 4, 5, 6, 7)
"""A mirror swaps the rightward gradient with the leftward."""

_HEIGHTS = np.repeat((np.arange(HEIGHT, dtype=np.float32) + 0.5) / HEIGHT, WIDTH)
_STARTS = np.arange(0, WIDTH - 3, 2)
_ACROSS = (abs(np.arange(WIDTH)[:, None] - _STARTS - 1.5) < 2).astype(np.float32) / 16


@reused
def gog(sighting: Sighting) -> Singles:
    """(3, length) a descriptor in each of three colour spaces, equal for a mirror image."""
    rgb = canvas.colours(sighting)
    lit, even = canvas.exposed(rgb), canvas.retinex(rgb)
    central = canvas.attention(sighting, background=1)
    views = (
        (rgb, canvas.log_opponent(rgb), central),
        (even, canvas.lab(even), central),
        (lit, canvas.hue_disc(lit), canvas.attention(sighting, background=0.3)),
    )
    pixels = [(pixel_features(source, colour), weights) for source, colour, weights in views]
    return _mirror_mean(gaussians_of_gaussians(pixels)).reshape(len(views), -1)


def pixel_features(rgb: Singles, colour: Singles) -> Singles:
    """(8, HEIGHT, WIDTH) height; the gradient's length, shared between four directions; colour."""
    down, right = np.gradient(0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2])
    length = 2 * np.sqrt(down**2 + right**2)
    vertical = length * np.arctan2(abs(down), abs(right)) * (2 / np.pi)
    level = length - vertical
    directions = (
        level * (right > 0),
        vertical * (down > 0),
        level * (right < 0),
        vertical * (down < 0),
    )
    return np.stack([_HEIGHTS.reshape(HEIGHT, WIDTH), *directions, *colour])


def gaussians_of_gaussians(views: list[tuple[Singles, Singles]]) -> Singles:
    """(views, STRIPES, length) from each view's (d, HEIGHT, WIDTH) features and its weights."""
    moments = np.hstack([_stripe_moments(features, weights) for features, weights in views])
    return _flattened(moments, STRIPE_RIDGE).T.reshape(len(views), STRIPES, -1)


def _stripe_moments(features: Singles, weights: Singles) -> Singles:
    """The weighted mean of [g, 1][g, 1]ᵀ in each stripe, where g is a patch's flat Gaussian."""
    extended = np.concatenate([features, np.ones_like(features[:1])])
    moments = np.vstack([_patch_means(row * extended[: i + 1]) for i, row in enumerate(extended)])
    patches = _flattened(moments, PATCH_RIDGE)
    roots = np.sqrt(_patch_means(weights[None]))
    rooted = np.vstack([patches * roots, roots])
    # A stripe of 32 rows holds 15 rows of patches, and the next begins 8 of them lower.
    row = len(_STARTS)
    stripes = (rooted[:, 8 * s * row : (8 * s + 15) * row] for s in range(STRIPES))
    sums = np.stack([(z @ z.T).take(_lower(len(z))) for z in stripes], axis=1)
    return np.asarray(sums / sums[-1])


def _patch_means(planes: Singles) -> Singles:
    """(planes, patches) over patches of 4 × 4 pixels, 2 apart."""
    pairs = planes[:, ::2] + planes[:, 1::2]
    fours = pairs[:, :-1] + pairs[:, 1:]
    return np.asarray(fours.reshape(-1, WIDTH) @ _ACROSS, np.float32).reshape(len(planes), -1)


def _flattened(moments: Singles, ridge: float) -> Singles:
    """vec log(|Σ|^(−1/(d+1)) [[Σ + μμᵀ, μ], [μᵀ, 1]]), from that matrix, which gains the ridge."""
    diagonal = diagonal_rows(len(moments))
    means = moments[-len(diagonal) : -1]
    variance = moments[diagonal[:-1]].sum(axis=0) - (means**2).sum(axis=0)
    moments[diagonal[:-1]] += ridge * np.maximum(variance, LEAST_VARIANCE)
    logarithms = packed_logarithms(moments)
    # The matrix's determinant is |Σ|, so the scaling only removes its logarithm's trace.
    traceless = logarithms[diagonal] - logarithms[diagonal].mean(axis=0)
    logarithms *= 2**0.5
    logarithms[diagonal] = traceless
    return logarithms


def _mirror_mean(descriptors: Singles) -> Singles:
    """The mean with the mirror image's descriptor, which is this one in another order."""
    kept, twins, scales = _mirror_pairs()
    return (descriptors[..., kept] + descriptors[..., twins]) * scales


@cache
def _mirror_pairs() -> tuple[Ints, Ints, Singles]:
    """Each entry once with its twin, scaled to keep the distances between the full means."""
    order = np.array(_MIRRORED_PIXEL)
    for _ in ("patch", "stripe"):
        order = np.append(order, len(order))
        low, high = np.sort(order[np.array(np.tril_indices(len(order)))], axis=0)
        order = high * (high + 1) // 2 + low
    kept = np.flatnonzero(np.arange(len(order)) <= order)
    return kept, order[kept], np.where(kept == order[kept], 0.5, 0.5**0.5).astype(np.float32)


@cache
def _lower(size: int) -> Ints:
    return np.flatnonzero(np.tri(size))

"""Choosing σ₀ from the stops: climb a ladder of values and keep the most probable partition.

Eq. 3 cannot compare them, since its θ is tied to σ₀ and it falls without end as σ₀ does. The
evidence here is that of the same model with its constants restored and its hyperparameters free.
"""

import numpy as np
from scipy.special import gammaln

from truthrange.algorithms.destinations.kernels import COUNT, XX, XY, YY
from truthrange.algorithms.destinations.nearby import nearest, patches
from truthrange.algorithms.destinations.partition import Partition
from truthrange.arrays import Floats, Ints

_RUNG = 1.5
_MOST_RUNGS = 60
_PATCHES, _PATCH_POINTS = 8, 500
_PRIOR_VARIANCES, _CONCENTRATIONS = np.geomspace(1e-3, 1e2, 24), np.geomspace(1e-2, 1e3, 60)
_AS_GOOD_NATS = 0.015
"""For each stop."""


def choose_sigma0(xy: Floats, counts: Ints) -> float:
    """σ₀ for distinct, sorted points `xy` (n, 2) that stand for `counts` stops each.

    A large input is judged by a few whole neighbourhoods, because thinning it would turn quiet
    sites into lone stops. It is thinned only if they lie inside large sites, where they show
    either few sites or none but lone stops.
    """
    if len(xy) < 2:
        return 1.0
    if len(xy) <= _PATCHES * _PATCH_POINTS:
        return _search(xy, counts, _area(xy))[0]
    rows = patches(xy, _PATCHES, _PATCH_POINTS)
    chosen = np.unique(rows)
    area = sum(_area(xy[patch]) for patch in rows) * len(chosen) / rows.size
    sigma0, sites = _search(xy[chosen], counts[chosen], area)
    telling = 3 * _PATCHES <= sites <= 0.8 * counts[chosen].sum()
    return sigma0 if telling else choose_sigma0(xy[::4], counts[::4])


def _area(xy: Floats) -> float:
    """Of a box about the points, strays aside. Points in a line get a strip.

    In a box with no margin, one filled site would be less probable than as many lone stops.
    """
    width, length = np.sort(np.ptp(np.quantile(xy, [0.02, 0.98], axis=0), axis=0))
    return float(1.8 * length * max(width, length / 10))


def _search(xy: Floats, counts: Ints, area: float) -> tuple[float, int]:
    """σ₀ and the best number of sites. The low rungs are slow and seldom best: they come last."""
    gaps = np.hypot(*(xy - xy[nearest(xy, 2)[:, 1]]).T)
    resolution, typical = np.quantile(gaps, [0.01, 0.5])
    # The gap between a few stations is not the step of a grid.
    resolution, found = min(resolution, np.sqrt(area) / 10), []
    for lowest in (2 * typical, resolution / 2.5):
        evidence, sizes = _climb(xy, counts, lowest, area, resolution)
        sigma0 = float(lowest * _RUNG ** _best_rung(evidence))
        found.append((evidence.max(), sigma0, sizes[evidence.argmax()]))
        if evidence[0] < evidence.max() - _AS_GOOD_NATS:
            break
    return max(found)[1:]


def _climb(
    xy: Floats, counts: Ints, lowest: float, area: float, resolution: float
) -> tuple[Floats, list[int]]:
    """The evidence a stop and the number of sites on each rung, which starts from the last."""
    labels, evidence, sizes = None, [], []
    for sigma0 in lowest * _RUNG ** np.arange(_MOST_RUNGS):
        partition = Partition(xy, counts, sigma0, labels=labels)
        partition.gather()
        labels = partition.labels
        evidence.append(_log_evidence(partition, area, resolution) / counts.sum())
        sizes.append(len(partition.sites))
        best = int(np.argmax(evidence))
        if sizes[-1] == 1 or (evidence[-1] < evidence[best] - 0.1 and sizes[-1] < sizes[best] / 2):
            break
    return np.array(evidence), sizes


def _best_rung(evidence: Floats) -> float:
    """Two thirds of the way up the stretch of the ladder that is as good as its best.

    Real sites have more strays than a Gaussian, and the lower rungs make sites of them.
    """
    rungs = np.arange(0, len(evidence) - 0.95, 0.1)
    curve = np.interp(rungs, np.arange(len(evidence)), evidence)
    return float(np.quantile(rungs[curve >= curve.max() - _AS_GOOD_NATS], 2 / 3))


def _log_evidence(partition: Partition, area: float, resolution: float) -> float:
    """log p(stops, partition) + constant, at the best prior width ψ and concentration α.

    Each site gives 2πα ψ⁶ Γ(n)² / (area · det(ψ²I + nΣ)^((n + 2)/2)), and the Dirichlet process
    Γ(α)/Γ(α + N). Every stop is widened by the `resolution` of the coordinates, or else stops
    rounded to one point would be infinitely probable as a site of their own.
    """
    sites, unit = partition.sites, partition.sigma0
    n, k = sites[:, COUNT], len(sites)
    blur = n * (resolution / unit) ** 2 / 12
    xx, yy = sites[:, XX] + blur, sites[:, YY] + blur
    trace, det = xx + yy, np.maximum(xx * yy - sites[:, XY] ** 2, blur**2)
    psi2 = _PRIOR_VARIANCES[:, None]
    shapes = 3 * k * np.log(psi2[:, 0]) - np.log(psi2**2 + psi2 * trace + det) @ (n + 2) / 2
    alpha = k * _CONCENTRATIONS
    shares = k * np.log(2 * np.pi * alpha * unit**2 / area) + gammaln(alpha)
    shares -= gammaln(alpha + n.sum())
    return float(shapes.max() + shares.max() + 2 * gammaln(n).sum() - 2 * n.sum() * np.log(unit))

"""Metrics learned from which images show the same person: KISSME and XQDA.

Both model the difference of two images as Gaussian, with covariance Σ_I for one person and Σ_E
for two. The log of their likelihood ratio is then a distance with M = Σ_I⁻¹ − Σ_E⁻¹. Both
return a projection W with WWᵀ the positive part of M, so the distance is ‖(x − y)W‖².
"""

import numpy as np

from truthrange.arrays import Floats, Ints, Singles
from truthrange.errors import Skip

_NEGLIGIBLE = 1e-6
"""Of the largest eigenvalue: below this, single precision leaves only rounding."""


def xqda(features: Floats | Singles, people: Ints, ridge: float = 1e-4) -> Floats:
    """(d, k) from (n, d) and (n,): the directions where Σ_E exceeds Σ_I + ridge·I.

    Cross-view quadratic discriminant analysis, after Liao, Hu, Zhu and Li (2015).
    """
    rows = np.asarray(features, np.float64)
    if rows.shape[1] <= len(rows):
        same, different = difference_covariances(rows, people)
        return _positive_part(same + ridge * np.eye(len(same)), different)
    rows = rows - rows.mean(axis=0)
    check_learnable(people)
    gram = rows @ rows.T
    basis = orthonormaliser(gram)
    return np.asarray(rows.T @ (basis @ xqda(gram @ basis, people, ridge)))


def kissme(
    features: Floats | Singles, people: Ints, components: int = 100, ridge: float = 1e-3
) -> Floats:
    """(d, k) from (n, d) and (n,): M in the leading principal components, with ridge·I on both.

    After Köstinger, Hirzer, Wohlhart, Roth and Bischof (2012).
    """
    check_learnable(people)
    rows = features - features.mean(axis=0, dtype=np.float64)
    if rows.shape[1] <= len(rows):
        axes = np.linalg.eigh(rows.T @ rows)[1][:, -components:]
    else:
        axes = rows.T @ orthonormaliser(rows @ rows.T)[:, -components:]
    same, different = difference_covariances(rows @ axes, people)
    padding = ridge * np.eye(len(same))
    return np.asarray(axes @ _positive_part(same + padding, different + padding))


def difference_covariances(rows: Floats, people: Ints) -> tuple[Floats, Floats]:
    """Σ_I and Σ_E, without forming a pair: Σ_{i<j} (xᵢ − xⱼ)(xᵢ − xⱼ)ᵀ = n · scatter.

    In Σ_I a pair weighs 1 / (the person's images), lest the most filmed person decide alone.
    """
    check_learnable(people)
    _, person, counts = np.unique(people, return_inverse=True, return_counts=True)
    sums = np.add.reduceat(rows[np.argsort(person)], np.cumsum(counts) - counts)
    within = rows - (sums / counts[:, None])[person]
    centred, paired = rows - rows.mean(axis=0), within * np.sqrt(counts[person])[:, None]
    n = len(rows)
    same = 2 * (within.T @ within) / (n - len(counts))
    different = 2 * (n * (centred.T @ centred) - paired.T @ paired) / (n**2 - counts @ counts)
    return same, different


def check_learnable(people: Ints) -> None:
    """Skip unless there are pairs of both kinds, and people enough to span a plane."""
    counts = np.unique_counts(people).counts
    if len(counts) < 3 or counts.max() < 2:
        raise Skip(
            "it learns from three or more people, one of them seen twice; the training has "
            f"{len(people)} images of {len(counts)}"
        )


def orthonormaliser(gram: Floats | Singles) -> Floats:
    """(n, rank) B such that XᵀB is an orthonormal basis, given XXᵀ. The leading axis is last."""
    values, vectors = np.linalg.eigh(gram.astype(np.float64))
    kept = values > _NEGLIGIBLE * values[-1]
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept]))


def _positive_part(same: Floats, different: Floats) -> Floats:
    """With Σ_E v = λ Σ_I v and vᵀΣ_I v = 1, M = Σ (1 − 1/λ) vvᵀ. Keep the terms with λ > 1."""
    from scipy.linalg import eigh

    ratios, directions = eigh(different, same)
    kept = ratios > 1 + _NEGLIGIBLE
    if not kept.any():
        raise Skip("in the training, two people differ no more than two images of one person")
    return np.asarray(directions[:, kept] * np.sqrt(1 - 1 / ratios[kept]))

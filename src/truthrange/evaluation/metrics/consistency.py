"""Whether an estimator's stated uncertainty fits its errors."""

import numpy as np
from numpy.typing import ArrayLike

from truthrange.errors import InputError
from truthrange.evaluation.metrics.reasons import NotApplicable


def nees(errors: ArrayLike, covariances: ArrayLike) -> float | NotApplicable:
    """The mean of eᵀP⁻¹e over errors (n, d) and their covariances (n, d, d). It is best at d."""
    e, p = np.asarray(errors, dtype=float), np.asarray(covariances, dtype=float)
    if e.ndim != 2 or p.shape != (*e.shape, e.shape[1]):
        raise InputError(f"nees takes shapes (n, d) and (n, d, d), not {e.shape} and {p.shape}.")
    if not len(e):
        return NotApplicable("no estimate is paired with a target")
    # Gaussian elimination on all matrices at once: LAPACK's cost for each tiny one is far higher.
    rest, lower, total = list(e.T), [list(row) for row in p.transpose(1, 2, 0)], 0.0
    for k in range(len(rest)):
        pivot = lower[k][k]
        if not pivot.min() > 0:
            return NotApplicable("a covariance is not positive definite")
        total += rest[k] @ (rest[k] / pivot)
        for i in range(k + 1, len(rest)):
            factor = lower[i][k] / pivot
            rest[i] = rest[i] - factor * rest[k]
            for j in range(k + 1, i + 1):
                lower[i][j] = lower[i][j] - factor * lower[j][k]
    return NotApplicable("an error is NaN") if np.isnan(total) else float(total / len(e))

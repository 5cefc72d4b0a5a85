"""Information coverage: how much of a true partition an estimated one tells, and how much more."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from truthrange.arrays import Ints
from truthrange.errors import InputError
from truthrange.evaluation.metrics.reasons import NotApplicable


@dataclass(frozen=True)
class Coverage:
    """With truth T and estimate S, as fractions of the truth's entropy H(T)."""

    completeness: float
    """I(T;S) / H(T). Merging true clusters lowers it."""
    false_information: float
    """H(S|T) / H(T). Splitting true clusters raises it, and it can exceed 1."""

    @property
    def error(self) -> float:
        """What is missed plus what is false: the variation of information over H(T)."""
        return 1 - self.completeness + self.false_information


def information_coverage(truth: ArrayLike, estimate: ArrayLike) -> Coverage | NotApplicable:
    """Compare two labellings (n,) by integers, in which a negative label means no cluster.

    Items in no true cluster are left out. Each other item in no estimated cluster is a singleton.
    """
    actual, found = _labels(truth, "truth"), _labels(estimate, "estimate")
    if len(actual) != len(found):
        raise InputError(f"The truth has {len(actual)} labels and the estimate {len(found)}.")
    actual, found = actual[actual >= 0], found[actual >= 0]
    if not len(actual) or actual.min() == actual.max():
        return NotApplicable("the truth has fewer than two sites, so it holds no information")
    actual, assigned = _small(actual), found >= 0
    found = _small(found[assigned])
    pairs = actual[assigned] * len(actual) + found
    true, system, joint = (_crowding(labels) for labels in (actual, found, pairs))
    entropy = len(actual) * np.log(len(actual)) - true
    return Coverage(
        completeness=float(np.clip(1 - (system - joint) / entropy, 0, 1)),
        false_information=float(max((true - joint) / entropy, 0)),
    )


def _labels(labels: ArrayLike, name: str) -> Ints:
    array = np.asarray(labels)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise InputError(
            f"The {name} must be (n,) integer labels, not {array.dtype} of shape {array.shape}."
        )
    # Unsigned labels could wrap round to negative ones.
    return (_small(array) if array.dtype.kind == "u" else array).astype(np.int64, copy=False)


def _small(labels: Ints) -> Ints:
    """The same partition with labels below its length, so that a pair fits one integer."""
    return labels if labels.max(initial=0) < len(labels) else np.unique_inverse(labels)[1]


def _crowding(labels: Ints) -> float:
    """Σ c log c over the clusters' sizes c. It is n (log n − H), and singletons add nothing."""
    sizes = np.sort(np.unique_counts(labels).counts)  # in order, so that renaming changes no digit
    return float(np.sum(sizes * np.log(sizes)))

"""Labels and scores as users hold them, split into the two classes of a ROC analysis."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truthrange.arrays import Bools
from truthrange.errors import InputError, suggest
from truthrange.evaluation.metrics.reasons import NotApplicable

Values = NDArray[Any]

_TRUTH_WORDS = {"1": True, "true": True, "yes": True}
_TRUTH_WORDS |= {"0": False, "-1": False, "false": False, "no": False}


def split(
    labels: ArrayLike, scores: ArrayLike, positive: object = None
) -> tuple[Values, Values] | NotApplicable:
    """Copies of the positives' scores and of the negatives', each in the order of the rows."""
    given, values = np.asarray(labels), _numbers(scores)
    if given.ndim != 1 or given.shape != values.shape:
        raise InputError(
            "The labels and the scores must be two lists of one length; "
            f"their shapes are {given.shape} and {values.shape}."
        )
    if not len(given):
        return NotApplicable("there is nothing to score")
    marked = _marked(given, positive)
    if np.count_nonzero(marked) in (0, len(marked)):
        return NotApplicable("only one class is present")
    if values.dtype.kind == "f" and np.isnan(values.min()):
        return NotApplicable(f"{np.isnan(values).sum():,} of the scores are NaN")
    return values.compress(marked), values.compress(~marked)


def _numbers(scores: ArrayLike) -> Values:
    """Whole numbers stay whole: as floats, large ones would tie."""
    values = np.asarray(scores)
    if values.dtype.kind in "fiu":
        return values
    try:
        if values.dtype.kind in "bO":
            return values.astype(np.float64)
    except (TypeError, ValueError):
        pass
    raise InputError("The scores must be real numbers.")


def _marked(labels: Values, positive: object) -> Bools:
    if labels.dtype.kind == "b" and positive is None:
        return labels
    if labels.dtype.kind == "O":
        if any(type(x).__name__ in ("NoneType", "NAType") or x != x for x in set(labels.tolist())):
            raise InputError("A label is missing. Leave its row out.")
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f" and np.isnan(labels.min()):
        raise InputError("A label is NaN. Leave its row out.")
    first: Bools = labels == labels[0]
    other = labels[first.argmin()]
    classes = [labels[0].item(), other.item()]
    if classes[0] == classes[1]:
        return first
    if positive is not None:
        chosen: Bools = labels == positive
        if not chosen.any():
            hint = suggest(positive, map(str, np.unique(labels)))
            raise InputError(f"No label is {positive!r}. {hint}")
        return chosen
    if not (first | (labels == other)).all():
        raise InputError(
            "The labels have more than two values. Labels come first and scores second; "
            "to score one class against the rest, name it with `positive=`."
        )
    return first if _first_is_positive(*classes) else ~first


def _first_is_positive(first: Any, second: Any) -> bool:
    if not isinstance(first, str | bytes):
        return bool(first > second)
    meanings = [_TRUTH_WORDS.get(str(label).strip().lower()) for label in (first, second)]
    if set(meanings) != {True, False}:
        one, other = sorted([first, second])
        raise InputError(f"Say which of {one!r} and {other!r} should score higher: `positive=`.")
    return bool(meanings[0])

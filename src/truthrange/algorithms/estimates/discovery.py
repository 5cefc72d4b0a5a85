"""What an algorithm may return, as one score for each site."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from truthrange.algorithms.estimates.parts import as_array, as_numbers
from truthrange.arrays import Floats
from truthrange.errors import InputError

OMITTED = -np.inf
"""The score of a site that an estimate leaves out: it ties for last place."""

_FORMS = "Return a score for each site: an array, a list, or a dict or Series by site number."


def as_scores(estimate: Any, site_count: int) -> Floats:
    """(n,) scores. A dict or a Series may leave sites out; NaN stays, and is given as a reason."""
    if not (isinstance(estimate, Mapping) or type(estimate).__name__ == "Series"):
        scores = _numbers(estimate)
        if len(scores) != site_count:
            raise InputError(
                f"The estimate has {len(scores):,} scores for {site_count:,} sites. {_FORMS}"
            )
        return scores
    pairs = list(estimate.items())
    for site, _ in pairs:
        whole = isinstance(site, int | np.integer) and not isinstance(site, bool)
        if not (whole and 0 <= site < site_count):
            raise InputError(
                f"The estimate names the site {site!r:.60}, but sites are whole numbers "
                f"from 0 to {site_count - 1:,}."
            )
    sites = np.array([site for site, _ in pairs], dtype=np.int64)
    if (counts := np.bincount(sites, minlength=1)).max() > 1:
        raise InputError(f"The estimate scores site {counts.argmax()} more than once.")
    scores = np.full(site_count, OMITTED)
    scores[sites] = _numbers([score for _, score in pairs])
    return scores


def _numbers(given: Any) -> Floats:
    values = as_array(given, "scores")
    if values.ndim == 0:
        raise InputError(f"The estimate is of type {type(given).__name__}. {_FORMS}")
    if values.shape[1:] not in ((), (1,)):
        raise InputError(f"The estimate has the shape {values.shape}. {_FORMS}")
    if values.dtype.kind == "O" and any(value is None for value in values.flat):
        raise InputError("The estimate holds None, which is not a real number.")
    return as_numbers(values, "scores", OMITTED).ravel().copy()

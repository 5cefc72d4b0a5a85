"""The interval of a mean over seeds."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

UNLIMITED = (-math.inf, math.inf)


def mean_interval(
    values: ArrayLike, alpha: float = 0.05, limits: tuple[float, float] = UNLIMITED
) -> tuple[float, float]:
    """The 1 − alpha interval of the mean of `values` (seeds,), which cannot pass `limits`."""
    sample = np.asarray(values, dtype=float)
    count = len(sample)
    if count < 2 or not np.isfinite(sample).all():
        return limits
    mean = float(sample.mean())
    margin = float(stdtrit(count - 1, 1 - alpha / 2) * sample.std(ddof=1) / math.sqrt(count))
    return max(limits[0], mean - margin), min(limits[1], mean + margin)

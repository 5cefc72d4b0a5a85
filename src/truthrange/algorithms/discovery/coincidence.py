"""Sums over the events that happen at one place at nearly one time."""

import numpy as np
from scipy.linalg.blas import dtbsv

from truthrange.arrays import Floats, Ints
from truthrange.errors import InputError


class Coincidence:
    """The kernel exp(−|Δt| / scale) between events at the same `place`, applied in linear time.

    `place` and `time_s` are (e,). An event without a time coincides with nothing.
    """

    def __init__(self, place: Ints, time_s: Floats, scale_s: float) -> None:
        if not scale_s > 0:
            raise InputError(f"The time scale must be positive, not {scale_s} s.")
        timed = np.flatnonzero(np.isfinite(time_s))
        self._order = timed[np.lexsort((time_s[timed], place[timed]))]
        together = np.diff(place[self._order]) == 0
        gaps_s = np.abs(np.diff(time_s[self._order]))
        self._bands = np.zeros((2, len(timed)), order="F")
        self._bands[1, :-1] = -np.exp(-gaps_s / scale_s) * together

    def __call__(self, values: Floats) -> Floats:
        """(e,) the weighted sum of `values` (e,) around each event, its own included.

        The sums over earlier and over later events are recursions, which are bidiagonal systems.
        """
        sums = np.zeros(len(values))
        if len(self._order):
            x = values[self._order]
            earlier = dtbsv(1, self._bands, x, lower=1, diag=1)
            later = dtbsv(1, self._bands, x, lower=1, diag=1, trans=1)
            sums[self._order] = earlier + later - x
        return sums

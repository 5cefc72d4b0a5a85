"""Smooth random fields without end, from which everything irregular is drawn."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.floating[Any]]
"""float32, for speed. NumPy's stubs widen it in arithmetic, though NumPy does not."""

SIDE = 512
CELL = 24
"""Entries of the table for each unit, which is about the size of the largest eddies."""


@cache
def _table(slope: float) -> Singles:
    """(SIDE²,) a periodic field of unit variance, whose amplitudes fall as k^-slope."""
    k = CELL * np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE))
    amplitude = k * (k**2 + 0.12) ** (-(slope + 1) / 2) * np.exp(-((k / 5) ** 2))
    white = np.random.default_rng(0).standard_normal((SIDE, SIDE))
    field = np.fft.irfft2(np.fft.rfft2(white) * amplitude)
    return np.asarray(field / field.std(), dtype=np.float32).ravel()


def eddies(across: Singles, along: Singles, slope: float = 2.4) -> Singles:
    """The field at these broadcast coordinates. A lower `slope` gives finer detail."""
    columns = (across * CELL).astype(np.int32) & (SIDE - 1)
    rows = (along * CELL).astype(np.int32) & (SIDE - 1)
    return np.asarray(_table(slope).take(rows * SIDE + columns))


def edge(inside: Singles) -> Singles:
    """Opacity, from how many pixels a point lies within an outline."""
    return np.asarray(np.clip(inside + 0.5, 0, 1))

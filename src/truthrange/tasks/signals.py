"""The chunks of a tracking observation's `raw` streams."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Frame:
    """An infrared image, north up. Pixel (row, column) is at origin + gsd · (column, −row)."""

    time_s: float
    kelvin: NDArray[np.float32]
    """(h, w) apparent temperatures"""
    gsd_m: float
    """the ground sample distance"""
    origin_m: tuple[float, float]
    """x and y of the centre of the first pixel"""


@dataclass(frozen=True)
class Snapshot:
    """Baseband IQ samples, in which zero frequency is the sensor's `carrier_hz`."""

    time_s: float
    """of the middle of the snapshot"""
    samples: NDArray[np.complex128]
    """(n,)"""
    sample_rate_hz: float

import numpy as np
import pytest

from truthrange.tasks.episode import Stream
from truthrange.tasks.sequences import PATCH, Video


@pytest.fixture
def video():
    """A Video of (frames, height, width) grey or (…, 3) RGB, read-only as in a tournament."""

    def make(frames, rate_hz=25.0):
        pixels = np.clip(frames, 0, 255).astype(np.uint8)
        if pixels.ndim == 3:
            pixels = pixels[..., None].repeat(3, axis=3)
        pixels.flags.writeable = False
        chunks = Stream(lambda: (pixels[t : t + PATCH] for t in range(0, len(pixels), PATCH)))
        return Video(chunks, *pixels.shape[:3], rate_hz)

    return make

"""Masks as a segmenter gets them wrong."""

import numpy as np
from pydantic import Field
from scipy import ndimage

from truthrange.arrays import Bools, Singles
from truthrange.parameters import Parameters
from truthrange.sim.people.raster import HEIGHT, WIDTH
from truthrange.sim.people.scenery import Noise, cut

_DOWN, _ACROSS = np.ogrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
_EXTREMITY = (_DOWN**4 + _ACROSS**2).astype(np.float32)


class MaskFaults(Parameters):
    """With all at 0, a mask is exactly the visible part of its person."""

    erosion: float = Field(0.42, ge=0, le=3)
    """How much of the head, hands and feet is lost."""
    holes: float = Field(0.17, ge=0, le=3)
    """How much of the person is lost in patches."""
    background: float = Field(0.37, ge=0, le=3)
    """How much background clings to the outline."""
    shadow_probability: float = Field(0.25, ge=0, le=1)
    """That the shadow on the ground is taken for the person."""
    obstacle_probability: float = Field(0.5, ge=0, le=1)
    """That whatever hides the person is taken for them."""

    def segment(
        self, body: Singles, shadow: Bools, hidden: Bools, noise: Noise, rng: np.random.Generator
    ) -> Bools:
        """All are (HEIGHT, WIDTH). Faults push the evidence, 1 on the body, across one half."""
        near = ndimage.uniform_filter(body, 13)
        ragged = 0.25 * cut(noise.fine, rng)
        # A segmenter expects a person in the middle, so a thin one gathers more background.
        expected = np.maximum(1 - 1.6 * _EXTREMITY, 0)
        clinging = (0.25 * cut(noise.coarse, rng) + ragged + 1) * (near + 0.7 * expected)
        lost = self.holes * np.maximum(cut(noise.coarse, rng) + ragged, 0)
        lost += self.erosion * (_EXTREMITY + 0.6 * (1 - near)) * (1 + ragged)
        mask = np.where(body > 0, lost < 0.5, self.background * clinging - 0.5 * lost > 0.25)
        mask |= shadow & (body == 0) & (rng.random() < self.shadow_probability)
        mask[hidden] = (near[hidden] > 0.1) & (rng.random() < self.obstacle_probability)
        return mask

"""Canopies and buildings over any share of the ground."""

from dataclasses import dataclass

import numpy as np

from truthrange.arrays import Bools, Floats
from truthrange.sim.routes import Complexes, pairs
from truthrange.tasks.tracking import Shape

_SWAY, _WAVE = 0.3, 2.3
"""In patches: how far their edges swing, and the radians of that swing to a patch."""
_SIDE = np.linspace(0, 1, 4, endpoint=False)
_OUTLINE = np.r_[_SIDE, 1 + 1j * _SIDE, 1 + 1j - _SIDE, 1j - 1j * _SIDE]


@dataclass(frozen=True)
class Patches:
    """The ground in patches of equal area: squares, bent by two shears that keep areas."""

    corner_m: complex
    patch_m: float
    covered: Bools
    """(columns, rows)"""

    @staticmethod
    def over(
        low_m: complex, high_m: complex, patch_m: float, share: float, rng: np.random.Generator
    ) -> "Patches":
        """Patches are covered in a random order, so a larger share covers more of the same."""
        corner_m = low_m - patch_m * (1 + 1j)
        size = (high_m - low_m) / patch_m
        shape = int(size.real) + 3, int(size.imag) + 3
        turn = rng.permutation(shape[0] * shape[1]).reshape(shape)
        return Patches(corner_m, patch_m, turn < round(share * turn.size))

    def hide(self, at_m: Complexes) -> Bools:
        """(n,) whether each of the points (n,), x + iy, is under cover."""
        x, y = pairs((at_m - self.corner_m) / self.patch_m).T.astype(np.float32, order="C")
        x += _swing(y)
        y += _swing(x)
        return np.asarray(self.covered[x.astype(np.intp), y.astype(np.intp)])

    def shapes(self) -> list[Shape]:
        """The covered patches, for pictures."""
        squares = (np.argwhere(self.covered) @ [1, 1j])[:, None] + _OUTLINE
        y = squares.imag - _swing(squares.real)
        outlines_m = self.corner_m + self.patch_m * (squares.real - _swing(y) + 1j * y)
        return [Shape("canopy", pairs(outline_m)) for outline_m in outlines_m]


def _swing(across: Floats) -> Floats:
    return np.asarray(_SWAY * np.sin(_WAVE * across))

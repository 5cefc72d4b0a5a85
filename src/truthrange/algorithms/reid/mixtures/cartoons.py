"""The cartoon of a model: where each component lies, in its mean colour."""

import numpy as np
from numpy.typing import NDArray

from truthrange.algorithms.reid.mixtures.model import Mixture
from truthrange.algorithms.reid.mixtures.templates import HEIGHT
from truthrange.errors import InputError

_REACH = 2.0
"""in standard deviations, which is where an evenly filled ellipse ends"""
_PAPER = 244


def cartoon(model: Mixture, aspect: float = 0.375) -> NDArray[np.uint8]:
    """(128, 128 · aspect, 3) RGB. Where ellipses overlap, the likeliest component shows."""
    if model.means.shape[1] != 5:
        raise InputError("A cartoon needs a model of five columns: red, green, blue, x and y.")
    width = int(np.clip(round(HEIGHT * aspect), 1, 4 * HEIGHT))
    y, x = np.mgrid[:HEIGHT, :width]
    offsets = (
        np.dstack([x - (width - 1) / 2, y - (HEIGHT - 1) / 2])[:, :, None] - model.means[:, 3:]
    )
    spreads = model.covariances[:, 3:, 3:]
    squared = np.einsum("yxki,kij,yxkj->yxk", offsets, np.linalg.inv(spreads), offsets)
    density = np.log(model.weights) - (np.linalg.slogdet(spreads)[1] + squared) / 2
    inside = squared <= _REACH**2
    colours = model.means[np.where(inside, density, -np.inf).argmax(axis=2), :3]
    painted = np.where(inside.any(axis=2, keepdims=True), colours, _PAPER)
    return np.asarray(painted.round().clip(0, 255), dtype=np.uint8)

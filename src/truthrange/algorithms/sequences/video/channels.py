"""The channels that a patch is described in: grey, RGB, and RGB with a picture of its HOG."""

from typing import Literal

import numpy as np

from truthrange.arrays import Singles
from truthrange.tasks.sequences import Pixels

Channels = Literal["grey", "rgb", "rgbh"]

CELL = 8
ORIENTATIONS = 9


def grey(pixels: Pixels) -> Pixels:
    """BT.601 luma of (..., 3) RGB, in 8-bit fixed point."""
    luma = pixels[..., 0] * np.uint16(77)
    luma += pixels[..., 1] * np.uint16(150)
    luma += pixels[..., 2] * np.uint16(29)
    luma += 128
    return (luma >> 8).astype(np.uint8)


def in_channels(patches: Pixels, channels: Channels) -> Singles:
    """(n, frames, height, width, 3) RGB as (n, frames, height, width, 1, 3 or 4), from 0 to 1."""
    if channels == "grey":
        return _scaled(grey(patches))[..., None]
    colour = _scaled(patches)
    if channels == "rgb":
        return colour
    return np.concatenate([colour, hog_picture(_scaled(grey(patches)))[..., None]], -1)


def hog_picture(images: Singles) -> Singles:
    """Draw each 8×8 cell's histogram of gradients as a star of strokes along its edges.

    `images` is (..., height, width), in whole cells; so is the result, from 0 to 1.
    """
    *lead, height, width = images.shape
    down, across = np.gradient(images, axis=(-2, -1))
    bins = np.rint(np.arctan2(down, across) * (ORIENTATIONS / np.pi)).astype(int) % ORIENTATIONS
    shape = (int(np.prod(lead)), height // CELL, width // CELL)
    cells = np.arange(np.prod(shape)).reshape(shape).repeat(CELL, 1).repeat(CELL, 2)
    votes = np.bincount(
        cells.ravel() * ORIENTATIONS + bins.ravel(),
        np.hypot(down, across).ravel(),
        np.prod(shape) * ORIENTATIONS,
    ).reshape(-1, ORIENTATIONS)
    votes = votes / (votes.sum(axis=1, keepdims=True) + 0.1)  # a flat cell stays dark
    stars = (votes.astype(np.float32) @ _strokes()).reshape(*shape, CELL, CELL)
    return np.asarray(stars.transpose(0, 1, 3, 2, 4).reshape(images.shape))


def _scaled(pixels: Pixels) -> Singles:
    return np.asarray(pixels / np.float32(255), np.float32)


def _strokes() -> Singles:
    """(orientations, pixels of a cell): a line through the centre, across each gradient."""
    angles = np.arange(ORIENTATIONS)[:, None] * np.pi / ORIENTATIONS
    down, across = np.indices((CELL, CELL)).reshape(2, -1) - (CELL - 1) / 2
    distance = np.abs(across * np.cos(angles) + down * np.sin(angles))
    return np.asarray(np.maximum(1 - distance, 0), np.float32)

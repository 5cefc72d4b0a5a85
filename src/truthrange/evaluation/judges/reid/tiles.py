"""Sightings as tiles of one size, and tiles as a sheet."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

Pixels = NDArray[np.uint8]
HEIGHT, WIDTH = 96, 40
GAP = 6
WHITE = 255


def tile(pixels: Pixels | None) -> Pixels:
    """(HEIGHT, WIDTH, 3) the image on white, in its own proportions."""
    sheet = Image.new("RGB", (WIDTH, HEIGHT), "white")
    if pixels is not None and pixels.size:
        image = Image.fromarray(np.ascontiguousarray(pixels, dtype=np.uint8))
        if image.width > HEIGHT * image.height or image.height > HEIGHT * image.width:
            image = image.resize(sheet.size)  # in proportion, it would be under a pixel thick
        image = ImageOps.contain(image, sheet.size)
        sheet.paste(image, ((WIDTH - image.width) // 2, (HEIGHT - image.height) // 2))
    return np.asarray(sheet)


def sheet(tiles: NDArray[Any], headroom: int = 0) -> Pixels:
    """One image of (rows, columns, HEIGHT, WIDTH, 3) tiles, with room for text above each row."""
    edge = GAP // 2
    margins = (0, 0), (0, 0), (edge + headroom, edge), (edge, edge), (0, 0)
    spaced = np.pad(tiles, margins, constant_values=WHITE)
    return np.concatenate(np.concatenate(spaced, axis=1), axis=1).astype(np.uint8)

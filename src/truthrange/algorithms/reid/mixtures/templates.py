"""A sighting as a template: the colour and the centred position of each of the person's pixels."""

import numpy as np

from truthrange.arrays import Bools, Floats
from truthrange.tasks.reid import Sighting

HEIGHT = 128
"""Positions are pixels of an image scaled to this height, so that its size does not matter."""

_LEAST_SHARE = 0.05


def template_of(sighting: Sighting) -> Floats:
    """(n, 5) red, green, blue, x to the right and y downwards from the centre of the image."""
    height, width = sighting.pixels.shape[:2]
    rows, columns = np.nonzero(_person(sighting))
    scale = HEIGHT / height
    x, y = scale * (columns - (width - 1) / 2), scale * (rows - (height - 1) / 2)
    return np.column_stack([sighting.pixels[rows, columns], x, y])


def thinned(template: Floats, count: int) -> Floats:
    """At most `count` rows, spread evenly. The golden ratio keeps them off any one column."""
    if len(template) <= count:
        return template
    steps = np.arange(count)
    places = (steps + steps * 0.6180339887 % 1) * (len(template) / count)
    return template.take(places.astype(np.int64), axis=0)


def _person(sighting: Sighting) -> Bools:
    """The mask or, where it is missing or all but empty, an upright ellipse."""
    if sighting.mask is not None and sighting.mask.mean() >= _LEAST_SHARE:
        return sighting.mask
    height, width = sighting.pixels.shape[:2]
    y, x = np.ogrid[:height, :width]
    return np.asarray(((2 * y + 1) / height - 1) ** 2 + ((2 * x + 1) / width - 1) ** 2 / 0.4 <= 1)

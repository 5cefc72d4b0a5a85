"""Taking a shaking camera's motion out of a block of frames."""

import numpy as np

from truthrange.arrays import Ints
from truthrange.tasks.sequences import Pixels


def shake(grey: Pixels) -> Ints:
    """(frames, 2) whole pixels down and across by which the camera moved each frame's picture.

    Each of four strips votes by matching its profile of edges to the middle frame's. Three
    must agree on the direction, so that one moving thing does not drag the picture along.
    """
    frames, height, width = grey.shape
    reach = min(height, width, 96) // 16
    if reach < 3:
        return np.zeros((frames, 2), int)
    steps = np.array(sorted(range(-reach, reach + 1), key=abs))
    shifts = []
    for view in (grey.transpose(0, 2, 1), grey):
        edges = np.diff(view.reshape(frames, 4, -1, view.shape[2]).mean(2, dtype=np.float32))
        wanted = edges[frames // 2, :, reach:-reach]
        costs = [np.abs(edges[..., reach + s :][..., : wanted.shape[1]] - wanted) for s in steps]
        votes = np.sort(steps[np.sum(costs, axis=3).argmin(axis=0)], axis=1)
        shifts.append(np.clip(0, votes[:, 1], votes[:, 2]))
    return np.stack(shifts, axis=1)


def steadied(pixels: Pixels, shifts: Ints) -> Pixels:
    """(frames, height, width[, 3]) with each frame moved back by its shift."""
    reach = int(np.abs(shifts).max())
    if not reach:
        return pixels
    height, width = pixels.shape[1:3]
    margins = [(0, 0), (reach, reach), (reach, reach), (0, 0)][: pixels.ndim]
    padded = np.pad(pixels, margins, mode="edge")
    corners = enumerate(shifts + reach)
    return np.array([padded[t, y : y + height, x : x + width] for t, (y, x) in corners])

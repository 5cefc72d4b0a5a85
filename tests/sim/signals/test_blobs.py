import numpy as np
import pytest

from truthrange.errors import InputError
from truthrange.sim.signals.blobs import find_blobs, median_background


def test_spots_are_placed_on_the_ground_unless_the_edge_cuts_them():
    rng = np.random.default_rng(0)
    rows, columns = np.ogrid[:80, :120]
    ground = 100 + np.sin(columns / 9) + np.cos(rows / 7)
    frames = ground + rng.normal(0, 0.2, (9, 80, 120))
    for row, column in [(20.3, 30.6), (60.5, 31.2), (0, 90)]:
        frames[0] += 20 * np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / 4)
    background = median_background(frames)
    blobs = find_blobs(frames[0], background, 0.5, (1000, 2000))
    assert blobs.xy_m == pytest.approx(np.array([[1015.3, 1989.85], [1015.6, 1969.75]]), abs=0.05)
    assert find_blobs(frames[1], background, 0.5, (0, 0)).xy_m.shape == (0, 2)


def test_frames_of_different_sizes_are_refused():
    with pytest.raises(InputError, match="must be one"):
        find_blobs(np.zeros((9, 9)), np.zeros((9, 8)), 1, (0, 0))

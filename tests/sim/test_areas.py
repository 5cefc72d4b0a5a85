import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

from truthrange.sim.areas import Area


@given(st.integers(0, 999), st.integers(3, 12))
def test_cover_agrees_with_matplotlib_on_drifting_polygons(seed, corners):
    rng = np.random.default_rng(seed)
    outline, xy, times_s = (
        rng.normal(size=(corners, 2)),
        rng.normal(size=(3, 99, 2)),
        rng.random(99),
    )
    at_start = (xy - times_s[:, None] * [1, -2]).reshape(-1, 2)
    covered = Area("cloud", outline, (1, -2)).covers(xy, times_s)
    assert np.array_equal(covered.ravel(), Path(outline).contains_points(at_start))

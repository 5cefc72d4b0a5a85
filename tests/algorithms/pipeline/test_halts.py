import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truthrange.algorithms.pipeline.halts import find_halts
from truthrange.tasks.tracking import Tracks


def drive(speeds_mps, track=0, begin_s=0, noise_m=0.0):
    """Rows of time, id, x and y, a second apart."""
    x_m = np.cumsum(speeds_mps, dtype=float)
    noise = np.random.default_rng(track).normal(0, noise_m, (2, len(x_m)))
    return np.c_[begin_s + np.arange(len(x_m)), np.full(len(x_m), track), x_m + noise[0], noise[1]]


def windows(rows, cuts_s=()):
    rows = rows[np.argsort(rows[:, 0])]
    parts = np.split(rows, rows[:, 0].searchsorted(sorted(cuts_s)))
    return [Tracks(p[:, 0], p[:, 1].astype(int), p[:, 2], p[:, 3]) for p in parts]


def test_a_trip_has_its_beginning_its_wait_and_its_end():
    halts, traffic = find_halts(windows(drive([10] * 20 + [7, 5, 3, 1] + [0] * 30 + [10] * 20)))
    assert halts.stops.xy_m[:, 0] == pytest.approx([10, 216, 416])
    assert halts.stops.time_s == pytest.approx([0, 23, 73], abs=1)
    assert halts.stops.duration_s == pytest.approx([0, 30, 0], abs=1)
    assert halts.stops.deceleration_mps2[1] == pytest.approx(2.5, abs=0.7)
    assert np.median(traffic.speed_mps) == 10


def test_the_last_stop_is_kept_with_its_duration():
    halts, _ = find_halts(windows(drive([10] * 20 + [0] * 200), [50, 100]))
    assert halts.stops.duration_s.tolist() == [0, 200]


def test_no_tracks_have_no_halts():
    halts, traffic = find_halts(windows(np.empty((0, 4))))
    assert halts.stops.xy_m.shape == traffic.xy_m.shape == (0, 2)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.lists(st.integers(0, 500), max_size=30))
def test_the_windows_make_no_difference(seed, cuts_s):
    rng = np.random.default_rng(seed)
    speeds = [rng.choice([0, 8], 12).repeat(rng.integers(1, 30, 12)) for _ in range(6)]
    rows = np.vstack([drive(v, 7 * k, rng.integers(200), 0.7) for k, v in enumerate(speeds)])
    rows = rows[(rng.random(len(rows)) < 0.9) & (abs(rows[:, 0] - 200) > rng.integers(60))]
    (whole, moving), (cut, sample) = (find_halts(windows(rows, c), 50) for c in ((), cuts_s))
    np.testing.assert_equal(vars(cut.stops), vars(whole.stops))
    np.testing.assert_equal(cut.track, whole.track)
    np.testing.assert_equal(vars(sample), vars(moving))
    assert len(sample.xy_m) <= 50

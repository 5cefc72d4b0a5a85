import numpy as np
import pytest

from truthrange.algorithms.tracking.multi.causal import GNN, JPDA
from truthrange.algorithms.tracking.multi.offline import MultiSmoother
from truthrange.algorithms.tracking.multi.pace import fast_pace_mps
from truthrange.algorithms.tracking.multi.recording import arrange

TIMES = 2.0 * np.arange(40)


def cluttered(lab, speed_mps, seed, false_per_scan=5):
    rng = np.random.default_rng(seed)
    states = lab.route(rng, TIMES, 0.5, (0, 0, 0.8 * speed_mps, 0.6 * speed_mps))
    seen = lab.observe(rng, TIMES, states, [lab.camera(10)])
    times_s = np.repeat(TIMES, false_per_scan)
    return lab.add_rows(seen, times_s, 0, rng.uniform(0, 15_000, (len(times_s), 2))), states


@pytest.mark.parametrize("tracker", [GNN, JPDA, MultiSmoother])
def test_an_aircraft_in_clutter_is_tracked(lab, tracker):
    observation, states = cluttered(lab, 250, seed=0)
    tracks = tracker().predict(observation)
    assert len(tracks) >= 35
    assert lab.rmse(tracks, states[np.searchsorted(TIMES, tracks.time_s)]) < 15


@pytest.mark.parametrize("false_per_scan", [0, 1, 10, 100])
def test_clutter_about_a_car_is_not_taken_for_aircraft(lab, false_per_scan):
    for seed in range(5):
        recording = arrange(cluttered(lab, 15, seed, false_per_scan)[0], causal=False)
        assert fast_pace_mps(recording, causal=False) is None

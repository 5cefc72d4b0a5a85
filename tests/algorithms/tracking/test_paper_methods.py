import numpy as np
import pytest
from scipy.optimize import least_squares

from truthrange.algorithms.tracking.frame_ml import FrameML
from truthrange.algorithms.tracking.jmlf import JMLF
from truthrange.algorithms.tracking.raw_ir import RawIR
from truthrange.errors import Skip
from truthrange.tasks.episode import Episode
from truthrange.tasks.tracking import Tracks, Truth

TIMES = np.arange(300) * 0.05


def episode(lab, seed=0, noise=1.0, density=0.5, receivers=3):
    rng = np.random.default_rng(seed)
    states = lab.route(rng, TIMES, density)
    sensors = [lab.camera(noise), *lab.receivers(noise)[:receivers]]
    truth = Truth(Tracks(TIMES, np.ones(len(TIMES), int), *states[:, :2].T), TIMES)
    return Episode("tracking", lab.observe(rng, TIMES, states, sensors), truth), states


def test_raw_ir_is_the_position_sensor(lab):
    observation = episode(lab)[0].observation
    assert np.allclose(RawIR().predict(observation).xy_m, observation.scans.values[::4, :2])


def test_the_propagator_fills_the_start_the_middle_and_the_end(lab):
    e, states = episode(lab, noise=0)
    scans = e.observation.scans
    scans.values[(scans.sensor == 0) & (scans.time_s // 3 % 2 == 0)] = np.nan
    assert lab.rmse(RawIR().predict(e.observation), states) < 0.05


@pytest.mark.parametrize("understated", [1, 100])
def test_frame_ml_minimises_each_frames_cost(lab, understated):
    e, states = episode(lab)
    frame = e.observation.scans.values[400:404]
    sites = np.array([receiver.at for receiver in lab.receivers()])

    def residuals(state):
        offset = np.append(state[:2], 0) - sites
        shift = -1.7478e9 / 299_792_458 * offset[:, :2] @ state[2:] / np.linalg.norm(offset, axis=1)
        return np.append(frame[0, :2] - state[:2], (frame[1:, 2] - shift) * understated**0.5)

    best = least_squares(residuals, states[100], ftol=1e-14, xtol=1e-14).x
    assert np.allclose(FrameML(understated).predict(e.observation).xy_m[100], best[:2], atol=1e-3)


@pytest.mark.parametrize(("noise", "most_m"), [(0, 0.1), (1, 1.5)])
def test_jmlf_learns_a_straight_road_even_when_it_is_rank_deficient(lab, noise, most_m):
    jmlf = JMLF()
    jmlf.fit([episode(lab, 1, noise, density=0, receivers=3 * noise)[0]])
    e, states = episode(lab, 2, noise, density=0, receivers=3 * noise)
    assert lab.rmse(jmlf.predict(e.observation), states) < most_m


def test_jmlf_says_why_it_cannot_run(lab):
    jmlf, other = JMLF(), episode(lab, receivers=2)[0].observation
    with pytest.raises(Skip, match="must first learn"):
        jmlf.predict(other)
    jmlf.fit([episode(lab)[0]])
    with pytest.raises(Skip, match="learnt the Doppler receivers"):
        jmlf.predict(other)

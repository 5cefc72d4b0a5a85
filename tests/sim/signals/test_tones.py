import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truthrange.errors import InputError
from truthrange.sim.signals.tones import estimate_tones

N, RATE_HZ = 64, 1280.0
TIMES_S = (np.arange(N) - (N - 1) / 2) / RATE_HZ


def waves(shifts_hz, phases):
    return np.exp(1j * (2 * np.pi * np.outer(shifts_hz, TIMES_S) + np.c_[phases]))


def noisy(signal, snr_db, count=1000):
    noise = np.random.default_rng(0).standard_normal((count, 2 * N)).view(complex)
    return signal + noise * np.sqrt(10 ** (-snr_db / 10) / 2)


@pytest.mark.parametrize("snr_db", [-1, 10, 40])
def test_one_tone_meets_the_bound_of_rife_and_boorstyn(snr_db):
    shifts_hz = np.linspace(-600, 600, 1000)
    tones = estimate_tones(noisy(waves(shifts_hz, shifts_hz), snr_db), RATE_HZ)
    bound_hz = RATE_HZ / (2 * np.pi) * np.sqrt(6 / (10 ** (snr_db / 10) * N * (N**2 - 1)))
    errors_hz = tones.frequency_hz[:, 0] - shifts_hz
    assert np.isfinite(errors_hz).mean() > 0.99
    assert np.isnan(tones.frequency_hz[:, 1]).all()
    assert np.sqrt(np.nanmean(errors_hz**2)) == pytest.approx(bound_hz, rel=0.1)
    assert np.nanmean(tones.deviation_hz) == pytest.approx(bound_hz, rel=0.1)


@pytest.mark.parametrize("phase", [0, 1.5, 3])
@pytest.mark.parametrize(("gap_hz", "snr_db"), [(6, 35), (20, 15), (70, 5)])
def test_two_tones_meet_the_bound_from_the_full_fisher_matrix(gap_hz, snr_db, phase):
    shifts_hz = np.array([-33.0, gap_hz - 33])
    each = waves(shifts_hz, [0, phase])
    slopes = np.vstack([2j * np.pi * TIMES_S * each, 1j * each, each])
    fisher = 2 * 10 ** (snr_db / 10) * (slopes.conj() @ slopes.T).real
    bound_hz = np.sqrt(np.linalg.inv(fisher).diagonal()[:2])
    found_hz = estimate_tones(noisy(each.sum(axis=0), snr_db), RATE_HZ).frequency_hz
    assert (np.isfinite(found_hz).sum(axis=1) == 2).all()
    error_hz = np.sqrt(((found_hz[:, :2] - shifts_hz) ** 2).mean(axis=0))
    assert error_hz == pytest.approx(bound_hz, rel=0.1)


def test_noise_and_silence_hold_no_tone_and_a_drifting_tone_is_one():
    assert np.isnan(estimate_tones(noisy(0, 0), RATE_HZ).frequency_hz).all()
    assert np.isnan(estimate_tones(np.zeros(N), RATE_HZ).frequency_hz).all()
    braking = np.exp(2j * np.pi * (50 * TIMES_S + 15 * TIMES_S**2))
    found_hz = estimate_tones(noisy(braking, 40, 100), RATE_HZ).frequency_hz
    assert found_hz[:, 0] == pytest.approx(50, abs=0.05)
    assert np.isnan(found_hz[:, 1:]).all()


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.floats(-500, 300), st.floats(10, 150), st.floats(0, 6), st.floats(-100, 100))
def test_clean_tones_are_recovered_at_any_scale(first_hz, gap_hz, phase, exponent):
    shifts_hz = first_hz + np.array([0, gap_hz])
    signal = waves(shifts_hz, [0, phase]).sum(axis=0) * 10**exponent
    found_hz = estimate_tones(signal, RATE_HZ).frequency_hz[0]
    assert found_hz[np.isfinite(found_hz)] == pytest.approx(shifts_hz, abs=1e-2)


@pytest.mark.parametrize("samples", [np.ones(3), np.full(N, np.nan), np.ones((2, 2, N))])
def test_unusable_samples_are_refused(samples):
    with pytest.raises(InputError, match="finite numbers"):
        estimate_tones(samples, RATE_HZ)

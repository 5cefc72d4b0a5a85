import pickle
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import truthrange as tr
from truthrange.errors import InputError
from truthrange.evaluation.judges.tracking import TrackingJudge
from truthrange.sim.signals.tones import estimate_tones

TWO = "fusion/two-vehicles"
SMALL = {"level": "signal", "ir.view_m": [80, 80], "ir.at": [0, 170, 1000], "frames": 60}
SPELL = [{"start_s": 1, "duration_s": 1}]


def errors(name, settings):
    """For each sensor: the distance of each detection from the nearest exact value, per axis."""
    seen = tr.scenario(name, settings | {"level": "signal"}).generate(0).observation
    perfect = settings | {"ir.noise_m": 0, "doppler.noise_hz": 0, "occluders": []}
    exact = tr.scenario(name, perfect).generate(0).observation.scans
    for index, sensor in enumerate(seen.sensors):
        found, true = (
            np.column_stack([scans[column] for column in sensor.noise])[scans.sensor == index]
            for scans in (seen.scans, exact)
        )
        frames = np.rint(seen.scans.time_s[seen.scans.sensor == index] * 20).astype(int)
        offsets = true.reshape(599, -1, found.shape[1])[frames] - found[:, None]
        distances = np.sqrt((offsets**2).mean(axis=2)).min(axis=1)
        yield distances[np.isfinite(distances)], max(sensor.noise.values())


@pytest.mark.parametrize(("name", "cars"), [("fusion/one-vehicle", 1), (TWO, 2)])
def test_the_stated_noise_is_the_error_of_what_was_extracted(name, cars):
    for distances, stated in errors(name, {}):
        assert 0.94 * 599 * cars < len(distances) <= 599 * cars
        assert np.sqrt(np.mean(distances**2)) == pytest.approx(stated, rel=0.2)


def test_occluders_and_crossing_tones_raise_no_false_detection():
    occluders = [
        {"kind": "canopy", "centre_m": [10, 40], "size_m": [60, 80]},
        {"kind": "building", "centre_m": [-100, 130], "size_m": [30, 50]},
        {"kind": "cloud", "centre_m": [-150, -60], "size_m": [90, 50], "drift_mps": [7, 0]},
    ]
    crossing = {"route_2.start_m": [-120, 120], "vehicle_2.speed_mps": 19}
    (camera_m, _), *radios = errors(TWO, crossing | {"occluders": occluders})
    assert 700 < len(camera_m) < 950
    assert camera_m.max() < 1
    for distances, stated in radios:
        assert len(distances) > 0.9 * 2 * 599
        assert np.sqrt(np.mean(distances**2)) == pytest.approx(stated, rel=0.3)


def test_streams_reopen_pickle_and_hold_what_was_extracted():
    settings = SMALL | {"ir.outages": SPELL, "vehicle_2.silences": SPELL}
    observation = tr.scenario(TWO, settings).generate(0).observation
    frames = list(observation.raw["ir"])
    assert len(frames) == 40
    for again in (observation.raw, pickle.loads(pickle.dumps(observation.raw))):
        assert np.array_equal([f.kelvin for f in again["ir"]], [f.kelvin for f in frames])
    found_hz = estimate_tones([s.samples for s in again["west"]], 1280).frequency_hz
    assert np.isfinite(found_hz).sum(axis=1).tolist() == [2] * 20 + [1] * 20 + [2] * 20
    scans = observation.scans
    assert scans["doppler_hz"][scans.sensor == 3] == pytest.approx(found_hz[np.isfinite(found_hz)])


def test_memory_does_not_grow_with_the_number_of_frames():
    def peak(frames):
        scene = tr.scenario(TWO, SMALL | {"frames": frames, "ir.view_m": [160, 160]})
        tracemalloc.start()
        scene.generate(0)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    frame_bytes = 4 * 200**2
    assert (peak(900) - peak(300)) / 600 < frame_bytes / 50


def test_export_draws_the_signals(tmp_path):
    TrackingJudge().export(tr.scenario(TWO, SMALL).generate(0), tmp_path)
    with Image.open(tmp_path / "frames.gif") as animation:
        assert animation.n_frames == 30
    assert (tmp_path / "spectrogram.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"ir.noise_m": 2}, "set video.noise_k"),
        ({"doppler.receivers.1.false_alarms": 2}, "receivers.1.false_alarms has no effect"),
        ({"level": "measurement", "iq.snr_db": 3}, "does not use iq"),
        ({"ir.view_m": [9000, 9000]}, "pixels, and the limit"),
        ({"iq.samples": 128}, "overlap"),
        ({"vehicle.speed_mps": 200}, "alias"),
    ],
)
def test_settings_that_the_signals_cannot_honour_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        tr.scenario(TWO, {"level": "signal"} | settings)

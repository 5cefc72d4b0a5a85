from pathlib import Path

import numpy as np
import pytest

import truthrange as tr
from truthrange.evaluation.export import export_episode

SCENES = Path(__file__).parents[2] / "examples" / "scenes"


def scene(use, **settings):
    return tr.scenario(f"{SCENES}/{use}", settings)


def scores(episode, algorithm):
    return tr.score(episode, tr.algorithm(algorithm).predict(episode.observation))


@pytest.mark.parametrize("name", ["convoy.py", "aircraft.py", "new_sensor.py"])
def test_a_scene_takes_at_most_sixty_lines(name):
    assert len((SCENES / name).read_text().splitlines()) <= 60


def test_the_convoy_keeps_its_line_and_only_its_radios_are_heard_under_the_trees():
    episode = scene("convoy.py:Convoy").generate(0)
    hidden = [event.actor for event in episode.events if event.kind == "hidden"]
    assert hidden == ["lorry", "lorry 2", "lorry 3", "lorry 4"]
    tracks = episode.truth.tracks
    times_s = tracks.time_s[::4][episode.truth.hidden.reshape(-1, 4).all(axis=1)]
    assert len(times_s) > 10
    gaps_m = -np.diff(tracks.x_m[np.isin(tracks.time_s, times_s)].reshape(-1, 4))
    assert 14 < gaps_m.min() < gaps_m.max() < 32

    def tones(episode):
        scans = episode.observation.scans
        return np.isfinite(scans["doppler_hz"][np.isin(scans.time_s, times_s)]).sum()

    assert tones(episode) == 4 * 3 * len(times_s)
    assert tones(scene("convoy.py:Convoy", radio_silence=True).generate(0)) == 0


def test_the_ekf_sees_through_the_aircrafts_own_motion_also_after_an_export(tmp_path):
    episode = scene("aircraft.py:Aircraft").generate(0)
    scans = episode.observation.scans
    assert np.linalg.norm(scans.sensor_xy_m, axis=1) == pytest.approx(1200)
    assert np.ptp(scans.sensor_xy_m[:, 0]) == pytest.approx(2400, abs=1)
    assert np.nanmax(np.abs(scans["doppler_hz"])) > 16.7 * 5.83  # more than the car alone can give
    found = scores(episode, "ekf")
    assert found["rmse_m"] < 5
    assert 1.5 < found["nees"] < 3

    export_episode(f"{SCENES}/aircraft.py:Aircraft", {}, 0, tmp_path)
    again = scores(tr.scenario("recorded/tracking", {"path": tmp_path}).generate(0), "ekf")
    assert (again["rmse_m"], again["nees"]) == pytest.approx((found["rmse_m"], found["nees"]))


def test_microphones_keep_the_car_that_the_camera_loses_in_a_swept_study(tmp_path):
    study = {
        "scenarios": [
            {"use": f"{SCENES}/new_sensor.py:Underpass", "sweep": {"microphones": [0, 3]}}
        ],
        "algorithms": ["ekf"],
        "seeds": 2,
    }
    table = tr.run(study, out=tmp_path, jobs=1).table
    rmse_m = table[table.metric == "rmse_m"].groupby("microphones").value.mean()
    assert rmse_m[3] < 3 < 30 < rmse_m[0]

import numpy as np
import pytest

import truthrange as tr
from truthrange.errors import InputError


def episode_of(settings):
    return tr.scenario("fusion/two-vehicles", settings).generate(0)


def test_the_cars_drive_south_and_south_east_with_the_noise_of_test_1():
    episode = episode_of({})
    xy_m = episode.truth.tracks.xy_m.reshape(599, 2, 2)
    east_m, north_m = (xy_m[-1] - xy_m[0]).T
    assert np.degrees(np.arctan2(north_m, east_m)) == pytest.approx([-90, -45], abs=1)
    assert episode.observation.sensors[1].noise["doppler_hz"] ** 2 == pytest.approx(5.83)


def test_the_order_of_rows_does_not_name_the_vehicle():
    scans = episode_of({}).observation.scans
    pairs = np.fmax(scans["x_m"], scans["doppler_hz"]).reshape(599 * 4, 2)
    assert (pairs[:, 0] <= pairs[:, 1]).all()


def test_the_view_of_test_3_hides_the_frames_that_the_paper_lists():
    hidden = episode_of({"ir.view_m": [400, 287]}).truth.hidden.reshape(599, 2)
    assert [*hidden[:300].sum(axis=0), *hidden[300:].sum(axis=0)] == pytest.approx(
        [75, 155, 78, 0], abs=2
    )


def test_a_second_carrier_is_refused():
    with pytest.raises(InputError, match="one carrier"):
        episode_of({"vehicle_2.carrier_hz": 1e9})

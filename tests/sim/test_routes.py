import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from truthrange.errors import InputError
from truthrange.sim import routes


def test_a_right_angle_becomes_a_quarter_circle():
    route = routes.through([(0, 0), (100, 0), (100, 100)], corner_radius_m=20)
    assert route.length_m == pytest.approx(160 + 10 * math.pi)
    angles = np.linspace(0, math.pi / 2, 9)
    xy, tangents = route.at(80 + 20 * angles)
    assert xy == pytest.approx(np.c_[80 + 20 * np.sin(angles), 20 - 20 * np.cos(angles)])
    assert tangents == pytest.approx(np.c_[np.cos(angles), np.sin(angles)])


def test_a_reversal_reaches_its_waypoint():
    route = routes.through([(0, 0), (100, 0), (100, 0), (0, 0)])
    assert route.length_m == pytest.approx(200)
    assert route.at(np.array([100.0]))[0] == pytest.approx(np.array([[100, 0]]), abs=1e-6)


def test_a_bent_route_is_a_sine_wave():
    route = routes.bent((5, 0), 0, 1000, bend_m=15, wavelength_m=400)
    x, y = route.at(np.linspace(0, 1000, 777))[0].T
    assert y == pytest.approx(15 * np.sin(2 * np.pi * (x - 5) / 400), abs=0.025)


@given(st.integers(0, 99), st.floats(1, 2000), st.floats(0, math.pi), st.floats(0, 1000))
def test_a_random_route_is_long_enough_and_grows_at_its_end(seed, length_m, turn_rad, radius_m):
    short, long = (
        routes.wandering((0, 0), 1, metres, np.random.default_rng(seed), 80, turn_rad, radius_m)
        for metres in (length_m, 2 * length_m)
    )
    assert short.length_m >= length_m
    along_m = np.linspace(0, length_m, 20)
    assert short.at(along_m)[0] == pytest.approx(long.at(along_m)[0])


def test_the_outline_follows_the_arcs():
    route = routes.through([(0, 0), (100, 0), (100, 100)], corner_radius_m=50)
    drawn_m = np.hypot(*np.diff(route.outline_m(), axis=0).T).sum()
    assert drawn_m == pytest.approx(100 + 25 * math.pi, rel=1e-3)


@pytest.mark.parametrize("points", [[], [(1, 1)], [(1, 1), (1, 1)], [(0, 0), (1, math.nan)]])
def test_points_that_make_no_route_are_refused(points):
    with pytest.raises(InputError, match="waypoints_m"):
        routes.through(points)

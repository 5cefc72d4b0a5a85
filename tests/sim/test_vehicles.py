import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from truthrange.errors import InputError
from truthrange.randomness import Streams
from truthrange.sim import routes
from truthrange.sim.engine import Simulation
from truthrange.sim.trips import Mark
from truthrange.sim.vehicles import Vehicle

OUT, BACK = routes.through([(0, 0), (300, 0)]), routes.through([(300, 0), (0, 0)])


def driven(behaviour):
    simulation = Simulation(Streams(0))
    car = Vehicle(simulation, "car", acceleration_mps2=2, cornering_mps2=3)
    simulation.process(behaviour(car))
    simulation.run()
    return car, [(round(event.time_s, 6), event.kind) for event in simulation.events]


def test_a_stop_and_a_new_speed_follow_the_kinematics():
    marks = [Mark(200, speed_mps=6), Mark(100, stop_s=4), Mark(999, stop_s=1)]
    car, log = driven(lambda car: car.drive(OUT, 10, marks, rolling=True))
    # 75 m at 10 m/s and 5 s to brake; then 5 s, 59 m and 2 s; then 91 m at 6 m/s and 3 s.
    arrival_s = round(29.4 + 91 / 6 + 3, 6)
    assert [time_s for time_s, _ in log] == [0, 12.5, 16.5, 29.4, arrival_s]
    assert [kind for _, kind in log] == ["depart", "stop", "go", "speed", "arrive"]
    xy, velocity = car.at(np.array([0, 10, 14, 18.5, 30.4, 99]))
    assert xy[:, 0] == pytest.approx([0, 93.75, 100, 104, 206, 300])
    assert velocity[:, 0] == pytest.approx([10, 5, 0, 4, 6, 0])


def test_a_corner_is_taken_at_the_speed_that_grip_allows():
    corner = routes.through([(0, 0), (200, 0), (200, 200)], corner_radius_m=12)
    car, _ = driven(lambda car: car.drive(corner, 15, rolling=True))
    speeds = np.hypot(*car.at(np.arange(0, 22, 0.1))[1].T)
    assert (speeds.min(), speeds.max()) == pytest.approx((np.sqrt(3 * 12), 15))


places = st.tuples(st.integers(-4, 4), st.integers(-4, 4))
marks = st.builds(
    Mark, st.floats(0, 300), st.none() | st.floats(0, 3), st.none() | st.floats(2, 30)
)


@given(
    st.lists(places, min_size=2, max_size=6).filter(lambda points: len(set(points)) > 1),
    st.sampled_from([0, 3, 15, 500]),
    st.lists(marks, max_size=4),
    st.booleans(),
)
def test_motion_is_smooth_and_velocity_is_its_derivative(points, radius_m, marks, rolling):
    route = routes.through(20 * np.array(points), radius_m)
    car, log = driven(lambda car: car.drive(route, 13, marks, rolling))
    times_s, step_s = np.linspace(0, log[-1][0] + 1, 20_000, retstep=True)
    xy, velocity = car.at(times_s)
    most_mps2 = np.hypot(2, 3)
    assert np.hypot(*np.diff(velocity, axis=0).T).max() <= most_mps2 * step_s * 1.001
    slip_mps = np.diff(xy, axis=0) / step_s - (velocity[1:] + velocity[:-1]) / 2
    assert np.abs(slip_mps).max() <= most_mps2 * step_s / 2
    assert xy[[0, -1]] == pytest.approx(20 * np.array([points[0], points[-1]]), abs=1e-6)


def test_a_behaviour_is_a_plain_generator():
    def errand(car):
        yield car.simulation.timeout(5)
        yield from car.drive(OUT, 10)
        yield car.simulation.timeout(10)
        yield from car.drive(BACK, 10)

    car, log = driven(errand)
    assert log == [(5, "depart"), (40, "arrive"), (50, "depart"), (85, "arrive")]
    x_m = car.at(np.array([4, 5, 45, 55, 90.0]))[0][:, 0]
    assert x_m == pytest.approx([np.nan, 0, 300, 275, 0], nan_ok=True)


@pytest.mark.parametrize(
    ("wait_s", "second", "cause"),
    [
        (50, (OUT, 10), r"is at \(300, 0\)"),
        (1, (BACK, 10), "before the last one has ended"),
        (50, (BACK, 10, (), True), "rolling start"),
        (50, (BACK, 0), "above zero"),
        (50, (BACK, 10, [Mark(-1, stop_s=1)]), "negative"),
    ],
)
def test_an_impossible_drive_is_refused(wait_s, second, cause):
    def script(car):
        car.simulation.process(car.drive(OUT, 10))
        yield car.simulation.timeout(wait_s)
        yield from car.drive(*second)

    with pytest.raises(InputError, match=f"car at {wait_s} s: .*{cause}"):
        driven(script)

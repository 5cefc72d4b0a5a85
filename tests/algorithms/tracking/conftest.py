"""A generator of routes and measurements that shares no code with the simulator or the filters."""

from types import SimpleNamespace

import numpy as np
import pytest

from truthrange.tasks.tracking import MEASURED, Observation, Scans, Sensor


def white_acceleration(rng, times, density, start=(0, 200, 1, -13)):
    """States (t, 4) drawn exactly from the white-acceleration model."""
    dt = np.diff(times)[:, None]
    a, b = rng.normal(size=(2, len(dt), 2)) * np.sqrt(density * dt)
    velocity = np.cumsum(np.vstack([start[2:], a]), axis=0)
    steps = dt * (velocity[:-1] + a / 2 + b / np.sqrt(12))
    return np.hstack([np.cumsum(np.vstack([start[:2], steps]), axis=0), velocity])


def observe(rng, times, states, sensors, paths=None):
    """Every sensor at every time. `paths` gives a moving sensor's states (t, 4) by name."""
    values = np.full((len(times), len(sensors), 6), np.nan)
    sites = np.full((len(times), len(sensors), 2), np.nan)
    for s, sensor in enumerate(sensors):
        x, y, z = sensor.at or (np.nan, np.nan, 0)
        own = (paths or {}).get(sensor.name, np.array([[x, y, 0, 0]]))
        dx, dy, dvx, dvy = (states - own).T
        distance = np.sqrt(dx**2 + dy**2 + z**2)
        rate = (dx * dvx + dy * dvy) / distance
        shift = -rate * (sensor.carrier_hz or 0) / 299_792_458
        exact = [states[:, 0], states[:, 1], shift, distance, np.arctan2(dy, dx), rate]
        for name, deviation in sensor.noise.items():
            column = MEASURED.index(name)
            values[:, s, column] = exact[column] + deviation * rng.normal(size=len(times))
        sites[:, s] = own[:, :2]
    values[..., 4] = (values[..., 4] + np.pi) % (2 * np.pi) - np.pi
    index = np.tile(np.arange(len(sensors)), len(times))
    rows = np.repeat(times, len(sensors)), index, values.reshape(-1, 6), sites.reshape(-1, 2)
    return Observation(Scans(*rows), tuple(sensors), times)


def add_rows(observation, time_s, sensor, xy_m):
    """The observation with more position rows, in time order."""
    s = observation.scans
    values = np.hstack([xy_m, np.full((len(time_s), 4), np.nan)])
    more = time_s, np.full(len(time_s), sensor), values, np.full_like(xy_m, np.nan)
    rows = map(
        np.concatenate, zip(more, (s.time_s, s.sensor, s.values, s.sensor_xy_m), strict=True)
    )
    order = np.argsort(np.concatenate([time_s, s.time_s]), kind="stable")
    return Observation(Scans(*(r[order] for r in rows)), observation.sensors, observation.times_s)


def rmse(tracks, states, rows=slice(None)):
    return np.sqrt(((tracks.xy_m - states[:, :2])[rows] ** 2).sum(axis=1).mean())


def nees(tracks, states):
    error = tracks.xy_m - states[:, :2]
    return np.einsum("ki,kij,kj->k", error, np.linalg.inv(tracks.covariance), error).mean()


@pytest.fixture(scope="session")
def lab():
    sites = {"north": (150, 600, 0), "overhead": (0, 0, 1000), "west": (-600, 0, 0)}
    return SimpleNamespace(
        route=white_acceleration,
        observe=observe,
        add_rows=add_rows,
        rmse=rmse,
        nees=nees,
        camera=lambda noise_m=1.0: Sensor("camera", {"x_m": noise_m, "y_m": noise_m}),
        receivers=lambda noise_hz=1.0: [
            Sensor(name, {"doppler_hz": noise_hz}, at, 1.7478e9) for name, at in sites.items()
        ],
    )

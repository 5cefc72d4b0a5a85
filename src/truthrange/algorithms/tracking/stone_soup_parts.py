"""Our scans as Stone Soup's detections, and a ready tracker made of its parts."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from stonesoup.base import Property
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.deleter import Deleter
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.initiator.simple import MultiMeasurementInitiator, SimpleMeasurementInitiator
from stonesoup.measures import Mahalanobis
from stonesoup.models.base import ReversibleModel
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.measurement.nonlinear import NonLinearGaussianMeasurement
from stonesoup.models.transition import linear
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.tracker.simple import MultiTargetTracker
from stonesoup.types.angle import Bearing
from stonesoup.types.array import StateVector, StateVectors
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState
from stonesoup.updater.kalman import ExtendedKalmanUpdater

from truthrange.algorithms.tracking.measurements import Measurements, pack
from truthrange.algorithms.tracking.start import innovations
from truthrange.arrays import Floats, Ints
from truthrange.errors import Skip
from truthrange.tasks.tracking import BEARING, RANGE, Observation, X, Y

Detector = list[tuple[datetime, set[Any]]]


class Sensed(NonLinearGaussianMeasurement):
    """Any mix of our measured columns, in their order. `mapping` finds x, y, vx, vy."""

    row: Measurements = Property(doc="One row of the scan, for its sensor and where that was")
    columns: Ints = Property(doc="The measured columns")

    @property
    def ndim_meas(self) -> int:
        return len(self.columns)

    def function(self, state: Any, noise: Any = False, **kwargs: Any) -> Any:
        values = self._linearised(state)[0]
        if noise is not None and noise is not False:
            values += self.rvs(values.shape[1], **kwargs) if noise is True else noise
        return _typed(values, self.columns)

    def jacobian(self, state: Any, **kwargs: Any) -> Floats:
        jacobian = np.zeros((self.ndim_meas, self.ndim_state))
        jacobian[:, list(self.mapping)] = self._linearised(state)[1]
        return jacobian

    def _linearised(self, state: Any) -> tuple[Floats, Floats]:
        """h (columns, states) and its gradient (columns × states, 4)."""
        states = np.asarray(state.state_vector, float)[list(self.mapping)].T
        columns = np.repeat(self.columns, len(states))
        tiled = np.tile(states, (self.ndim_meas, 1))
        nu, h = innovations(self.row, np.zeros_like(columns), columns, tiled)
        return (self.row.values[0, columns] - nu).reshape(self.ndim_meas, -1), h


class Placing(Sensed, ReversibleModel):
    """Columns that fix a position, so that an initiator can start a track from them."""

    def inverse_function(self, detection: Any, **kwargs: Any) -> Any:
        values = np.full((1, 6), np.nan)
        values[0, self.columns] = np.asarray(detection.state_vector, float).ravel()
        state = np.zeros(self.ndim_state)
        state[list(self.mapping[:2])] = self.row._replace(values=values).fixes()[1][0]
        return StateVector(state)


def _typed(values: Floats, columns: Ints) -> Any:
    """Values (columns, n) as Stone Soup's vectors, whose bearings wrap at ±π."""
    typed = values.astype(object) if BEARING in columns else values
    for i in np.flatnonzero(columns == BEARING):
        typed[i] = [Bearing(angle) for angle in values[i]]
    return (StateVector if values.shape[1] == 1 else StateVectors)(typed)


def _model(row: Measurements, columns: Ints, size: int, axes: list[int]) -> Any:
    noise, measured = np.diag(row.variance[row.sensor[0], columns]), set(columns.tolist())
    if measured == {X, Y}:
        return LinearGaussian(size, axes[:2], noise)
    kind = Placing if measured >= {X, Y} or measured >= {RANGE, BEARING} else Sensed
    return kind(ndim_state=size, mapping=axes, noise_covar=noise, row=row, columns=columns)


def detections(
    observation: Observation,
    sensors: Sequence[str],
    stamp: Callable[[float], datetime],
    size: int,
    axes: list[int],
) -> Detector:
    """The scans of `sensors`, empty ones too, for states of `size` with x, y, vx, vy at `axes`."""
    m, names = pack(observation, causal=True), [sensor.name for sensor in observation.sensors]
    keys = zip(observation.scans.time_s.tolist(), observation.scans.sensor.tolist(), strict=True)
    scans: dict[tuple[float, int], set[Any]] = {
        key: set() for key in sorted(set(keys)) if names[key[1]] in sensors
    }
    models: dict[tuple[Any, ...], Any] = {}
    for row, key in enumerate(zip(m.time_s.tolist(), m.sensor.tolist(), strict=True)):
        if key in scans:
            columns = np.flatnonzero(~np.isnan(m.values[row]))
            # Stone Soup caches a predicted measurement by its model, so equal models are shared.
            if (kind := (key[1], columns.tobytes(), m.site[row].tobytes())) not in models:
                models[kind] = _model(m.take(slice(row, row + 1)), columns, size, axes)
            vector, source = _typed(m.values[row, columns, None], columns), names[key[1]]
            scans[key].add(Detection(vector, stamp(key[0]), models[kind], {"sensor": source}))
    return [(stamp(time_s), found) for (time_s, _), found in scans.items()]


def _places(detection: Any) -> bool:
    return isinstance(detection.measurement_model, LinearGaussian | Placing)


class _FromPosition(SimpleMeasurementInitiator):
    """Keeps the prior on the velocity, which its parent would take a single rate to settle."""

    def initiate(self, detections: Any, timestamp: datetime, **kwargs: Any) -> Any:
        tracks = super().initiate(detections, timestamp, **kwargs)
        for track in tracks:
            covariance = np.array(self.prior_state.covar)
            covariance[::2, ::2] = track.covar[::2, ::2]
            track.state.covar = covariance
        return tracks


class _Unplaced(Deleter):
    """Ends a track that has had no position fix for a time: a bearing keeps no track alive."""

    limit: timedelta = Property(doc="That time")

    def check_for_deletion(self, track: Any, **kwargs: Any) -> bool:
        for state in reversed(track.states):
            if track.timestamp - state.timestamp > self.limit:
                break
            if hasattr(state, "hypothesis") and _places(state.hypothesis.measurement):
                return False
        return True


def nearest_neighbour(
    detector: Detector,
    density_m2ps3: float,
    gate: float,
    confirm: int,
    coast_s: float | None,
    speed_mps: float,
) -> Any:
    """Stone Soup's global nearest neighbour tracker, on extended Kalman filters."""
    fixed_s: dict[str, set[float]] = {}
    for now, found in detector:
        for detection in filter(_places, found):
            since_s = (now - detector[0][0]).total_seconds()
            fixed_s.setdefault(detection.metadata["sensor"], set()).add(since_s)
    steps_s = [np.median(np.diff(sorted(times))) for times in fixed_s.values() if len(times) > 1]
    if not steps_s:
        raise Skip("the ready tracker starts tracks from x and y, or from range and bearing")
    limit = timedelta(seconds=coast_s or max(5.5 * min(steps_s), 1.5 * max(steps_s)))
    axis = linear.ConstantVelocity(density_m2ps3)
    predictor = KalmanPredictor(linear.CombinedLinearGaussianTransitionModel([axis, axis]))
    updater = ExtendedKalmanUpdater(None)
    associator = GNNWith2DAssignment(DistanceHypothesiser(predictor, updater, Mahalanobis(), gate))
    prior = GaussianState(np.zeros(4), np.diag([0.0, speed_mps**2] * 2))
    initiator = MultiMeasurementInitiator(
        prior,
        initiator=_FromPosition(prior),
        deleter=_Unplaced(min(limit, timedelta(seconds=2.5 * max(steps_s)))),
        data_associator=associator,
        updater=updater,
        min_points=confirm,
        skip_non_reversible=True,
    )
    return MultiTargetTracker(initiator, _Unplaced(limit), detector, associator, updater)

"""What the pictures keep of a trial: a close-up of the busiest corner, and its curves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from truthrange.arrays import Floats, Ints
from truthrange.evaluation.judges.base import Sketch
from truthrange.evaluation.judges.roc_picture import sketch_roc
from truthrange.evaluation.metrics.coverage import Coverage, information_coverage
from truthrange.tasks.destinations import NO_SITE, Destinations, DestinationsEpisode

HALF_WINDOW_M = 150.0
MOST_STOPS = 1500
MOST_ELLIPSES = 300
_CELL_M = 10.0


def sketch_scene(episode: DestinationsEpisode) -> Sketch:
    """The close-up without an estimate."""
    return _close_up(episode, None)


def sketch_trial(episode: DestinationsEpisode, estimate: Destinations) -> Sketch:
    """The close-up and, with a truth, the coverage and the ROC."""
    sketch = _close_up(episode, estimate)
    if episode.truth is not None:
        sketch |= sketch_roc(episode.truth.site != NO_SITE, estimate.probability)
        coverage = information_coverage(episode.truth.site, estimate.site)
        if isinstance(coverage, Coverage):
            sketch["coverage"] = np.array([coverage.false_information, coverage.completeness])
    return sketch


def _close_up(
    episode: DestinationsEpisode, estimate: Destinations | None
) -> dict[str, NDArray[Any]]:
    """Positions are measured from "centre_m"."""
    centre_m = _busiest_corner(episode.observation.stops.xy_m)
    xy_m = episode.observation.stops.xy_m - centre_m
    shown = np.flatnonzero((np.abs(xy_m) <= HALF_WINDOW_M).all(axis=1))[:MOST_STOPS]
    sketch: dict[str, NDArray[Any]] = {"centre_m": centre_m, "xy_m": xy_m[shown].astype(np.float32)}
    if episode.truth is not None:
        sketch["transient"] = episode.truth.site[shown] == NO_SITE
        sketch["true_ellipses"] = _ellipses(xy_m, episode.truth.site, shown)
    if estimate is not None:
        sketch["found_ellipses"] = _ellipses(xy_m, estimate.site, shown)
    return sketch


def _busiest_corner(xy_m: Floats) -> Floats:
    """(2,) the stop around which most ground is stopped on, so that one car park cannot win."""
    cells = np.unique(np.round(xy_m[:30_000] / _CELL_M) @ np.array([1, 1j])) * _CELL_M
    candidates = xy_m[:200]
    covered = [
        np.count_nonzero(np.maximum(abs(cells.real - x), abs(cells.imag - y)) < HALF_WINDOW_M)
        for x, y in candidates
    ]
    return np.array(candidates[np.argmax(covered)])


def _ellipses(xy_m: Floats, site: Ints, shown: Ints) -> Floats:
    """(k, 5) x, y, width, height and degrees of the 2σ ellipse of each site among `shown`."""
    labels = np.setdiff1d(site[shown], [NO_SITE])[:MOST_ELLIPSES]
    members = np.flatnonzero(np.isin(site, labels))
    index, (x, y) = labels.searchsorted(site[members]), xy_m[members].T
    mx, my, xx, xy, yy = (
        np.bincount(index, term) / np.bincount(index) for term in (x, y, x * x, x * y, y * y)
    )
    covariance = np.stack([xx - mx * mx, xy - mx * my, xy - mx * my, yy - my * my], axis=1)
    variances, axes = np.linalg.eigh(covariance.reshape(-1, 2, 2))
    degrees = np.degrees(np.arctan2(axes[:, 1, 0], axes[:, 0, 0]))
    return np.column_stack([mx, my, 4 * np.sqrt(np.maximum(variances, 0)), degrees])

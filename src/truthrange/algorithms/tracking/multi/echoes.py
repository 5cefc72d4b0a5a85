"""Finds tracks that only repeat a neighbour: a wake, or the other end of a long target."""

import numpy as np
from numpy.typing import NDArray

from truthrange.algorithms.tracking.multi.gaussians import XX, YY, candidates
from truthrange.algorithms.tracking.multi.paths import Fitter
from truthrange.tasks.tracking import Floats, Ints

_REACH_DEVIATIONS = 7.0
_LEAST_SCANS = 8
_EXTENT_DEVIATIONS = 5.0


def without_echoes(fitter: Fitter, tracks: list[Ints], traces: list[Floats]) -> list[Ints]:
    """The tracks, with each echo folded into the longer track. A trace is time, x and y, (k, 3)."""
    if not tracks:
        return tracks
    low, high = (np.array([edge(trace, axis=0) for trace in traces]) for edge in (np.min, np.max))
    r, tracks = fitter.r, list(tracks)
    settled = np.zeros(len(tracks), dtype=bool)
    for k in np.argsort([-len(fitter.fixes(rows)) for rows in tracks], kind="stable"):
        reach_m = _REACH_DEVIATIONS * np.sqrt(r.variance_m2[fitter.fixes(tracks[k])].mean())
        margin = np.array([0, reach_m, reach_m])
        around = ((low - margin <= high[k]) & (low[k] <= high + margin)).all(axis=1)
        for host in np.flatnonzero(around & settled):
            if _beside(traces[k], traces[host], reach_m) and _one(fitter, tracks[k], tracks[host]):
                scans, (first, last) = fitter.scan[tracks[k]], fitter.scan[tracks[host][[0, -1]]]
                tracks[host] = np.union1d(tracks[host], tracks[k][(scans < first) | (scans > last)])
                break
        else:
            settled[k] = True
    return [rows for rows, keep in zip(tracks, settled, strict=True) if keep]


def _beside(trace: Floats, host: Floats, reach_m: float) -> bool:
    """Whether `trace` lies within reach of `host` for most of the time that both exist."""
    x_m, y_m = (np.interp(trace[:, 0], host[:, 0], host[:, k], np.nan, np.nan) for k in (1, 2))
    apart_m = np.hypot(trace[:, 1] - x_m, trace[:, 2] - y_m)
    return bool(np.count_nonzero(apart_m < reach_m) > 0.7 * np.count_nonzero(apart_m >= 0))


def _one(fitter: Fitter, rows: Ints, host: Ints) -> bool:
    """Two targets are mostly detected in the same scans. With one, some sensor sees only one."""
    r, scan = fitter.r, fitter.scan
    first, last = max(scan[rows[0]], scan[host[0]]), min(scan[rows[-1]], scan[host[-1]])
    scans = scan[fitter.fixes(np.concatenate([rows, host]))]
    scans, counts = np.unique(scans[(scans >= first) & (scans <= last)], return_counts=True)
    either, both = np.bincount(r.sensor[scans]), np.bincount(r.sensor[scans], counts - 1)
    return bool(((either >= _LEAST_SCANS) & (both < 0.5 * either)).any())


def with_extra_returns(fitter: Fitter, rows: Ints, free: NDArray[np.bool_]) -> Ints:
    """A track's rows and, if `free` fixes crowd about it, those too: it is a long target."""
    r = fitter.r
    scans, path = fitter.over_scans(rows)
    noise_m2 = r.variance_m2[fitter.fixes(rows)].mean()
    wide = path.states.copy()
    wide[:, [XX, YY]] += 4 * noise_m2
    starts, found, _ = candidates(r, wide[:, None], np.where(r.placing[scans], scans, -1))
    offset_m = r.xy_m[found] - np.repeat(wide[:, :2], np.diff(starts), axis=0)
    distance = np.where(free[found], np.hypot(*offset_m.T) / np.sqrt(noise_m2), np.inf)
    near = distance < _EXTENT_DEVIATIONS
    ring = np.count_nonzero(distance < 2 * _EXTENT_DEVIATIONS) - near.sum()
    # The ring has three times the area, so this asks for three times its density.
    crowded = near.sum() > ring + 5 + 0.05 * len(fitter.fixes(rows))
    return np.union1d(rows, found[near]) if crowded else rows

"""Finds tracks that only repeat a neighbour: a wake, or the other end of a long target."""

import numpy as np

from truthrange.algorithms.tracking.multi.gaussians import XX, YY, candidates
from truthrange.algorithms.tracking.multi.paths import Fitter
from truthrange.arrays import Bools, Floats, Ints

_REACH_DEVIATIONS = 7.0
_LEAST_SCANS = 8
_EXTENT_DEVIATIONS = 5.0


def without_echoes(
    fitter: Fitter, tracks: list[Ints], traces: list[Floats], clumped: bool
) -> list[Ints]:
    """The tracks, with each echo folded into the longer track. A trace is time, x and y, (k, 3).

    Where clutter is `clumped`, a very close companion is an echo even if it is detected as often.
    """
    if not tracks:
        return tracks
    r, tracks = fitter.r, list(tracks)
    noise_m2 = np.array([r.variance_m2[fitter.fixes(rows)].mean() for rows in tracks])
    reach_m = _REACH_DEVIATIONS * np.sqrt(noise_m2)
    around = _neighbours(traces, reach_m.max(), _LEAST_SCANS / 2 * fitter.period_s)
    settled = np.zeros(len(tracks), dtype=bool)
    for k in np.argsort([-len(fitter.fixes(rows)) for rows in tracks], kind="stable"):
        for host in filter(settled.__getitem__, around[k]):
            beside = _beside(traces[k], traces[host], reach_m[k])
            close = clumped and _beside(traces[k], traces[host], reach_m[k] / 2)
            if close or (beside and _one(fitter, tracks[k], tracks[host])):
                scans, (first, last) = fitter.scan[tracks[k]], fitter.scan[tracks[host][[0, -1]]]
                tracks[host] = np.union1d(tracks[host], tracks[k][(scans < first) | (scans > last)])
                break
        else:
            settled[k] = True
    return [rows for rows, keep in zip(tracks, settled, strict=True) if keep]


def _neighbours(traces: list[Floats], reach_m: float, step_s: float) -> list[Ints]:
    """For each trace, those within reach of it at some multiple of `step_s`."""
    from scipy.spatial import KDTree

    points, count = [], len(traces)
    for trace in traces:
        ticks = np.arange(np.ceil(trace[0, 0] / step_s), trace[-1, 0] / step_s)
        xy_m = [np.interp(ticks * step_s, trace[:, 0], trace[:, k]) for k in (1, 2)]
        points.append(np.column_stack([2 * reach_m * ticks, *xy_m]))
    owner = np.repeat(np.arange(count), [len(own) for own in points])
    pairs = owner[KDTree(np.vstack(points)).query_pairs(reach_m, output_type="ndarray")]
    first, second = np.divmod(np.union1d(pairs @ [count, 1], pairs @ [1, count]), count)
    return np.split(second, np.searchsorted(first, np.arange(1, count)))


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


def with_extra_returns(fitter: Fitter, rows: Ints, free: Bools) -> Ints:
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
    return np.union1d(rows, found[near & (found > rows[0])]) if crowded else rows

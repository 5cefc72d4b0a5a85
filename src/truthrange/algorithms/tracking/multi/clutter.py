"""How dense false detections are about each detection, for each scan and in units of its noise."""

import numpy as np

from truthrange.algorithms.tracking.multi.recording import Recording
from truthrange.arrays import Bools, Floats, Ints

_DENSEST_UNPLACED = 0.02
"""A target's own tones or bearings, while unclaimed, must not pass for dense clutter."""
_CELLS = np.array([512.0, 64.0, 12.0])
_SLOTS = 1 << 16
_MEMORY = 0.96
_LAG = 2
_NEIGHBOURS = 10
_STANDING = 0.015
"""A tenth of the peak density of one object that is detected in every scan."""
_FURTHER_SPAN = 30.0
"""Clutter is mapped over a sensor's first two columns, and spans this many deviations in others."""


def _plane(r: Recording, sensor: int, rows: Ints | slice) -> tuple[Floats, float]:
    """The rows' mapped values in deviations, (k, 1 or 2), and the density over the other values."""
    columns = np.flatnonzero(r.m.stated[sensor])
    values = np.column_stack([r.m.values[rows, column] for column in columns[:2]])
    values[np.isnan(values)] = 0
    values /= np.sqrt(r.m.variance[sensor, columns[:2]])
    return values, _FURTHER_SPAN ** -len(columns[2:])


class RunningMap:
    """Fading counts of unexplained detections in nested cells, each leaning on the next."""

    def __init__(self, r: Recording) -> None:
        sensors = len(r.m.stated)
        self.slots = np.zeros((len(_CELLS), len(r.m.time_s)), dtype=np.uint16)
        self.volumes, self.further = np.ones((sensors, len(_CELLS))), np.ones(sensors)
        for sensor in np.flatnonzero(r.m.stated.any(axis=1)).tolist():
            rows = np.flatnonzero(r.m.sensor == sensor)
            points, self.further[sensor] = _plane(r, sensor, rows)
            self.volumes[sensor] = _CELLS ** points.shape[1]
            for level, cell in enumerate(_CELLS):
                cells = np.floor(points / cell).astype(np.int64)
                self.slots[level, rows] = cells[:, 0] * 40_507 + cells[:, -1] * 256 + level * 21_845
        self.counts = np.zeros((sensors, _SLOTS))
        self.waiting: list[list[tuple[slice, Floats]]] = [[] for _ in range(sensors)]
        self.scans, self.unit = [0.0] * sensors, [1.0] * sensors

    def density(self, sensor: int, rows: slice) -> Floats:
        """λ = (count + 1) / (scans · volume + 1 / λ of the larger cell)."""
        counts = self.counts[sensor].take(self.slots[:, rows]) / self.unit[sensor] + 1
        density = 1 / self.volumes[sensor, 0]
        for count, exposure in zip(counts, self.volumes[sensor] * self.scans[sensor], strict=True):
            density = count / (exposure + 1 / density)
        scaled: Floats = density * self.further[sensor]
        return scaled

    def add(self, sensor: int, rows: slice, unexplained: Floats) -> None:
        """Count one scan. New counts weigh ever more, which spares fading every cell."""
        self.unit[sensor] /= _MEMORY
        self.scans[sensor] = self.scans[sensor] * _MEMORY + 1
        if self.unit[sensor] > 1e30:
            self.counts[sensor] /= self.unit[sensor]
            self.unit[sensor] = 1.0
        weights = unexplained * self.unit[sensor]
        np.add.at(self.counts[sensor], self.slots[0, rows], weights)
        # The small cells lag, or a new target's first detection would speak against its next ones.
        waiting = self.waiting[sensor]
        waiting.append((rows, unexplained))
        if len(waiting) > _LAG:
            rows, unexplained = waiting.pop(0)
            for slots in self.slots[1:, rows]:
                np.add.at(self.counts[sensor], slots, unexplained * self.unit[sensor])


def hindsight_density(r: Recording, false: Bools) -> tuple[Floats, float]:
    """(n,) the log density of the `false` rows about each row, and the share of fixes in clumps.

    It is the larger of two nearest-neighbour estimates: over the whole recording, which finds
    shores, and over nearby scans, which finds bursts and wakes.
    """
    logs, clumped, scan = np.zeros(len(false)), 0, r.scan_of_rows()
    for sensor in np.unique(r.m.sensor).tolist():
        rows, own = np.flatnonzero(r.m.sensor == sensor), r.sensor == sensor
        points, further = _plane(r, sensor, rows)
        wrong, scans = false[rows], own.sum()
        even = (wrong.sum() + 1) / scans / np.prod(np.ptp(points, axis=0) + 30)
        density = np.full(len(rows), even)
        if wrong.sum() > 2 * _NEIGHBOURS:
            lasting = _neighbour_density(points, wrong) / scans
            timed = np.column_stack([points, 2.0 * np.cumsum(own)[scan[rows]]])
            # A standing return is a source of its own, as sharp as any target: smoothing over
            # neighbours, and the rows that a passing track has taken, both understate it.
            lasting *= np.clip(lasting / _STANDING, 1, 4) if r.placing[own][0] else 1
            density = np.maximum(
                np.maximum(lasting, 2 * _neighbour_density(timed, wrong)), even / 4
            )
        ceiling = np.inf if r.placing[own][0] else _DENSEST_UNPLACED
        logs[rows] = np.log(np.minimum(density * further, ceiling))
        clumped += int((wrong & (density > 5 * even) & (r.variance_m2[rows] > 0)).sum())
    return logs, clumped / max(int(np.count_nonzero(r.variance_m2)), 1)


def _neighbour_density(points: Floats, counted: Bools) -> Floats:
    """(k − 1) / the volume of the ball that reaches the k-th counted point."""
    from scipy.spatial import KDTree

    tree, dimensions = KDTree(points[counted]), points.shape[1]
    parts = np.array_split(points, len(points) // 100_000 + 1)
    reach = np.concatenate([tree.query(part, [_NEIGHBOURS])[0] for part in parts])[:, 0]
    ball = (2.0, np.pi, 4 * np.pi / 3)[dimensions - 1]
    density: Floats = (_NEIGHBOURS - 1) / (ball * (reach**2 + 0.05) ** (dimensions / 2))
    return density

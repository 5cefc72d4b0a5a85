"""A first state from the data alone, robust to false alarms."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from truthrange.algorithms.tracking.least_squares import minimise
from truthrange.algorithms.tracking.measurements import Measurements
from truthrange.algorithms.tracking.sensing import linearise
from truthrange.arrays import Floats, Ints
from truthrange.errors import Skip
from truthrange.tasks.tracking import BEARING, RANGE, Y

START_SCANS = 6
_GATE = 16.0
_MOST_FIXES = 600
_MOST_VALUES = 300
_MOST_WINDOWS = 200
_TOP_SPEED_MPS = 300.0
_WANDER_M2PS3 = 0.1


@dataclass(frozen=True)
class Start:
    """A state to filter from. One found from data is widened, as the filter reads them again."""

    time_s: float
    mean: Floats
    """(4,) x, y, vx, vy"""
    covariance: Floats
    """(4, 4)"""
    support: int = 0
    """how many scans agree with it"""
    span_s: float = 0.0
    """how long after `time_s` the last of the position fixes that gave it came"""

    def mirrored(self) -> "Start":
        """The start for time running backward, from the last fix that gave this one."""
        flip = np.diag([1.0, 1, -1, -1]) @ (np.eye(4) + self.span_s * np.eye(4, k=2))
        return Start(-self.time_s - self.span_s, flip @ self.mean, flip @ self.covariance @ flip.T)


def innovations(
    m: Measurements, rows: Ints, columns: Ints, states: Floats
) -> tuple[Floats, Floats]:
    """z − h(state), (k,), and the gradient of h, (k, 4), for k values and their states (k, 4)."""
    out = np.empty((len(rows), 5))
    linearise(m, np.array(rows), np.array(columns), np.array(states, order="C"), out)
    return out[:, 4], out[:, :4]


def find_start(m: Measurements) -> Start:
    """The earliest state that the data determine. Raises Skip if they determine none."""
    size = 256
    while True:
        head = m.take(slice(size))
        rows = head.fixes()[0]
        by_fixes = start_from_fixes(head) if len(rows) else None
        if size >= len(m.time_s):
            break
        if by_fixes is not None:
            later = len(np.unique(head.scan_numbers()[rows[head.time_s[rows] >= by_fixes.time_s]]))
            if later > (2 * START_SCANS if by_fixes.support >= 5 else 3 * _MOST_WINDOWS):
                break
        size *= 4
    before = m if by_fixes is None else m.take(slice(np.searchsorted(m.time_s, by_fixes.time_s)))
    # Rates alone place a target so poorly that a later fix, carried backward, is the better start.
    placing = by_fixes is None or not np.isnan(before.values[:, [RANGE, BEARING]]).all()
    start = (start_from_geometry(before) if placing else None) or by_fixes
    if start is None:
        raise Skip(
            "the measurements do not determine a position: it takes x and y, range and bearing, "
            "or sensors whose geometry leaves one solution"
        )
    return start


def start_from_fixes(m: Measurements) -> Start:
    """The straight line that most of the first scans with a position fix agree with.

    Where false alarms come before the target, the window slides on until a line is agreed.
    False alarms line up by chance, so among them the following scans must continue the line.
    """
    rows, xy_m, variance = m.fixes()
    scan = np.unique(m.scan_numbers()[rows], return_inverse=True)[1]
    time_s = m.time_s[rows]

    @cache
    def line(first: int) -> tuple[Start, bool]:
        window = np.flatnonzero((scan >= first) & (scan < first + START_SCANS))[:_MOST_FIXES]
        found = _consensus(time_s[window], xy_m[window], variance[window], scan[window])
        return found, len(window) > 1.5 * START_SCANS

    for first in range(0, max(scan[-1] - 2, 1), 2)[:_MOST_WINDOWS]:
        start, cluttered = line(first)
        if start.support < min(5 if cluttered else 4, scan[-1] + 1):
            continue
        if not cluttered or scan[-1] + 1 < 2 * START_SCANS:
            return start
        checkable = first + 2 * START_SCANS <= scan[-1] + 1
        if checkable and _continues(start, line(first + START_SCANS)[0], np.median(variance)):
            return start
    # Fixes that are noisier than stated agree on no line, and the first is as good as any.
    return replace(line(0)[0], support=0)


def _continues(start: Start, later: Start, variance_m2: float) -> bool:
    """Does each line lead to the other's first fix, within the noise and a gentle manoeuvre?"""
    gap_s = later.time_s - start.time_s
    misses_m = [later.mean[:2] - start.mean[:2] - gap_s * s.mean[2:] for s in (start, later)]
    reach_m = 8 * np.sqrt(variance_m2) + 2 * gap_s**2
    return later.support >= 4 and bool(np.linalg.norm(misses_m, axis=1).max() < reach_m)


def _consensus(time_s: Floats, xy_m: Floats, variance: Floats, scan: Ints) -> Start:
    """MSAC (Torr and Zisserman) over the lines through pairs of fixes, then least squares."""
    t, opens = time_s - time_s[0], np.flatnonzero(np.diff(scan, prepend=-1))
    a, b = np.nonzero(t[:, None] < t)
    if not len(a):
        spread = np.diag([100 * variance[0]] * 2 + [_TOP_SPEED_MPS**2] * 2)
        return Start(time_s[0], np.array([*xy_m[0], 0.0, 0.0]), spread, len(opens))
    velocity = (xy_m[b] - xy_m[a]) / (t[b] - t[a])[:, None]
    slowest = np.argsort(np.hypot(*velocity.T), kind="stable")[:3000]
    a, b, velocity = a[slowest], b[slowest], velocity[slowest]
    since, until = t - t[a, None], t - t[b, None]
    span = (t[b] - t[a])[:, None]
    miss_m2 = ((xy_m - xy_m[a, None] - since[..., None] * velocity[:, None]) ** 2).sum(axis=2)
    line_m2 = (until**2 * variance[a, None] + since**2 * variance[b, None]) / span**2
    # An acceleration of about 1 m/s² bends the path away from the line.
    allowed_m2 = variance + line_m2 + (since * until / 2) ** 2
    cost = np.minimum(miss_m2 / allowed_m2 + 2 * np.log(allowed_m2 / variance), 2 * _GATE)
    speed_cost = 2 * np.log1p((velocity**2).sum(axis=1) / 30**2)
    best = np.argmin(np.minimum.reduceat(cost, opens, axis=1).sum(axis=1) + speed_cost)
    distance = miss_m2[best] / allowed_m2[best]
    nearest = np.lexsort((distance, scan))[opens]
    agreed = np.union1d(nearest[distance[nearest] < _GATE], [a[best], b[best]])
    first = agreed[0]
    design = np.column_stack([np.ones(len(agreed)), t[agreed] - t[first]])
    weighted = design.T / variance[agreed]
    covariance = np.linalg.inv(weighted @ design)
    slope = (covariance @ weighted @ (xy_m[agreed] - xy_m[first]))[1]
    speed_m2ps2 = 100 * covariance[1, 1] + slope @ slope / 4 + design[-1, 1] ** 2
    spread = np.diag([100 * variance[first]] * 2 + [speed_m2ps2] * 2)
    return Start(
        time_s[first], np.array([*xy_m[first], *slope]), spread, len(agreed), design[-1, 1]
    )


def start_from_geometry(m: Measurements) -> Start | None:
    """A straight path fitted to the shortest opening stretch that leaves one solution, if any.

    A longer stretch is taken only while it is surer, since the target may not go straight.
    """
    rows, columns, variance = m.scalars()
    best, size, rivals = None, 12, np.empty((0, 4))
    while len(rows) >= 6 and size < 2 * len(rows):
        # Drawn at random, since a regular stride could fall on one sensor only.
        some = np.sort(np.random.default_rng(0).permutation(min(size, len(rows)))[:_MOST_VALUES])
        start, rivals = _fit_line(m, rows[some], columns[some], np.sqrt(variance[some]), rivals)
        if best is not None and (start is None or _spread_m2(start) > _spread_m2(best)):
            break
        best, size = start, 2 * size
        if (
            best is not None
            and _spread_m2(best) < (0.1 * _reach_m(m, rows[some], columns[some], best.mean)) ** 2
        ):
            break
    return best


def _spread_m2(start: Start) -> float:
    return float(np.trace(start.covariance[:2, :2]))


def _reach_m(m: Measurements, rows: Ints, columns: Ints, state: Floats) -> float:
    """The mean distance to the sensors, which is the scale on which their models bend."""
    sites = m.site[rows[columns > Y], :2]
    return float(np.hypot(*(sites - state[:2]).T).mean()) if len(sites) else np.inf


def _fit_line(
    m: Measurements, rows: Ints, columns: Ints, deviation: Floats, rivals: Floats
) -> tuple[Start | None, Floats]:
    """Fit from seeds on rings around the sensors: under a Cauchy loss, then by generalised least
    squares, because a path that wanders from the line correlates the residuals.

    Also returns the states (s, 4) still in the running, to be the next stretch's `rivals`.
    """
    t = m.time_s[rows] - m.time_s[0]
    slow = np.array([0, 0, 1, 1]) / _TOP_SPEED_MPS**2

    def residuals(states: Floats) -> tuple[Floats, Floats]:
        moved = np.repeat(states[:, None], len(t), axis=1)
        moved[..., :2] += t[:, None] * moved[..., 2:]
        tiled = np.tile(rows, len(states)), np.tile(columns, len(states))
        nu, h = innovations(m, *tiled, moved.reshape(-1, 4))
        return nu.reshape(-1, len(t)) / deviation, h.reshape(-1, len(t), 4) / deviation[:, None]

    def evaluate(states: Floats, unmix: Floats | None = None) -> tuple[Floats, Floats, Floats]:
        nu, h = residuals(states)
        h[..., 2:] += t[:, None] * h[..., :2]
        if unmix is not None:
            nu, h = nu @ unmix.T, unmix @ h
        weighted = (h / (1 + nu**2 / 9)[..., None]).mT
        cost = 9 * np.log1p(nu**2 / 9).sum(axis=1) + states**2 @ slow
        pull = (weighted @ nu[..., None])[..., 0] - slow * states
        return cost, weighted @ h + np.diag(slow), pull

    states, cost, information = minimise(evaluate, _seeds(m.site[rows[columns > Y], :2]), 1e-2)
    best = np.argmin(cost)
    reach_m = _reach_m(m, rows, columns, states[best])
    if np.linalg.cond(information[best]) > 1e14:
        return None, rivals
    if np.trace(np.linalg.inv(information[best])[:2, :2]) > (0.1 * reach_m) ** 2:
        return None, rivals
    fits = []
    for state in _distinct(np.vstack([rivals, states[np.argsort(cost)]]), 0.05 * reach_m):
        wander = _wander(t, residuals(state[None])[1][0])
        root = np.linalg.cholesky(wander + (1 + 1e-12 * wander.max()) * np.eye(len(t)))
        fit = minimise(partial(evaluate, unmix=np.linalg.inv(root)), state[None], 1e-2)
        fits.append((fit[0][0], fit[1][0] + 2 * np.log(np.diag(root)).sum(), fit[2][0]))
    states, cost, information = map(np.array, zip(*fits, strict=True))
    best = np.argmin(cost)
    apart = states - states[best]
    far = np.einsum("si,ij,sj->s", apart, information[best], apart) > 50
    close = cost < cost[best] + 15
    rivals = states[close]
    if (far & close).any():
        return None, rivals
    covariance = 4 * np.linalg.inv(information[best])
    return Start(m.time_s[0], states[best], covariance, len(np.unique(rows))), rivals


def _distinct(states: Floats, apart_m: float) -> list[Floats]:
    """The first five of the states (s, 4) that lie apart from one another."""
    kept = [states[0]]
    for state in states[1:]:
        if all(np.hypot(*(state - other)[:2]) > apart_m for other in kept):
            kept.append(state)
    return kept[:5]


def _wander(t: Floats, h: Floats) -> Floats:
    """The covariance (k, k) that a modest white acceleration gives to values of gradient h."""
    a, b = t[:, None], t
    low = np.minimum(a, b)
    cross = (a * low - low**2 / 2) * (h[:, :2] @ h[:, 2:].T)
    place = (a * b * low - (a + b) * low**2 / 2 + low**3 / 3) * (h[:, :2] @ h[:, :2].T)
    wander: Floats = _WANDER_M2PS3 * (place + cross + cross.T + low * (h[:, 2:] @ h[:, 2:].T))
    return wander


def _seeds(sites: Floats) -> Floats:
    """States at rest, (s, 4), from well inside the sensors' spread to far outside it."""
    if not len(sites):
        return np.zeros((1, 4))
    radius_m = (np.ptp(sites, axis=0).max() or 100.0) * np.array([0.15, 0.5, 1.5, 5, 25])
    points = np.repeat(radius_m, 8) * np.exp(2.399963j * np.arange(1, 41))  # the golden angle
    xy_m = sites.mean(axis=0) + np.column_stack([points.real, points.imag])
    return np.hstack([xy_m, np.zeros_like(xy_m)])

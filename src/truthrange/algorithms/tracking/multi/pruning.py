"""Tells targets from chance alignments of clutter, from scenery and from echoes."""

from dataclasses import dataclass

import numpy as np

from truthrange.algorithms.tracking.multi.echoes import without_echoes
from truthrange.algorithms.tracking.multi.online import STILL_DEVIATIONS
from truthrange.algorithms.tracking.multi.paths import Fitter
from truthrange.algorithms.tracking.multi.reassigning import detection_chance
from truthrange.arrays import Floats, Ints

CLUMPED = 0.1
"""With more than this share of the fixes in clumps of clutter, clutter is not taken for chance."""
_LEAST_SHARE = 0.4
"""Among clumps, a target has this share of the leading tracks' speed or of their travel."""
_MOST_COST = 5.0
"""Of one fix to a track's score: a sudden start or turn must not undo all the fixes that fit."""
_HEADINGS = np.array([turn(np.arange(12) * np.pi / 12) for turn in (np.cos, np.sin)])


@dataclass(frozen=True)
class _Case:
    """What speaks for and against a track."""

    rows: Ints
    score: float
    """The log-likelihood ratio of its fixes, target against clutter."""
    noise_m: float
    span_m: float
    duration_s: float
    trace: Floats
    """(k, 3) time, x and y along the path"""


def prune(
    fitter: Fitter, tracks: list[Ints], log_clutter: Floats, clumped: float, keep_still: bool
) -> list[Ints]:
    """The tracks that are targets."""
    # Any false fix could begin a track, so the best scores about the log of their number.
    false = np.count_nonzero(fitter.r.variance_m2) - sum(len(fitter.fixes(t)) for t in tracks)
    bar = np.log(false + 1) + 3
    cases = [case for rows in tracks if (case := _case(fitter, rows, log_clutter)).score > bar]
    if cases and not keep_still:
        cases = _moving(cases, clumped > CLUMPED)
    if cases and clumped > CLUMPED:
        # Shores and wakes repeat themselves, so they outscore chance: a target must stand out.
        bar = min(0.15 * max(case.score for case in cases), 10 * bar)
        cases = [case for case in cases if case.score > bar]
    traces = [case.trace for case in cases]
    return without_echoes(fitter, [case.rows for case in cases], traces, clumped > CLUMPED)


def without_drifters(fitter: Fitter, tracks: list[Ints], log_clutter: Floats) -> list[Ints]:
    """If many of the tracks only drift about, they are scenery; a few may be slow targets."""
    cases = [_case(fitter, rows, log_clutter) for rows in tracks]
    moving = _moving(cases, clumped=True) if cases else cases
    return [case.rows for case in moving] if len(cases) > 1.5 * len(moving) + 3 else tracks


def _case(fitter: Fitter, rows: Ints, log_clutter: Floats) -> _Case:
    r = fitter.r
    scans, path = fitter.over_scans(rows)
    fitter.learn(path)
    fixes, hit, placing = fitter.fixes(rows), path.rows >= 0, r.placing[scans]
    chance = detection_chance(r.sensor[scans], hit.astype(float))
    later = hit & placing & (path.rows > fixes[0])
    score = np.maximum(path.surprise[later] - log_clutter[path.rows[later]], -_MOST_COST).sum()
    score += np.log(np.where(hit, chance, 1 - chance))[placing].sum()
    steps = np.unique(np.linspace(0, len(scans) - 1, 64).astype(int))
    trace = np.column_stack([path.time_s[steps], path.states[steps, :2]])
    span_m = np.ptp(trace[:, 1:] @ _HEADINGS, axis=0).max()
    noise_m = np.sqrt(r.variance_m2[fixes].mean())
    return _Case(rows, score, noise_m, span_m, trace[-1, 0] - trace[0, 0], trace)


def _moving(cases: list[_Case], clumped: bool) -> list[_Case]:
    """Those that travel, or were seen too briefly to; all, if none travels."""
    spans = np.array([case.span_m / case.noise_m for case in cases])
    speeds_mps = np.array([case.span_m / max(case.duration_s, 1e-9) for case in cases])
    scores = np.array([case.score for case in cases])
    travels = spans > STILL_DEVIATIONS
    if not travels.any():
        return cases
    usual_mps = np.average(speeds_mps[travels], weights=(scores * spans**4)[travels])
    brisk = speeds_mps > (_LEAST_SHARE if clumped else 0.3) * usual_mps
    # The centre of a return from a shore slides as the sensor moves.
    far = spans > max(2.5 * STILL_DEVIATIONS, _LEAST_SHARE * spans[scores.argmax()])
    kept = far | ((spans > 1.5 * STILL_DEVIATIONS) & brisk) if clumped else travels | brisk
    return [case for case, keep in zip(cases, kept, strict=True) if keep]

"""Means, intervals and the order of the algorithms in each contest."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from truthrange.evaluation.judges.base import Metric
from truthrange.evaluation.tournament.records import COSTS, FAILED, Contest, Trial
from truthrange.evaluation.tournament.results import Results


@dataclass(frozen=True)
class Mean:
    """A mean over `count` seeds. `margin` is half of its 95% interval, if it has one."""

    value: float
    margin: float | None
    count: int

    def __str__(self) -> str:
        if not self.margin or self.margin < 1e-9 * abs(self.value):
            return f"{self.value:,.0f}" if abs(self.value) >= 1e4 else f"{self.value:.4g}"
        places = max(0, 1 - math.floor(math.log10(self.margin)))
        if places > 7 or max(abs(self.value), self.margin) >= 1e9:
            return f"{self.value:.4g} ± {self.margin:.1g}"
        return f"{self.value:,.{places}f} ± {self.margin:,.{places}f}"


@dataclass(frozen=True)
class Standing:
    """One algorithm in one contest."""

    label: str
    statuses: Counter[str]
    """with `missing` for trials that have not run"""
    scores: dict[str, Mean | str]
    """each metric's mean, or the reason why no trial has a value"""

    @property
    def tally(self) -> str:
        """Such as `28 ok, 2 timeout`."""
        order = ("ok", *FAILED, "skipped", "missing")
        return ", ".join(f"{self.statuses[s]:,} {s}" for s in order if self.statuses[s])

    def cell(self, metric: Metric) -> str:
        """The mean as text. One over fewer trials than are ok says so."""
        mean = self.scores.get(metric.name)
        if not isinstance(mean, Mean):
            return "–"
        return str(mean) if mean.count == self.statuses["ok"] else f"{mean} (n={mean.count})"


@dataclass(frozen=True)
class Board:
    """A contest's standings, best first."""

    contest: Contest
    metrics: list[Metric]
    """those that any algorithm has a value for"""
    standings: list[Standing]
    ranked_by: Metric | None

    @property
    def headline(self) -> list[Metric]:
        """The few metrics that fit a terminal."""
        return [metric for metric in self.metrics if metric.headline or metric is self.ranked_by]

    @property
    def note(self) -> str:
        """How to read the table."""
        count = self.contest.seed_count
        if self.contest.repeats:
            notes = ["One fixed recording, so no intervals."]
        else:
            notes = [f"Mean ± 95% interval over {count:,} seeds." if count > 1 else "One seed."]
        if self.ranked_by is None:
            return " ".join([*notes, "Not ranked: there is no score."])
        notes.append(f"Ranked by {self.ranked_by.name}: {direction(self.ranked_by)}.")
        if any(0 < s.statuses["ok"] < count - s.statuses["missing"] for s in self.standings):
            notes.append("Means leave out trials that are not ok, so those rows rank last.")
        return " ".join(notes)


@dataclass(frozen=True)
class Setback:
    """The trials of one pair that failed or were skipped for one reason."""

    scenario: str
    algorithm: str
    trials: list[Trial]

    @property
    def seeds(self) -> str:
        """The first few."""
        seeds = ", ".join(str(trial.seed) for trial in self.trials[:6])
        more = f" and {len(self.trials) - 6:,} more" if len(self.trials) > 6 else ""
        return f"seed{'s' if len(self.trials) > 1 else ''} {seeds}{more}"


def boards(results: Results) -> Iterator[Board]:
    """A board for each contest. Fewer ok trials rank lower, so that failing never pays."""
    for contest in results.layout.contests:
        standings = [
            _standing(variant.label, results.trials[key], contest)
            for key, variant in contest.entrants.items()
        ]
        metrics = [
            metric
            for metric in results.layout.metrics[contest.task]
            if any(isinstance(s.scores.get(metric.name), Mean) for s in standings)
        ]
        quality = [metric for metric in metrics if metric not in COSTS]
        by = min(quality, key=lambda m: (m.name != contest.ranked_by, not m.headline), default=None)
        standings.sort(key=lambda standing: _rank(standing, by))
        yield Board(contest, metrics, standings, by)


def setbacks(results: Results) -> Iterator[Setback]:
    """Every trial that is not ok, grouped by pair and reason."""
    for contest in results.layout.contests:
        for key, variant in contest.entrants.items():
            groups: dict[tuple[str, str], list[Trial]] = {}
            for trial in results.trials[key]:
                if trial.status != "ok":
                    groups.setdefault((trial.status, trial.reason), []).append(trial)
            yield from (Setback(contest.scenario.label, variant.label, g) for g in groups.values())


def mean_of(values: Sequence[float], *, independent: bool = True) -> Mean:
    """Student's interval: t(0.975, n − 1) · s / √n."""
    count, mean = len(values), float(np.mean(values))
    if count < 2 or not independent or not math.isfinite(mean):
        return Mean(mean, None, count)
    from scipy.special import stdtrit

    return Mean(mean, stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / math.sqrt(count), count)


def direction(metric: Metric) -> str:
    """Which values are good, in words."""
    better = metric.better
    return f"{better} is better" if isinstance(better, str) else f"best at {better:g}"


def incomplete(results: Results) -> str:
    """The warning for a run that has not finished."""
    return (
        f"Incomplete: {results.missing:,} of {results.layout.trial_count:,} trials have not run. "
        "The same `truthrange run` command finishes them."
    )


def _standing(label: str, trials: list[Trial], contest: Contest) -> Standing:
    statuses: Counter[str] = Counter(trial.status for trial in trials)
    statuses["missing"] = contest.seed_count - len(trials)
    scores: dict[str, Mean | str] = {}
    for name in dict.fromkeys(name for trial in trials for name in trial.scores):
        given = [trial.scores[name] for trial in trials if name in trial.scores]
        values = [value for value in given if not isinstance(value, str)]
        scores[name] = mean_of(values, independent=not contest.repeats) if values else str(given[0])
    return Standing(label, statuses, scores)


def _rank(standing: Standing, metric: Metric | None) -> tuple[float, float]:
    mean = standing.scores.get(metric.name) if metric else None
    if metric is None or not isinstance(mean, Mean):
        return math.inf, -standing.statuses["ok"]
    unscored = standing.statuses.total() - standing.statuses["missing"] - mean.count
    return unscored, metric.loss(mean.value)

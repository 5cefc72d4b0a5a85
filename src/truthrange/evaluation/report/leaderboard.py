"""Means, intervals and the order of the algorithms in each contest."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from truthrange.evaluation.judges.base import Metric
from truthrange.evaluation.statistics.intervals import POSITIVE, RATE, UNLIMITED, mean_interval
from truthrange.evaluation.tournament.records import FAILED, Contest, Trial
from truthrange.evaluation.tournament.results import Results
from truthrange.evaluation.verdicts import Duel, Ranking, Record, ranking, records, verdict
from truthrange.evaluation.verdicts.pairs import MAX_ROUND_ROBIN, duels_of
from truthrange.evaluation.verdicts.ranking import Entrant
from truthrange.files.documents import format_yaml


@dataclass(frozen=True)
class Mean:
    """A mean over `count` seeds. `margin` is half of its 95% interval, if it has one."""

    value: float
    margin: float | None
    count: int
    shift: float = 0.0
    """how far the interval's middle lies above the mean, for skewed scores and rates"""

    @property
    def interval(self) -> tuple[float, float]:
        """Both ends, which are the mean itself where there is no interval."""
        middle, margin = self.value + self.shift, self.margin or 0.0
        return middle - margin, middle + margin

    def __str__(self) -> str:
        if not self.margin or self.margin < 1e-9 * abs(self.value):
            return f"{self.value:,.0f}" if 1e4 <= abs(self.value) < 1e9 else f"{self.value:.4g}"
        places = max(0, 1 - math.floor(math.log10(self.margin)))
        extreme = places > 7 or max(abs(self.value), self.margin) >= 1e9
        form = ".4g" if extreme else f",.{places}f"
        if abs(self.shift) > 1e-3 * self.margin:
            low, high = self.interval
            return f"{self.value:{form}} [{low:z{form}}, {high:z{form}}]"
        return f"{self.value:{form}} ± {self.margin:{'.1g' if extreme else form}}"


@dataclass(frozen=True)
class Standing:
    """One algorithm in one contest."""

    label: str
    statuses: Counter[str]
    """with `missing` for trials that have not run"""
    scores: dict[str, Mean | str]
    """each metric's mean, or the reason why no trial has a value"""
    tuned: str = ""
    """the parameters that a search chose, as text"""
    off_by: dict[str, float] = field(default_factory=dict)
    """the mean distance from its best value, for a ranking metric that has one"""

    @property
    def tally(self) -> str:
        """Such as `28 ok, 2 timeout`."""
        order = ("ok", *FAILED, "skipped", "missing")
        return ", ".join(f"{self.statuses[s]:,} {s}" for s in order if self.statuses[s])

    def cell(self, metric: Metric) -> str:
        """The mean as text. One over fewer than all seeds says so."""
        mean = self.scores.get(metric.name)
        if not isinstance(mean, Mean):
            return "–"
        notes = [f"off by {self.off_by[metric.name]:.3g}"] if metric.name in self.off_by else []
        notes += [f"n={mean.count}"] * (mean.count < self.statuses.total())
        return f"{mean} ({', '.join(notes)})" if notes else str(mean)


@dataclass(frozen=True)
class Board:
    """A contest's standings, best first."""

    ranking: Ranking
    metrics: list[Metric]
    """those that any algorithm has a value for"""
    standings: list[Standing]

    @property
    def contest(self) -> Contest:
        """What was run."""
        return self.ranking.contest

    @property
    def ranked_by(self) -> Metric | None:
        """The metric that orders the table."""
        return self.ranking.metric

    @cached_property
    def duels(self) -> list[Duel]:
        """Every pair's test, in the table's order."""
        return duels_of(self.ranking)

    @cached_property
    def records(self) -> dict[str, Record]:
        """Wins, ties and losses by label. Empty unless every pair could be tested."""
        testable = self.contest.seed_count > 1 and not self.contest.repeats
        few = len(self.ranking.contenders) <= MAX_ROUND_ROBIN
        return records(self.duels) if testable and few else {}

    @cached_property
    def verdict(self) -> str:
        """The outcome in one plain sentence."""
        return verdict(self.ranking, self.duels)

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
        if self.ranking.recorded and not self.contest.repeats:
            notes.append("All seeds draw on one recording, so they speak of it alone.")
        if self.ranked_by is None:
            return " ".join([*notes, "Not ranked: there is no score."])
        notes.append(f"Ranked by {self.ranked_by.name}: {direction(self.ranked_by)}.")
        if len({(e.failed, e.passed) for e in self.ranking.entrants if e.scored}) > 1:
            notes.append(
                "A failed trial counts as worse than any score, so rows with more failures, "
                "and then with more seeds unscored, rank last whatever their mean."
            )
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
    """A board for each contest."""
    for contest in results.layout.contests:
        ranked, known = ranking(results, contest), results.layout.metrics[contest.task]
        standings = [_standing(e, results.trials[e.key], ranked, known) for e in ranked.entrants]
        metrics = [
            metric
            for metric in known
            if any(isinstance(s.scores.get(metric.name), Mean) for s in standings)
        ]
        yield Board(ranked, metrics, standings)


def setbacks(results: Results) -> Iterator[Setback]:
    """Every trial that is not ok, grouped by pair and reason."""
    for contest in results.layout.contests:
        for key, variant in contest.entrants.items():
            groups: dict[tuple[str, str], list[Trial]] = {}
            for trial in results.trials[key]:
                if trial.status != "ok":
                    groups.setdefault((trial.status, trial.reason), []).append(trial)
            yield from (Setback(contest.scenario.label, variant.label, g) for g in groups.values())


def mean_of(
    values: Sequence[float], *, independent: bool = True, limits: tuple[float, float] = UNLIMITED
) -> Mean:
    """The mean with its interval, which stays within `limits`."""
    count, mean = len(values), sum(values) / len(values)
    if count < 2 or not independent or not max(map(abs, values)) < 1e150:
        return Mean(mean, None, count)
    low, high = mean_interval(values, limits=limits)
    return Mean(mean, (high - low) / 2, count, (high + low) / 2 - mean)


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


def _standing(
    entrant: Entrant, trials: list[Trial], ranked: Ranking, metrics: list[Metric]
) -> Standing:
    contest, by = ranked.contest, ranked.metric
    scores: dict[str, Mean | str] = {}
    for metric in metrics:
        given = [trial.scores[metric.name] for trial in trials if metric.name in trial.scores]
        values = [value for value in given if not isinstance(value, str)]
        if values:
            limits = _limits(metric, values)
            scores[metric.name] = mean_of(values, independent=not contest.repeats, limits=limits)
        elif given:
            scores[metric.name] = str(given[0])
    tuned = contest.entrants[entrant.key].tuned
    chosen = ", ".join(f"{name}={format_yaml(v, inline=True)}" for name, v in tuned.items())
    off_by = {by.name: entrant.mean_loss} if by and not isinstance(by.better, str) else {}
    return Standing(entrant.label, entrant.statuses, scores, chosen, off_by)


def _limits(metric: Metric, values: list[float]) -> tuple[float, float]:
    """A score without a unit that stays within 0 and 1 is a rate, unless it counts faults."""
    if min(values) < 0:
        return UNLIMITED
    counts_faults = metric.better != "higher" and set(values) <= {0, 1}
    is_rate = not metric.unit and max(values) <= 1 and not counts_faults
    return RATE if is_rate else POSITIVE

"""Each pair of a contest's algorithms, tested on the same seeds."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truthrange.arrays import Floats
from truthrange.evaluation.statistics import holm, paired, sign_p
from truthrange.evaluation.tournament.records import Contest
from truthrange.evaluation.tournament.results import Results
from truthrange.evaluation.verdicts.ranking import Ranking, ranking

NEGLIGIBLE = 0.01
"""A difference surely below this share of the score is not worth more seeds."""


@dataclass(frozen=True, slots=True)
class Duel:
    """Two algorithms by their labels. `first` stands higher in the table."""

    first: str
    second: str
    difference: float
    """how much better `first` is, in the metric's unit; a failure counts as their largest gap"""
    low: float
    high: float
    """its 1 − alpha interval, for this pair alone; infinite where the seeds give none"""
    effect: float
    """Cohen's d_z"""
    p: float
    """Holm-corrected over the contest's pairs"""
    wins: int
    ties: int
    losses: int
    """the seeds on which `first` did better, the same and worse"""
    separated: bool
    """`first` beats `second`. The reverse cannot happen."""
    negligible: bool
    """they are identical, or surely too close to matter"""


@dataclass(frozen=True)
class Record:
    """How many rivals an algorithm beats, cannot be told from, and loses to."""

    wins: int
    ties: int
    losses: int

    def __str__(self) -> str:
        return f"{self.wins}–{self.ties}–{self.losses}"


def duels(results: Results, contest: Contest) -> list[Duel]:
    """Every pair on the ranking metric, in the table's order."""
    return duels_of(ranking(results, contest))


def settled(results: Results, contest: Contest) -> bool:
    """Whether each algorithm beats the next in the ranking, or is as good as equal to it."""
    ranked = ranking(results, contest)
    if contest.repeats:  # further seeds would be no further evidence
        return True
    neighbours = set(itertools.pairwise(entrant.label for entrant in ranked.contenders))
    return all(
        duel.separated or duel.negligible
        for duel in duels_of(ranked)
        if (duel.first, duel.second) in neighbours
    )


def records(fought: Sequence[Duel]) -> dict[str, Record]:
    """The win, tie and loss table of some duels, by label."""
    met = Counter(label for duel in fought for label in (duel.first, duel.second))
    wins = Counter(duel.first for duel in fought if duel.separated)
    lost = Counter(duel.second for duel in fought if duel.separated)
    return {a: Record(wins[a], count - wins[a] - lost[a], lost[a]) for a, count in met.items()}


def duels_of(ranked: Ranking) -> list[Duel]:
    """The same as `duels`, for a ranking at hand."""
    entrants, contest = ranked.contenders, ranked.contest
    if len(entrants) < 2:
        return []
    losses = np.array([entrant.losses for entrant in entrants])
    rows = [_against(losses[i], losses[i + 1 :], contest) for i in range(len(entrants) - 1)]
    difference, low, high, effect, p, *counts = np.concatenate(rows, axis=1)
    first, second = np.triu_indices(len(entrants), 1)
    working = np.array([entrant.scored > 0 for entrant in entrants])
    p = holm(np.where(working[second], p, np.nan))
    # Working against never working needs no test, and two that never work are equal.
    p = np.where(working[second], p, np.where(working[first], 0.0, 1.0))
    tolerance = np.array([_tolerance(entrant.mean_loss) for entrant in entrants])
    reliability = np.array([entrant.failed for entrant in entrants])
    close = np.maximum(-low, high) <= np.minimum(tolerance[first], tolerance[second])
    negligible = (close & (reliability[first] == reliability[second])) | ~working[first]
    columns = (difference, low, high, effect, p, *np.array(counts, dtype=int))
    outcomes = (column.tolist() for column in (*columns, p <= contest.alpha, negligible))
    pairs = itertools.combinations((entrant.label for entrant in entrants), 2)
    return [Duel(*pair, *rest) for pair, *rest in zip(pairs, *outcomes, strict=True)]


def _against(own: Floats, rivals: Floats, contest: Contest) -> Floats:
    """The numbers of a Duel (8, rivals), with p not yet corrected."""
    test = paired(rivals, own, contest.alpha)
    low, high = test.low, test.high
    # Where the scores favour the one that fails more, only the failures can part the two.
    theirs = np.sum((rivals == np.inf) & (own < np.inf), axis=1)
    ours = np.sum((own == np.inf) & (rivals < np.inf), axis=1)
    reversed_p = np.where(theirs > ours, sign_p(theirs, ours), 1.0)
    p = np.where(test.difference > 0, test.p, reversed_p)
    if contest.repeats:
        low, high, p = np.full_like(p, -np.inf), np.full_like(p, np.inf), np.ones_like(p)
    same = np.isclose(rivals, own, rtol=1e-12, atol=0)
    counts = (np.sum(seeds, 1) for seeds in ((own < rivals) & ~same, same, (own > rivals) & ~same))
    return np.array([test.difference, low, high, test.effect, p, *counts])


def _tolerance(mean_loss: float) -> float:
    """A rate near 1 is measured by what it lacks: 0.99 and 0.999 are far apart."""
    if -1 <= mean_loss < -0.5:
        return NEGLIGIBLE * max(1 + mean_loss, 0.1)
    return NEGLIGIBLE * abs(mean_loss)

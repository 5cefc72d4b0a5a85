"""Who is best over all the scenarios of a task, by ranks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from truthrange.arrays import Floats
from truthrange.evaluation.statistics import (
    Friedman,
    critical_difference,
    friedman,
    midranks,
    nemenyi_cliques,
)
from truthrange.evaluation.tournament.records import ALPHA
from truthrange.evaluation.tournament.results import Results
from truthrange.evaluation.verdicts.ranking import Ranking, ranking
from truthrange.evaluation.verdicts.wording import listed


@dataclass(frozen=True)
class Overall:
    """One task over its scenarios. All the points of a sweep count as one scenario."""

    task: str
    scenarios: list[str]
    labels: list[str]
    """best first"""
    ranks: Floats
    """(scenarios, labels)"""
    friedman: Friedman
    p: float
    """Friedman's tie-corrected p, but no less than the chance that all scenarios agree"""
    critical_difference: float
    cliques: list[list[str]]
    """the runs of labels that Nemenyi's test cannot tell apart"""
    left_out: list[str]
    """the algorithms that did not take part in every scenario"""
    swept: bool
    unfinished: bool

    @property
    def mean_ranks(self) -> dict[str, float]:
        """By label, best first."""
        return dict(zip(self.labels, self.friedman.mean_ranks.tolist(), strict=True))

    @property
    def verdict(self) -> str:
        """One plain sentence."""
        over = f"ver {len(self.scenarios)} {self.task} scenarios"
        over = f"So far, o{over}" if self.unfinished else f"O{over}"
        leader, best = next(iter(self.mean_ranks.items()))
        level = [label for label, rank in self.mean_ranks.items() if rank == best]
        if len(level) > 1:
            return f"{over}, {listed(level)} share the best mean rank, {best:.3g}."
        claim = f"{over}, {leader} has the best mean rank, {best:.3g}"
        if not self.cliques or self.cliques[0][0] != leader:
            return f"{claim}, and is ahead of every other by more than chance."
        return f"{claim}, but these scenarios cannot tell it from {listed(self.cliques[0][1:])}."

    @property
    def note(self) -> str:
        """How to read the ranks."""
        notes = [
            f"Friedman's χ² with the tie correction is {self.friedman.chi2_tie_corrected:.3g} "
            f"(p = {self.p:.2g}); Nemenyi's critical difference is {self.critical_difference:.3g}."
        ]
        if self.swept:
            notes.append("The points of a sweep count as one scenario.")
        if self.left_out:
            notes.append(
                f"Left out, for want of a score on some scenario: {listed(self.left_out)}."
            )
        return " ".join(notes)


def overall(results: Results) -> list[Overall]:
    """For each task in which two algorithms or more met on two scenarios or more."""
    by_task: dict[str, list[Ranking]] = {}
    for contest in results.layout.contests:
        ranked = ranking(results, contest)
        if len(ranked.contenders) > 1:
            by_task.setdefault(contest.task, []).append(ranked)
    return [found for task, rankings in by_task.items() for found in _overall(task, rankings)]


def _overall(task: str, rankings: list[Ranking]) -> Iterator[Overall]:
    present = [{entrant.label for entrant in ranked.contenders} for ranked in rankings]
    everywhere = set.intersection(*present)
    entered = dict.fromkeys(v.label for r in rankings for v in r.contest.entrants.values())
    labels = [label for label in entered if label in everywhere]
    sweeps: dict[str, list[Floats]] = {}
    for ranked in rankings:
        sweeps.setdefault(ranked.contest.scenario.name, []).append(_ranks(ranked, labels))
    if len(labels) < 2 or len(sweeps) < 2:
        return
    ranks = np.array([midranks(np.sum(points, axis=0)) for points in sweeps.values()])
    order = np.argsort(ranks.sum(0), kind="stable")
    labels, ranks = [labels[i] for i in order], ranks[:, order]
    test = friedman(ranks)
    # The χ² approximation is too bold for a few scenarios: all agree with a chance of k!^(1 − N).
    p = max(test.p_tie_corrected, math.exp((1 - len(sweeps)) * math.lgamma(len(labels) + 1)))
    difference = critical_difference(len(labels), len(sweeps), ALPHA)
    cliques = nemenyi_cliques(test.mean_ranks, difference if p <= ALPHA else math.inf)
    yield Overall(
        task,
        list(sweeps),
        labels,
        ranks,
        test,
        p,
        difference,
        [[labels[i] for i in clique] for clique in cliques],
        [label for label in entered if label not in everywhere],
        swept=len(sweeps) < len(rankings),
        unfinished=any(e.statuses["missing"] for r in rankings for e in r.entrants),
    )


def _ranks(ranked: Ranking, labels: list[str]) -> Floats:
    merits = {entrant.label: entrant.merit for entrant in ranked.entrants}
    places = {merit: place for place, merit in enumerate(sorted(set(merits.values())))}
    return midranks([places[merits[label]] for label in labels])

"""A contest's outcome in one plain sentence."""

import math
from collections.abc import Sequence

import numpy as np

from truthrange.evaluation.judges.base import Metric
from truthrange.evaluation.statistics import seeds_needed
from truthrange.evaluation.verdicts.pairs import Duel
from truthrange.evaluation.verdicts.ranking import Entrant, Ranking

MAX_ADVISED_SEEDS = 10_000


def verdict(ranked: Ranking, fought: Sequence[Duel]) -> str:
    """Who wins and by how much, or that the seeds cannot tell and how many would."""
    if ranked.metric is None or not ranked.entrants[0].scored:
        return "No algorithm has a score."
    unfinished = any(entrant.statuses["missing"] for entrant in ranked.entrants)
    scope = ["so far"] * unfinished + ["on this recording"] * ranked.recorded
    claim = _claim(ranked, ranked.metric, fought)
    if scope:
        return f"{' '.join(scope).capitalize()}, {claim}."
    return f"{claim}."


def listed(labels: Sequence[str]) -> str:
    """Such as `a, b and c`, or `a, b, c and 7 others`."""
    names = [*labels[:3], f"{len(labels) - 3:,} others"] if len(labels) > 4 else list(labels)
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _claim(ranked: Ranking, metric: Metric, fought: Sequence[Duel]) -> str:
    leader, *others = ranked.contenders
    rivals = [(e, duel) for e, duel in zip(others, fought, strict=False) if e.scored]
    if not rivals:
        failed = f"; {listed([e.label for e in others])} failed" if others else ""
        return (
            f"{leader.label} is the only algorithm with a score{_lapses(leader, ', but')}{failed}"
        )
    unbeaten = [(rival, duel) for rival, duel in rivals if not duel.separated]
    undecided = [(rival, duel) for rival, duel in unbeaten if not duel.negligible]
    rival, duel = (undecided or unbeaten or rivals)[0]
    if not duel.wins + duel.ties + duel.losses:
        return f"{leader.label} and {rival.label} share no seed, so they cannot be compared"
    if not _comparable(leader, rival):
        return _uneven(leader, rival, duel, metric, wins=not unbeaten)
    if duel.difference <= 0 and duel.losses and not duel.negligible:
        return f"{leader.label} ranks first, but has no lead over {rival.label} seed by seed"
    if not unbeaten:
        claim = (
            f"{leader.label} wins: {_lead(leader, rival, duel, metric)}{_interval(ranked, duel)}"
        )
    elif not undecided or not duel.wins + duel.losses:
        claim = _equal(leader, [d for _, d in unbeaten if d.negligible or d is duel], metric)
    elif ranked.contest.repeats:
        claim = f"{leader.label} leads: {_lead(leader, rival, duel, metric)}"
        claim += ", but one recording cannot tell whether that holds elsewhere"
    else:
        level = ranked.contest.alpha / sum(not d.separated for d in fought)
        claim = _undecided(leader, rival, duel, metric, level, [e.label for e, _ in unbeaten])
    return claim + _caveat(leader, [e for e, _ in rivals])


def _comparable(leader: Entrant, rival: Entrant) -> bool:
    """Whether both failed and were skipped on the same seeds, so that their means compare."""
    same_failures = ((leader.losses == math.inf) == (rival.losses == math.inf)).all()
    return bool(same_failures) and leader.passed == rival.passed


def _uneven(leader: Entrant, rival: Entrant, duel: Duel, metric: Metric, *, wins: bool) -> str:
    lapses = [f"{e.label}{_lapses(e, '')}" for e in (rival, leader) if e.failed or e.passed]
    both = np.isfinite(leader.losses) & np.isfinite(rival.losses)
    claim = f"{leader.label} {'wins' if wins else 'ranks first'}: {' and '.join(lapses)}"
    if both.any() and (gap := float((rival.losses[both] - leader.losses[both]).mean())):
        ahead = leader if gap > 0 else rival
        claim += f"; where both scored, {ahead.label} is ahead by {_amount(abs(gap), metric)}"
        claim += f" in {metric.name}"
    return claim + ("" if duel.separated else ", so neither is shown to be better")


def _lead(leader: Entrant, rival: Entrant, duel: Duel, metric: Metric) -> str:
    way = metric.better if isinstance(metric.better, str) else f"closer to {metric.better:g}"
    whole = not (leader.statuses["missing"] or rival.statuses["missing"])
    share = duel.difference / rival.mean_loss if whole and rival.mean_loss > 0 else 0.0
    relative = f" ({share:.0%})" if metric.better == "lower" and 0.01 <= share < 0.995 else ""
    amount = _amount(duel.difference, metric)
    return f"its {metric.name} is {amount}{relative} {way} than that of {rival.label}"


def _interval(ranked: Ranking, duel: Duel) -> str:
    if duel.high - duel.low < 1e-6 * duel.difference:
        return " on every seed"
    level = f"{100 * (1 - ranked.contest.alpha):.4g}%"
    places = max(0, 1 - math.floor(math.log10(min((duel.high - duel.low) / 2, duel.low))))
    ends = (
        f"{x:,.{places}f}" if places < 8 and x < 1e9 else f"{x:.3g}" for x in (duel.low, duel.high)
    )
    return f" ({level} interval {' to '.join(ends)})"


def _equal(leader: Entrant, equals: list[Duel], metric: Metric) -> str:
    names = listed([leader.label, *(duel.second for duel in equals)])
    if not any(duel.wins + duel.losses for duel in equals):
        return f"{names} share first place, with the same {metric.name} on every seed"
    most = max(max(-duel.low, duel.high) for duel in equals if duel.negligible)
    return f"{names} share first place, within {_amount(most, metric)} in {metric.name}"


def _undecided(
    leader: Entrant, rival: Entrant, duel: Duel, metric: Metric, level: float, unbeaten: list[str]
) -> str:
    count = duel.wins + duel.ties + duel.losses
    seeds = f"{count:,} seeds" if count > 1 else "one seed"
    claim = f"{leader.label} cannot be told from {listed(unbeaten)} with {seeds}"
    claim += f": {_lead(leader, rival, duel, metric)}"
    if count < 2:
        return f"{claim}, and it takes more seeds to say how much of that is chance"
    needed = max(seeds_needed(duel.effect, level), 1.2 * count)
    if needed > MAX_ADVISED_SEEDS:
        return f"{claim}, and it would take more than {MAX_ADVISED_SEEDS:,} seeds to confirm that"
    rounded = float(f"{math.ceil(needed):.2g}")
    return f"{claim}, and about {rounded:,.0f} seeds would confirm such a lead"


def _caveat(leader: Entrant, rivals: list[Entrant]) -> str:
    """The reason why a better mean stands lower in the table."""
    for rival in rivals:
        if rival.mean_loss < leader.mean_loss and (rival.failed or rival.passed):
            return f"; {rival.label} has a better mean{_lapses(rival, ', but')}"
    return _lapses(leader, f"; even {leader.label}")


def _lapses(entrant: Entrant, opening: str) -> str:
    counts = {"failed": entrant.failed, "has no score": entrant.passed}
    lapses = " and ".join(f"{what} on {count:,}" for what, count in counts.items() if count)
    return f"{opening} {lapses} of {len(entrant.losses):,} seeds" if lapses else ""


def _amount(value: float, metric: Metric) -> str:
    number = f"{value:,.0f}" if 1e3 <= value < 1e9 else f"{value:.3g}"
    return f"{number} {metric.unit}".rstrip()

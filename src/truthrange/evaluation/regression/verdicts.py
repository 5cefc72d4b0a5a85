"""Is a change real, and large enough to count?"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import median_low

import numpy as np

from truthrange.evaluation.regression.changes import SINGLE_TIMING, Change
from truthrange.evaluation.regression.findings import Finding, Verdict
from truthrange.evaluation.regression.rules import COST_SIZES, Size
from truthrange.evaluation.regression.snapshot import COST_NAMES
from truthrange.evaluation.statistics import holm, seeds_needed
from truthrange.evaluation.tournament.records import SECONDS

ALPHA = 0.01
"""for all two-sided tests of a comparison together"""
BEYOND_RIVALS, LEAST_SLOWDOWN = 1.3, 1.15
MAX_RIVALS = 100
SUSPECT = Size(0.25, COST_SIZES[SECONDS.name].floor)
"""A slowdown that is put down to the machine, but not in silence."""


def verdicts(changes: list[Change]) -> Iterator[Finding]:
    """A finding for each change. Those that moved at all share one Holm correction."""
    changes = _allow_for_the_machine(changes)
    tested = [bool(change.losses.any()) and not change.exact for change in changes]
    adjusted = holm(np.where(tested, [change.test.p for change in changes], math.nan))
    bettered = {
        (c.scenario, c.algorithm)
        for c in changes
        if c.name not in COST_NAMES and not c.rule.diagnostic and c.losses.sum() < 0
    }
    alpha = ALPHA / max(sum(tested), 1)
    for c, p in zip(changes, adjusted.tolist(), strict=True):
        verdict, remark = _verdict(c, p, alpha) if c.losses.any() else ("unchanged", "")
        if verdict == "regression" and c.rule.diagnostic and (c.scenario, c.algorithm) in bettered:
            verdict, remark = "note", "a diagnostic, beside a main metric that got better"
        base, new = float(c.base.mean()), float(c.new.mean())
        text = f"{base:.4g} → {new:.4g} {c.rule.metric.unit}".strip()
        if remark:
            text += f", {_amount(c, c.loss)} {'worse' if c.loss > 0 else 'better'}; {remark}"
        yield Finding(
            verdict, text, c.scenario, c.algorithm, c.name, base, new, None if math.isnan(p) else p
        )


def _allow_for_the_machine(changes: list[Change]) -> list[Change]:
    """The other algorithms show how busy the machine was, best those that took turns with it."""
    most = math.log1p(COST_SIZES[SECONDS.name].share)
    by_scenario: dict[str, list[Change]] = defaultdict(list)
    for change in changes:
        # One that gained more than a busy machine explains has changed itself.
        if change.name == SECONDS.name and len(change.base) > 2 and change.loss > -most:
            by_scenario[change.scenario].append(change)
    elsewhere = [change for own in by_scenario.values() for change in own][:MAX_RIVALS]

    def allowing(change: Change) -> Change:
        if change.name != SECONDS.name or change.rule.given:
            return change
        near, far = (
            [rival.loss for rival in rivals if rival.algorithm != change.algorithm]
            for rivals in (by_scenario[change.scenario][:MAX_RIVALS], elsewhere)
        )
        if not (near or far) or (drift := median_low(near or far)) > most:
            return change
        ratio = max(BEYOND_RIVALS * math.exp(drift), LEAST_SLOWDOWN)
        size = replace(change.rule.size, share=ratio - 1)
        return replace(change, rule=replace(change.rule, size=size))

    return [allowing(change) for change in changes]


def _verdict(change: Change, p: float, alpha: float) -> tuple[Verdict, str]:
    """`p` is corrected, and `alpha` is the level that the strictest test must reach."""
    least, count = change.least(change.rule.size), len(change.losses)
    timed = change.name == SECONDS.name
    real = p <= ALPHA or change.unanimous
    if real and change.loss > least and not change.looks_like_load:
        return "regression", _basis(change, p)
    if real and -change.loss > max(least, change.least(COST_SIZES[SECONDS.name]) * timed):
        return "improvement", _basis(change, p)
    if (
        real
        and timed
        and change.loss > (least if change.rule.given else min(least, change.least(SUSPECT)))
    ):
        return "undecided", "a busy machine would do that: run both again"
    if change.exact or change.rule.diagnostic or change.test.high <= least:
        return "unchanged", ""
    if count == 1:
        return (
            "undecided",
            f"one trial shows only a loss of {_amount(change, change.least(SINGLE_TIMING))}",
        )
    remark = f"{count} seeds cannot rule out a loss of {_amount(change, float(change.test.high))}"
    spread = float(np.std(change.losses, ddof=1))
    needed = seeds_needed(max(change.loss, least) / spread, alpha) if spread else 0
    return "undecided", remark + (f"; about {needed:,} would" if count < needed < math.inf else "")


def _basis(change: Change, p: float) -> str:
    count = len(change.losses)
    if p <= ALPHA:
        return f"p = {p:.1g} over {count} seeds"
    if change.exact:
        return "on the one episode"
    return f"on {np.count_nonzero(change.losses)} of {count} seeds, and the reverse on none"


def _amount(change: Change, loss: float) -> str:
    if not change.by_ratio:
        return f"{abs(loss):.3g} {change.rule.metric.unit}".strip()
    if abs(loss) > math.log(2):
        return f"{math.exp(min(abs(loss), 700)):.3g}×"
    return f"{abs(math.expm1(loss)):.1%}"

"""Is a change real, and large enough to count?"""

import math
from collections.abc import Iterator

import numpy as np

from truthrange.evaluation.regression.changes import SINGLE_TIMING, Change
from truthrange.evaluation.regression.findings import Finding, Verdict
from truthrange.evaluation.regression.rules import COST_SIZES, PACED_SIZE
from truthrange.evaluation.regression.snapshot import COST_NAMES
from truthrange.evaluation.statistics import holm, seeds_needed
from truthrange.evaluation.tournament.records import SECONDS

ALPHA = 0.01
"""for all two-sided tests of a comparison together"""


def verdicts(changes: list[Change]) -> Iterator[Finding]:
    """A finding for each change. Those that moved at all share one Holm correction."""
    tested = [bool(change.losses.any()) and not change.exact for change in changes]
    adjusted = holm(np.where(tested, [change.p for change in changes], math.nan))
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
        text += " at one pace" * c.paced
        if c.gross and not c.exact:
            text += f"; {remark}"
        elif remark:
            text += f", {_amount(c, c.loss)} {'worse' if c.loss > 0 else 'better'}; {remark}"
        yield Finding(
            verdict, text, c.scenario, c.algorithm, c.name, base, new, None if math.isnan(p) else p
        )


def _verdict(change: Change, p: float, alpha: float) -> tuple[Verdict, str]:
    """`p` is corrected, and `alpha` is the level that the strictest test must reach."""
    least, count = change.least(change.rule.size), len(change.losses)
    timed = change.name == SECONDS.name
    if change.gross and not change.exact:
        worse = np.count_nonzero(change.losses > 0)
        return "regression", f"a gross loss, with {worse} of {count} seeds worse"
    real = p <= ALPHA or change.unanimous
    if real and change.loss > least and not change.looks_like_load:
        return "regression", _basis(change, p)
    if real and -change.loss > max(least, change.least(COST_SIZES[SECONDS.name]) * timed):
        return "improvement", _basis(change, p)
    if (
        real
        and timed
        and change.loss > (least if change.rule.given else min(least, change.least(PACED_SIZE)))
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

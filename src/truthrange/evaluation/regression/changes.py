"""Is a metric's change real, and large enough to count?"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median_low

import numpy as np

from truthrange.arrays import Floats
from truthrange.evaluation.regression.findings import Finding, Verdict
from truthrange.evaluation.regression.rules import COST_SIZES, Rule, Size
from truthrange.evaluation.regression.snapshot import COST_NAMES
from truthrange.evaluation.statistics import Paired, holm, paired, seeds_needed
from truthrange.evaluation.tournament.records import SECONDS

ALPHA = 0.01
"""for all two-sided tests of a comparison together"""
FEW_SEEDS = 10
BEYOND_RIVALS, LEAST_SLOWDOWN = 1.3, 1.1
SINGLE_TIMING = Size(1.0, 0.01)
"""The slowdown that one or two trials can show: alone, a trial is at times 70% late."""
_ZERO = 1e-12


@dataclass(frozen=True)
class Change:
    """One metric of one pair, on the (seeds,) that have it in both runs."""

    scenario: str
    algorithm: str
    rule: Rule
    base: Floats
    new: Floats
    repeats: bool
    """every seed is the same episode"""

    @property
    def name(self) -> str:
        """The metric's."""
        return self.rule.metric.name

    @cached_property
    def by_ratio(self) -> bool:
        """Errors and times change by factors, and one lost track must not drown the other seeds."""
        if self.name in COST_NAMES:
            return self.name == SECONDS.name
        return self.rule.metric.better == "lower" and min(self.base.min(), self.new.min()) > _ZERO

    @cached_property
    def losses(self) -> Floats:
        """How much worse each seed got: a difference, or the logarithm of a ratio."""
        if self.by_ratio:
            return np.log(np.maximum(self.new, _ZERO) / np.maximum(self.base, _ZERO))
        loss = self.rule.metric.loss
        return np.array([loss(b) - loss(a) for a, b in zip(self.base, self.new, strict=True)])

    @cached_property
    def test(self) -> Paired:
        """Of the mean loss, with a one-sided 95% bound at each end."""
        losses = self.losses
        if self.name in COST_NAMES:  # a worker's first trial is an outlier
            ordered, cut = np.sort(losses), len(losses) // 10
            losses = np.clip(losses, ordered[cut], ordered[-1 - cut])
        return paired(losses, np.zeros_like(losses), 0.1)

    @property
    def loss(self) -> float:
        """The mean of the losses."""
        return float(self.test.difference)

    def least(self, size: Size) -> float:
        """A size on the scale of the losses."""
        if self.by_ratio:
            typical = math.exp(np.log(np.maximum(self.base, _ZERO)).mean())
            return math.log1p(size.at(typical) / typical)
        best = self.rule.metric.better
        scale = max(abs(float(self.base.mean())), 0.0 if isinstance(best, str) else abs(best))
        return max(size.at(scale), _ZERO)

    @cached_property
    def exact(self) -> bool:
        """There is no chance to allow for: one episode, and the same score on every seed."""
        same = self.repeats and np.ptp(self.base) == np.ptp(self.new) == 0
        return self.name != SECONDS.name and bool(same or len(self.base) == 1)

    @cached_property
    def unanimous(self) -> bool:
        """All seeds agree, and are evidence without a test, which would have no power."""
        count, losses = len(self.losses), self.losses * np.sign(self.loss)
        if self.name == SECONDS.name:
            margin = math.log(LEAST_SLOWDOWN) + self.least(self.rule.size)
            least = margin if count > 2 else max(margin, self.least(SINGLE_TIMING))
            return count < FEW_SEEDS and bool(losses.min() > least)
        # A score that differs from seed to seed, yet comes back to the digit on most, is not
        # random: what changed on the other seeds is the code's doing.
        reproduced = len(np.unique(self.base)) == count and 2 * np.sum(losses == 0) > count
        sure = count < FEW_SEEDS or self.exact or (reproduced and self.name not in COST_NAMES)
        return bool(sure and losses.min() >= 0)


def verdicts(changes: list[Change]) -> Iterator[Finding]:
    """A finding for each change. Those that moved at all share one Holm correction."""
    changes = _allow_for_the_machine(changes)
    tested = [change.losses.any() and not change.exact for change in changes]
    adjusted = holm([c.test.p if t else math.nan for c, t in zip(changes, tested, strict=True)])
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
    """A scenario's algorithms take turns, so the others show how busy the machine was."""
    timed: dict[str, list[Change]] = defaultdict(list)
    for change in changes:
        if change.name == SECONDS.name and len(change.base) > 2:
            timed[change.scenario].append(change)

    def allowing(change: Change) -> Change:
        size = change.rule.size
        if size is not COST_SIZES[SECONDS.name]:
            return change
        others = [other.loss for other in timed[change.scenario] if other is not change]
        if not others or (drift := math.exp(median_low(others))) > 1 + size.share:
            return change  # more than a busy machine explains: they may share the slow code
        # One rival that got faster says nothing of the machine.
        ratio = max(BEYOND_RIVALS * (drift if others[1:] else max(drift, 1.0)), LEAST_SLOWDOWN)
        return replace(change, rule=replace(change.rule, size=Size(ratio - 1, size.floor)))

    return [allowing(change) for change in changes]


def _verdict(change: Change, p: float, alpha: float) -> tuple[Verdict, str]:
    """`p` is corrected, and `alpha` is the level that the strictest test must reach."""
    least, count = change.least(change.rule.size), len(change.losses)
    large = (
        least if change.loss > 0 else max(least, change.least(COST_SIZES.get(change.name, Size())))
    )
    if abs(change.loss) > large and (p <= ALPHA or change.unanimous):
        moved = f"on {np.count_nonzero(change.losses)} of {count} seeds, and the reverse on none"
        basis = "on the one episode" if change.exact else moved
        basis = f"p = {p:.1g} over {count} seeds" if p <= ALPHA else basis
        return "regression" if change.loss > 0 else "improvement", basis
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


def _amount(change: Change, loss: float) -> str:
    if not change.by_ratio:
        return f"{abs(loss):.3g} {change.rule.metric.unit}".strip()
    if abs(loss) > math.log(2):
        return f"{math.exp(min(abs(loss), 700)):.3g}×"
    return f"{abs(math.expm1(loss)):.1%}"

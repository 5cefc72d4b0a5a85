"""How one metric of one pair moved between two runs."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from truthrange.arrays import Floats
from truthrange.evaluation.regression.rules import PACED_SIZE, Rule, Size
from truthrange.evaluation.regression.snapshot import COST_NAMES
from truthrange.evaluation.statistics import Paired, paired, wilcoxon_p
from truthrange.evaluation.tournament.records import SECONDS

FEW_SEEDS = 10
TRIAL_NOISE = math.log(1.08)
SINGLE_TIMING = Size(1.0, 0.01)
"""The slowdown that one or two trials can show: alone, a trial is at times 70% late."""
GROSS_SIZES, GROSS_SPREADS, GROSS_MEANS = 10, 3, 9
"""A gross loss is ten sizes, and three of the base's standard deviations or nine times its mean."""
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
    paced: bool = False
    """they are times, with the machine's changes of pace taken out"""

    def at_one_pace(self, base_pace_s: Floats, new_pace_s: Floats) -> "Change":
        """These times as if the fixed workload had always taken what it usually did in the base."""
        if not (np.minimum(base_pace_s, new_pace_s) > 0).all():
            return self
        usual_s = np.median(base_pace_s)
        base, new = self.base * usual_s / base_pace_s, self.new * usual_s / new_pace_s
        rule = self.rule if self.rule.given else replace(self.rule, size=PACED_SIZE)
        return replace(self, rule=rule, base=base, new=new, paced=True)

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
        return self._gaps

    @cached_property
    def _gaps(self) -> Floats:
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

    @cached_property
    def p(self) -> float:
        """Student's or, if smaller, Wilcoxon's, which a few very large losses do not blunt.

        Both are two-sided, so together they call a loss no more often than their level.
        """
        p, losses = float(self.test.p), self.losses
        if self.name in COST_NAMES or np.sign(losses).sum() * self.loss <= 0:
            return p
        return min(p, wilcoxon_p(losses, np.zeros_like(losses)))

    @cached_property
    def gross(self) -> bool:
        """The mean itself got far worse, if only through a few seeds, where no test has power."""
        if self.name in COST_NAMES or self.rule.diagnostic:
            return False
        loss, mean = float(self._gaps.mean()), abs(float(self.base.mean()))
        one_way = -self._gaps.clip(max=0).mean() < loss / GROSS_SIZES
        far = loss > GROSS_SPREADS * self.base.std() or (
            loss > GROSS_MEANS * mean and self.base.min() >= 0
        )
        return bool(one_way and far and loss > GROSS_SIZES * self._least_gap(self.rule.size))

    @property
    def loss(self) -> float:
        """The mean of the losses."""
        return float(self.test.difference)

    def least(self, size: Size) -> float:
        """A size on the scale of the losses."""
        if self.by_ratio:
            typical = math.exp(np.log(np.maximum(self.base, _ZERO)).mean())
            return math.log1p(size.at(typical) / typical)
        return self._least_gap(size)

    def _least_gap(self, size: Size) -> float:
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
            margin = TRIAL_NOISE + self.least(self.rule.size)
            least = margin if count > 2 else max(margin, self.least(SINGLE_TIMING))
            return count < FEW_SEEDS and bool(losses.min() > least)
        # A score that differs from seed to seed, yet comes back to the digit on most, is not
        # random: what changed on the other seeds is the code's doing.
        reproduced = len(np.unique(self.base)) == count and 2 * np.sum(losses == 0) > count
        sure = count < FEW_SEEDS or self.exact or (reproduced and self.name not in COST_NAMES)
        return bool(sure and losses.min() >= 0)

    @property
    def looks_like_load(self) -> bool:
        """Time rose, but too little on the fastest tenth of trials, which other work spares."""
        if self.name != SECONDS.name or self.loss > math.log(2):
            return False
        if len(self.base) < FEW_SEEDS:  # they are over too soon for the load to change
            return not self.unanimous
        base, new = (
            np.log(np.maximum(np.sort(run)[: len(run) // 10], _ZERO)).mean()
            for run in (self.base, self.new)
        )
        return bool(new - base < self.least(self.rule.size) - TRIAL_NOISE)

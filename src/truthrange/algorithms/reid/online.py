"""Decisions made as people arrive: seen before, or new?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from truthrange.algorithms.reid.calibration import LEAST_PEOPLE
from truthrange.algorithms.reid.entrants import GOGXQDA
from truthrange.arrays import Floats
from truthrange.errors import Skip
from truthrange.tasks.reid import NEW, Matches, Observation, ReidEpisode

_CHUNK = 256

_SHARES = np.linspace(0.005, 0.995, 100)
"""The shares of newcomers that are weighed against each other."""

_PRIOR_PROBES = 40
"""The training counts as so many probes at most, so that another kind of stream outweighs it."""


@dataclass
class Online(GOGXQDA):
    """gog-xqda on arrival: names an earlier sighting or says "new", and grows its gallery."""

    threshold: Annotated[
        float, Field(gt=0, lt=1, description="a probe is new if its chance of being so is higher")
    ] = 0.5

    def fit(self, training: Sequence[ReidEpisode]) -> None:
        super().fit(training)
        if self._odds is None:
            raise Skip(f"its threshold needs {LEAST_PEOPLE} training people who can be told apart")
        self._prior = _prior(training)

    def predict(self, observation: Observation) -> Matches:
        assert self._odds is not None
        known, count = len(observation.gallery), len(observation.probes)
        points = self.place((*observation.gallery, *observation.probes))
        distances = np.empty((count, known), np.float32)
        nearest, evidence = np.full(count, NEW), np.empty(count)
        for start in range(0, count, _CHUNK):
            stop = known + start + _CHUNK
            rows = points[known + start : stop].distances(points[:stop])
            distances[start : start + _CHUNK] = rows[:, :known]
            for probe, row in enumerate(rows, start):
                earlier = row[: known + probe]
                evidence[probe] = self._odds.evidence(earlier[None])[0]
                nearest[probe] = earlier.argmin() if len(earlier) else NEW
        recognised = np.where(_chances(evidence, self._prior) > self.threshold, NEW, nearest)
        return Matches(distances, self._odds.novelty(distances), recognised)


def _prior(training: Sequence[ReidEpisode]) -> Floats:
    """The log-density of _SHARES, a beta. Episodes without newcomers were seldom streams."""
    new = probes = 0
    for truth in filter(None, (episode.truth for episode in training)):
        if count := len(np.setdiff1d(truth.probes, truth.gallery)):
            new, probes = new + count, probes + len(truth.probes)
    weight = _PRIOR_PROBES / max(probes, _PRIOR_PROBES)
    return np.asarray(weight * (new * np.log(_SHARES) + (probes - new) * np.log1p(-_SHARES)))


def _chances(evidence: Floats, prior: Floats) -> Floats:
    """(p,) that each probe is new, given the evidence of it and of the earlier ones.

    With a share s of newcomers and a likelihood ratio r, a probe's likelihood is s r + 1 − s.
    """
    from scipy.special import expit, softmax

    even = expit(evidence)[:, None]
    new, either = _SHARES * even, _SHARES * even + (1 - _SHARES) * (1 - even)
    beliefs = softmax(prior + np.log(either).cumsum(axis=0), axis=1)
    return np.asarray((beliefs * new / either).sum(axis=1))

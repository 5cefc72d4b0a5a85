"""Decisions made as people arrive: seen before, or new?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from truthrange.algorithms.reid.calibration import LEAST_PEOPLE
from truthrange.algorithms.reid.entrants import GOGXQDA
from truthrange.errors import Skip
from truthrange.tasks.reid import NEW, Matches, Observation, ReidEpisode

_CHUNK = 256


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

    def predict(self, observation: Observation) -> Matches:
        assert self._odds is not None
        known, count = len(observation.gallery), len(observation.probes)
        points = self.place((*observation.gallery, *observation.probes))
        distances = np.empty((count, known), np.float32)
        recognised = np.full(count, NEW)
        for start in range(0, count, _CHUNK):
            stop = known + start + _CHUNK
            rows = points[known + start : stop].distances(points[:stop])
            distances[start : start + _CHUNK] = rows[:, :known]
            for probe, row in enumerate(rows, start):
                earlier = row[: known + probe]
                if self._odds.novelty(earlier[None])[0] <= self.threshold:
                    recognised[probe] = earlier.argmin()
        return Matches(distances, self._odds.novelty(distances), recognised)

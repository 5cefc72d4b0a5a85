"""The judge of the reid task."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from truthrange.evaluation.judges.base import Judge, Picture, Scores, Sketch, Training
from truthrange.evaluation.judges.reid.estimates import as_matches
from truthrange.evaluation.judges.reid.scores import METRICS, score_matches
from truthrange.files.disk import replacing
from truthrange.tasks.reid import Matches, ReidEpisode


class ReidJudge(Judge):
    """Scores and draws ranked galleries. Drawing and file libraries are imported on first use."""

    metrics = METRICS
    sketched_seeds = 10

    def accept(self, episode: ReidEpisode, estimate: Any) -> Matches:
        return as_matches(estimate, episode.observation)

    def score(self, episode: ReidEpisode, estimate: Matches) -> Scores:
        return score_matches(episode, estimate)

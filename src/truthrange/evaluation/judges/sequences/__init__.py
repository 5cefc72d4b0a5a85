"""The judge of the sequences task."""

from typing import Any

from truthrange.errors import InputError
from truthrange.evaluation.judges.base import Judge, Scores
from truthrange.evaluation.judges.sequences.estimates import as_classified
from truthrange.evaluation.judges.sequences.scores import METRICS, score_clips, score_detections
from truthrange.tasks.sequences import Classified, SequencesEpisode


class SequencesJudge(Judge):
    """Scores and draws clips. Drawing and file libraries are imported only when they are used."""

    metrics = METRICS

    def accept(self, episode: SequencesEpisode, estimate: Any) -> Classified:
        return as_classified(estimate, episode.observation)

    def score(self, episode: SequencesEpisode, estimate: Classified) -> Scores:
        if episode.truth is None:
            raise InputError("This episode has no truth to score against.")
        score = score_detections if episode.observation.detect else score_clips
        return score(episode.truth, estimate)

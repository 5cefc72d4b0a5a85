"""The judge of the discovery task."""

from typing import Any

from truthrange.arrays import Floats
from truthrange.errors import InputError
from truthrange.evaluation.judges.base import Judge, Scores
from truthrange.evaluation.judges.discovery.estimates import as_scores
from truthrange.evaluation.judges.discovery.scores import (
    METRICS,
    effort_scores,
    ranking_scores,
    scored_sites,
)
from truthrange.tasks.discovery import DiscoveryEpisode


class DiscoveryJudge(Judge):
    """Scores and draws a search. Drawing and file libraries are imported only when used."""

    metrics = METRICS
    sketched_seeds = 30

    def accept(self, episode: DiscoveryEpisode, estimate: Any) -> Floats:
        return as_scores(estimate, len(episode.observation.stop_counts))

    def score(self, episode: DiscoveryEpisode, estimate: Floats) -> Scores:
        if episode.truth is None:
            raise InputError("This episode has no truth to score against.")
        scored = scored_sites(episode.observation)
        ranking = ranking_scores(episode.truth.foreground[scored], estimate[scored])
        return ranking | effort_scores(episode.observation, episode.truth)

"""The judge of the pipeline task."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from truthrange.algorithms.estimates.discovery import as_scores
from truthrange.algorithms.estimates.tracking import as_tracks
from truthrange.errors import InputError
from truthrange.evaluation.judges.base import (
    Judge,
    Picture,
    Scores,
    Sketch,
    Sketches,
    Training,
    truth_of,
)
from truthrange.evaluation.judges.pipeline.scores import METRICS, score_chain
from truthrange.evaluation.judges.pipeline.sketches import sketch_trial
from truthrange.tasks.pipeline import Findings, PipelineEpisode


class PipelineJudge(Judge):
    """Scores and draws the chain. Drawing and file libraries are imported only when used."""

    metrics = METRICS
    sketched_seeds = 30

    def accept(self, episode: PipelineEpisode, estimate: Any) -> Findings:
        """`Findings`, or their scores alone. Tracks outside the sample are dropped."""
        given = estimate if isinstance(estimate, Findings) else Findings(estimate)
        observation = episode.observation
        try:
            scores = as_scores(given.scores, len(observation.analyst.survey.sites_m))
        except InputError as error:
            if observation.analyst.graph is not None:
                raise
            raise InputError(f"{error} Sites are those given to `analyst.open`.") from None
        tracks = None if given.tracks is None else observation.sampled(as_tracks(given.tracks))
        return Findings(scores, tracks)

    def score(self, episode: PipelineEpisode, estimate: Findings) -> Scores:
        return score_chain(episode, estimate)

    def sketch(self, episode: PipelineEpisode, estimate: Findings) -> Sketch:
        return sketch_trial(episode, estimate)

    def pictures(self, sketches: Sketches, colours: Mapping[str, str]) -> Iterator[Picture]:
        """The pictures "funnel", "roc" and "sites"."""
        from truthrange.evaluation.judges.discovery.search_charts import draw_site_roc
        from truthrange.evaluation.judges.pipeline.charts import draw_funnel, draw_sites

        yield from draw_funnel(sketches, colours)
        yield from draw_site_roc(sketches, colours, "The group's sites")
        for name, seeds in sketches.items():
            if seeds and seeds[0]:
                yield draw_sites(name, seeds[0])
                break

    def animate(self, episode: PipelineEpisode, estimate: Findings | None, path: Path) -> None:
        """The analyst's search as it grows. Without one, the busiest window's traffic."""
        from truthrange.evaluation.judges.discovery.graph_pictures import film_search
        from truthrange.evaluation.judges.pipeline.audit import Audit
        from truthrange.evaluation.judges.pipeline.excerpts import busiest_s, excerpt
        from truthrange.evaluation.judges.tracking.animation import animate

        audit = None if estimate is None else Audit(episode, estimate.scores)
        if audit and len(audit.search.oracle.log):
            film_search(audit.search, audit.truth.graph, path)
        else:
            animate(excerpt(episode, 1, busiest_s(truth_of(episode)))[0], None, path)

    def export(self, episode: PipelineEpisode, folder: Path, training: Training = list) -> None:
        from truthrange.evaluation.judges.pipeline.city_files import export

        export(episode, folder)

    def write_estimate(self, episode: PipelineEpisode, estimate: Findings, path: Path) -> None:
        from truthrange.evaluation.judges.pipeline.tables import write_findings

        write_findings(episode, estimate, path)

    def read_estimate(self, episode: PipelineEpisode, path: Path) -> Findings:
        from truthrange.evaluation.judges.pipeline.tables import read_findings

        return read_findings(path)

    def write_log(self, episode: PipelineEpisode, path: Path) -> None:
        from truthrange.evaluation.judges.pipeline.tables import write_log

        write_log(episode, path)

    def read_log(self, episode: PipelineEpisode, path: Path) -> PipelineEpisode:
        from truthrange.evaluation.judges.pipeline.tables import read_log

        return read_log(episode, path)

"""The report's figures: its own, and those of each task's judge, as SVG."""

import io
import itertools
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from matplotlib import rc_context
from matplotlib.figure import Figure

from truthrange.errors import InputError
from truthrange.evaluation.judges.base import Picture
from truthrange.evaluation.judges.look import PALETTE, shortened, styled_figure
from truthrange.evaluation.plugins.component import judge_of
from truthrange.evaluation.report.leaderboard import Board, Mean, Standing, direction
from truthrange.evaluation.tournament.results import Results

MAX_DRAWN = 10
"""Pictures show this many of the best algorithms."""

_METADATA = ("Creator", "Date", "Format", "Type")


@dataclass(frozen=True)
class Image:
    """A figure as an <svg> element. Matplotlib has escaped the text in it."""

    caption: str
    svg: str


def colours_of(results: Results) -> dict[str, str]:
    """One colour for each algorithm, throughout the report."""
    by_task: dict[str, dict[str, None]] = {}
    for contest in results.layout.contests:
        labels = dict.fromkeys(variant.label for variant in contest.entrants.values())
        by_task.setdefault(contest.task, {}).update(labels)
    return {
        label: colour
        for labels in by_task.values()
        for label, colour in zip(labels, itertools.cycle(PALETTE))
    }


def images(results: Results, board: Board, colours: Mapping[str, str]) -> list[Image]:
    """The figures of one contest."""
    pictures = itertools.chain(_ranking(board, colours), _of_task(results, board, colours))
    return [Image(picture.caption, _svg(picture.figure)) for picture in pictures]


def _of_task(results: Results, board: Board, colours: Mapping[str, str]) -> Iterator[Picture]:
    try:
        judge = judge_of(board.contest.task)
    except InputError:  # the task's package is not installed here; the scores need no judge
        return
    seeds, sketches = results.sketches(board.contest)
    best = [s.label for s in board.standings if s.label in sketches][:MAX_DRAWN]
    if not best:
        return
    for picture in judge.pictures({label: sketches[label] for label in best}, colours):
        alone = picture.one_seed or len(seeds) == 1
        shown = f" Seed {seeds[0]}." if alone else f" Over {len(seeds)} seeds."
        caption = picture.caption + ("" if board.contest.repeats else shown)
        yield Picture(picture.name, caption, picture.figure)


def _ranking(board: Board, colours: Mapping[str, str]) -> Iterator[Picture]:
    metric = board.ranked_by
    if metric is None:
        return
    scored = [(s, s.scores.get(metric.name)) for s in board.standings]
    means = [(s, mean) for s, mean in scored if isinstance(mean, Mean) and mean.margin is not None]
    if len(means := means[: 3 * MAX_DRAWN]) < 2:
        return
    with styled_figure(0.7 + 0.3 * len(means)) as figure:
        axes = figure.subplots()
        for row, (standing, mean) in enumerate(means):
            axes.errorbar(mean.value, row, xerr=mean.margin, fmt="o", color=colours[standing.label])
        axes.set_yticks(range(len(means)), [_row_label(standing) for standing, _ in means])
        axes.set_ylim(len(means) - 0.5, -0.5)
        lowest = min(mean.value - (mean.margin or 0) for _, mean in means)
        if 0 < 30 * lowest < max(mean.value for _, mean in means):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlabel(f"{metric.name} ({direction(metric)})")
    yield Picture("ranking", f"Mean {metric.name} with its 95% interval, best first.", figure)


def _row_label(standing: Standing) -> str:
    whole = standing.statuses["ok"] == standing.statuses.total()
    return shortened(standing.label) + ("" if whole else f" ({standing.tally})")


def _svg(figure: Figure) -> str:
    drawn = io.StringIO()
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        # The browser draws the text, with fonts for scripts that Matplotlib's own font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(drawn, format="svg", metadata=dict.fromkeys(_METADATA))
    return "<svg" + drawn.getvalue().partition("<svg")[2]

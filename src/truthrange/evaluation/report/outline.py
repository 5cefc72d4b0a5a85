"""What a report holds, for the page and for the export alike."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

from truthrange.evaluation.judges.base import Metric, Picture
from truthrange.evaluation.report import tables
from truthrange.evaluation.report.curves import draw_sweep
from truthrange.evaluation.report.figures import draw_task
from truthrange.evaluation.report.leaderboard import Board, boards
from truthrange.evaluation.report.pareto import draw_pareto
from truthrange.evaluation.report.pens import MAX_DRAWN, Pen, pens_of
from truthrange.evaluation.report.ranks_chart import draw_ranks
from truthrange.evaluation.report.saving import Drawing
from truthrange.evaluation.report.standings_chart import draw_standings
from truthrange.evaluation.report.sweeps import grouped, point_of, setting, sweeps
from truthrange.evaluation.report.table import Table
from truthrange.evaluation.tournament.results import Results
from truthrange.evaluation.verdicts import Overall, overall


@dataclass(frozen=True)
class Summary:
    """The section of one task over its scenarios."""

    overall: Overall
    pens: Mapping[str, Pen]

    @property
    def title(self) -> str:
        """Its heading."""
        return f"Overall: {self.overall.task}"

    @property
    def leader(self) -> str:
        """The algorithm that its verdict is about."""
        return self.overall.labels[0]

    @property
    def verdict(self) -> str:
        """One sentence."""
        return self.overall.verdict

    @property
    def tables(self) -> list[Table]:
        """The main one first."""
        return [tables.ranks_table(self.overall)]

    @property
    def drawings(self) -> list[Drawing]:
        """Its figures, not yet drawn."""
        return [partial(draw_ranks, self.overall, self.pens)]


@dataclass(frozen=True)
class Section:
    """The section of one scenario, with a board for each point if it is swept."""

    results: Results
    boards: list[Board]
    pens: Mapping[str, Pen]

    @property
    def swept(self) -> bool:
        """Whether it has several points."""
        return len(self.boards) > 1

    @property
    def title(self) -> str:
        """Its heading."""
        scenario = self.boards[0].contest.scenario
        return scenario.name if self.swept else scenario.label

    @cached_property
    def metric(self) -> Metric | None:
        """What most of its boards are ranked by."""
        used = Counter(board.ranked_by for board in self.boards if board.ranked_by)
        return max(used, key=used.__getitem__, default=None)

    @cached_property
    def pictured(self) -> Board:
        """The middle one of the points that have a score."""
        scored = [board for board in self.boards if board.ranked_by] or self.boards
        return scored[len(scored) // 2]

    @cached_property
    def leader(self) -> str:
        """The algorithm that its verdict is about: that with the most wins, or first places."""
        firsts = [board.standings[0].label for board in self.boards]
        wins = Counter(list(filter(None, map(tables.winner, self.boards))) or firsts)
        return wins.most_common(1)[0][0]

    @cached_property
    def verdict(self) -> str:
        """One sentence. That of a sweep counts the verdicts of its points."""
        if self.swept and self.metric:
            return _sweep_verdict(self.boards, self.metric)
        return self.pictured.verdict

    @property
    def tables(self) -> list[Table]:
        """The main one first."""
        if self.swept and self.metric:
            made = [tables.sweep_table(self.boards, self.metric), tables.differences(self.boards)]
        else:
            made = [tables.leaderboard(self.boards, headline=True), tables.differences(self.boards)]
            made.append(tables.head_to_head(self.pictured))
        made.append(tables.tuning(self.boards, self.results.layout.searches))
        made.append(tables.leaderboard(self.boards, headline=False))
        return [table for table in made if table.rows]

    @property
    def drawings(self) -> list[Drawing]:
        """Its figures, not yet drawn."""
        found = itertools.islice(sweeps(self.boards, self.metric), MAX_DRAWN) if self.metric else ()
        curves: list[Drawing] = [partial(draw_sweep, sweep, self.pens) for sweep in found]
        standings = partial(draw_standings, self.pictured, self.pens)
        further = [
            partial(draw_pareto, self.pictured, self.pens),
            partial(draw_task, self.results, self.pictured, self.pens),
        ]
        if self.swept:
            return [*curves, *(partial(self._at_point, drawing) for drawing in further)]
        return [standings, *curves, *further]

    def _at_point(self, drawing: Drawing) -> Iterator[Picture]:
        label = self.pictured.contest.scenario.label
        return (Picture(p.name, f"{p.caption} On {label}.", p.figure) for p in drawing())


@dataclass
class FileNames:
    """Names without a suffix that are safe and distinct on any file system."""

    taken: set[str] = field(default_factory=set)

    def new(self, number: int, *words: str) -> str:
        """For something in section `number`."""
        parts = ("-".join(re.findall("[a-z0-9]+", word.lower()))[:40].strip("-") for word in words)
        stem = "-".join(filter(None, (f"{number:02d}", *parts)))
        names = itertools.chain([stem], (f"{stem}-{turn}" for turn in itertools.count(2)))
        self.taken.add(name := next(name for name in names if name not in self.taken))
        return name


def outline(results: Results) -> list[Summary | Section]:
    """Each task over its scenarios, then each scenario."""
    pens = pens_of(results.layout.contests)
    sections = [Section(results, group, pens) for group in grouped(boards(results))]
    return [*(Summary(found, pens) for found in overall(results)), *sections]


def _span(points: list[Board], metric: Metric) -> str:
    """What there is to say of one algorithm alone: its lowest mean and its highest."""
    label = points[0].standings[0].label
    means = [
        (point.mean.value, f"{point.mean} ({setting(board.contest.scenario.swept)})")
        for board in points
        if (point := point_of(board.standings[0], metric))
    ]
    if len(means) < 2:
        return f"{label} has a {metric.name} at {len(means) or 'none'}"
    return f"the {metric.name} of {label} runs from {min(means)[1]} to {max(means)[1]}"


def _sweep_verdict(points: list[Board], metric: Metric) -> str:
    unfinished = any(s.statuses["missing"] for board in points for s in board.standings)
    parameters = " and ".join(points[0].contest.scenario.swept)
    opening = f"{'So far, over' if unfinished else 'Over'} {len(points):,} settings of {parameters}"
    if len({standing.label for board in points for standing in board.standings}) == 1:
        return f"{opening}, {_span(points, metric)}."
    wins = Counter(filter(None, map(tables.winner, points)))
    if not wins:
        firsts = Counter(
            board.standings[0].label for board in points if board.ranking.entrants[0].scored
        )
        leader = "".join(f"{k} is listed first at {n:,}, but " for k, n in firsts.most_common(1))
        return f"{opening}, {leader}at none is one algorithm shown to beat all others."
    (first, count), *rest = wins.most_common(3)
    claims = [f"{first} wins at {'every one' if count == len(points) else f'{count:,}'}"]
    claims += [f"{label} at {won:,}" for label, won in rest]
    if others := wins.total() - count - sum(won for _, won in rest):
        claims.append(f"others at {others:,}")
    undecided = len(points) - wins.total()
    ending = f"; at {undecided:,} none is shown to beat all others" if undecided else ""
    return f"{opening}, {', '.join(claims)}{ending}."

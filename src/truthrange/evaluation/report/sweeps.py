"""Sweeps as curves: which points belong together, and what goes on which axis."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from truthrange.evaluation.judges.base import Metric
from truthrange.evaluation.report.leaderboard import Board, Mean, Standing
from truthrange.evaluation.report.pens import drawn
from truthrange.evaluation.tournament.records import SECONDS, Variant
from truthrange.files.documents import format_yaml
from truthrange.files.units import UNITS, read_amount

MAX_PANELS = 9
T = TypeVar("T")


@dataclass(frozen=True)
class Point:
    """A mean, and whether every trial went into it."""

    mean: Mean
    whole: bool


@dataclass(frozen=True)
class Curve:
    """`points` are by the parameter's value as text. `label` is that of its pen."""

    label: str
    points: dict[str, Point] = field(default_factory=dict)


@dataclass(frozen=True)
class Panel:
    """Curves by their name in the legend, and the means of algorithms that have no such sweep."""

    title: str
    metric: Metric
    curves: dict[str, Curve]
    levels: dict[str, Mean] = field(default_factory=dict)


@dataclass(frozen=True)
class Sweep:
    """One figure. `algorithm` is the one whose parameter it is, if it is not the scenario's."""

    parameter: str
    """with the unit of `values`, if they were given with one"""
    values: dict[str, Any]
    """by their text"""
    panels: list[Panel]
    slices: int
    """how many settings the other parameters have, drawn or not"""
    algorithm: str | None = None


def grouped(boards: Iterable[Board]) -> list[list[Board]]:
    """The boards of each scenario: one, or one for each point of its sweep."""
    groups = defaultdict(list)
    for board in boards:
        scenario = board.contest.scenario
        groups[scenario.name, board.contest.task, *scenario.swept].append(board)
    return list(groups.values())


def ranked_variants(boards: Sequence[Board]) -> list[Variant]:
    """The entrants of these boards, by their mean place."""
    variants = {v.label: v for board in boards for v in board.contest.entrants.values()}
    places = defaultdict(list)
    for board in boards:
        for place, standing in enumerate(board.standings):
            places[standing.label].append(place)
    return [variants[k] for k in sorted(places, key=lambda k: sum(places[k]) / len(places[k]))]


def sweeps(boards: Sequence[Board], metric: Metric) -> Iterator[Sweep]:
    """That of the scenario, then that of each algorithm, best first."""
    ranked = ranked_variants(boards)
    if len(boards) > 1:
        yield _of_scenario(boards, metric, drawn(ranked, variants=3))
    for name in dict.fromkeys(variant.name for variant in ranked):
        own = {v.label: v for b in boards for v in b.contest.entrants.values() if v.name == name}
        if len(own) > 1 and all(variant.swept for variant in own.values()):
            rivals = drawn((variant for variant in ranked if not variant.swept), variants=1)
            yield _of_algorithm(boards, metric, list(own.values()), rivals)


def is_number(value: object) -> bool:
    """Whether `value` has a place on an axis."""
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def setting(swept: Mapping[str, Any], without: str = "") -> str:
    """Such as `gain=0.1, lag=3`."""
    return ", ".join(f"{name}={text_of(value)}" for name, value in swept.items() if name != without)


def text_of(value: Any) -> str:
    """A parameter's value as a study would have it."""
    return repr(value) if is_number(value) else format_yaml(value, inline=True)


def _of_scenario(boards: Sequence[Board], metric: Metric, labels: list[str]) -> Sweep:
    parameter, values = _abscissa([board.contest.scenario for board in boards])
    slices = defaultdict(list)
    for board in boards:
        slices[setting(board.contest.scenario.swept, parameter)].append(board)
    panels = []
    for title, shown in _panels(list(slices), metric):
        curves = {label: Curve(label) for label in labels}
        for board in slices[title]:
            at = text_of(board.contest.scenario.swept[parameter])
            for standing in board.standings:
                if standing.label in curves and (point := point_of(standing, shown)):
                    curves[standing.label].points[at] = point
        panels.append(Panel(title, shown, curves))
    return Sweep(*_axis(parameter, values), panels, len(slices))


def _of_algorithm(
    boards: Sequence[Board], metric: Metric, variants: list[Variant], rivals: list[str]
) -> Sweep:
    parameter, values = _abscissa(variants)
    rests = defaultdict(list)
    for variant in variants:
        rests[setting(variant.swept, parameter)].append(variant)
    # The scenario's sweep has a figure of its own: its ends and its middle will do here.
    few = _spread(boards, max(1, min(3, MAX_PANELS // len(rests))))
    slices = [(board, rest) for board in few for rest in rests]
    name, panels = variants[0].name, []
    for (board, rest), shown in _panels(slices, metric):
        points = {s.label: point for s in board.standings if (point := point_of(s, shown))}
        own = {text_of(v.swept.get(parameter)): points.get(v.label) for v in rests[rest]}
        curve = Curve(variants[0].label, {at: point for at, point in own.items() if point})
        levels = {k: points[k].mean for k in rivals if k in points and points[k].whole}
        title = ", ".join(filter(None, (setting(board.contest.scenario.swept), rest)))
        panels.append(Panel(title, shown, {name: curve}, levels))
    return Sweep(*_axis(parameter, values), panels, len(boards) * len(rests), name)


def _abscissa(variants: Sequence[Variant]) -> tuple[str, dict[str, Any]]:
    """The parameter for the horizontal axis: numeric if one is, and with the most values."""
    values: dict[str, dict[str, Any]] = defaultdict(dict)
    for variant in variants:
        for name, value in variant.swept.items():
            values[name][text_of(value)] = value

    def merit(name: str) -> tuple[bool, bool, int]:
        placed = _axis(name, values[name])[1].values()
        return len(placed) > 1, all(map(is_number, placed)), len(placed)

    best = max(values, key=merit)
    return best, values[best]


def _axis(parameter: str, values: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Amounts such as `30 s` and `2 min` become numbers, in the unit that most of them have."""
    try:
        amounts = {text: read_amount(value) for text, value in values.items()}
        (dimension,) = {amount.dimension for amount in amounts.values() if amount.dimension}
    except ValueError:  # one is no amount, or they do not share one dimension
        return parameter, values
    sizes = UNITS.get(dimension, {"hour of the day": UNITS["time"]["h"]})
    written = [re.split(r"[\d ]", str(value).strip())[-1] for value in values.values()]
    unit = max(sizes, key=written.count)
    size = float(sizes[unit])
    return f"{parameter} ({unit})", {text: a.value / size for text, a in amounts.items()}


def _panels(slices: list[T], metric: Metric) -> list[tuple[T, Metric]]:
    """Evenly spread slices. One alone leaves room for the cost beside it."""
    if len(slices) == 1:
        return [(slices[0], metric), (slices[0], SECONDS)]
    return [(chosen, metric) for chosen in _spread(slices, MAX_PANELS)]


def _spread(items: Sequence[T], most: int) -> list[T]:
    if (count := min(len(items), most)) == 1:
        return [items[len(items) // 2]]
    return [items[i * (len(items) - 1) // (count - 1)] for i in range(count)]


def point_of(standing: Standing, metric: Metric) -> Point | None:
    """None where there is no mean to draw."""
    mean = standing.scores.get(metric.name)
    if not isinstance(mean, Mean) or not math.isfinite(mean.value):
        return None
    return Point(mean, mean.count == standing.statuses.total() - standing.statuses["missing"])

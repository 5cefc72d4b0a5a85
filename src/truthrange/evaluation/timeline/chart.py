"""The timeline: a named lane for each of a few, and a band of thin lanes for a crowd."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from truthrange.arrays import Floats, Ints
from truthrange.evaluation.judges.look import INK, add_legend, shortened, styled_figure
from truthrange.evaluation.timeline.spells import SENSING, Timeline

ALL_NAMED = 60
NAMED_IN_A_CROWD = 24
MOST_KINDS = 12
COLUMNS, BAND_ROWS = 900, 250


@dataclass(frozen=True)
class _Bar:
    """Spells that happen together take different heights of a lane, so that all can be seen."""

    colour: str
    top: float = -0.36
    bottom: float = 0.36


_BARS = {
    SENSING: _Bar("#cfd5dc"),
    "drive": _Bar("#56b4e9"),
    "in view": _Bar("#56b4e9"),
    "at a site": _Bar("#ddcc9f", -0.12, 0.12),
    "clip": _Bar("#cfd5dc"),
    "wait": _Bar("#e69f00"),
    "meeting": _Bar("#882255"),
    "outage": _Bar("#d55e00"),
    "hidden": _Bar("#00795a", bottom=-0.12),
    "silent": _Bar("#332288", top=0.12),
}
"""In the order in which they are painted."""
_OTHER_COLOURS = ("#0072b2", "#cc79a7", "#999933", "#44aa99", "#aa4499", "#664422")
_MARKERS = "|xo+^sdv"


def draw_timeline(timeline: Timeline) -> Figure:
    """Time runs to the right."""
    others = (_Bar(colour, -0.24, 0.24) for colour in cycle(_OTHER_COLOURS))
    kinds = [kind for kind in dict.fromkeys([*_BARS, *timeline.spells]) if kind in timeline.spells]
    bars = {kind: _BARS.get(kind) or next(others) for kind in kinds[:MOST_KINDS]}
    named = _named(timeline)
    crowd = np.setdiff1d(np.arange(len(timeline.lanes)), named)
    heights_in = [max(len(named) * (0.3 if len(named) < 16 else 0.16), 0.6)]
    heights_in += [2.5, 1.2] if len(crowd) else []
    with styled_figure(sum(heights_in) + 0.8) as figure:
        panels = figure.subplots(
            len(heights_in), sharex=True, squeeze=False, height_ratios=heights_in
        )[:, 0]
        marks = _draw_lanes(panels[0], timeline, named, bars)
        if len(crowd):
            _draw_crowd(panels[1], panels[2], timeline, crowd, bars)
        timeline.clock.set_axis(panels[-1])
        add_legend(figure, [*((kind, Patch(color=b.colour)) for kind, b in bars.items()), *marks])
    return figure


def _named(timeline: Timeline) -> Ints:
    """The lanes that get a label: in a crowd, those whose name or doings are the rarest."""
    count = len(timeline.lanes)
    if count <= ALL_NAMED:
        return np.arange(count)
    families = [re.sub(r"\d+", "", name) for name in timeline.lanes]
    sizes = Counter(families)
    alike = np.array([sizes[family] for family in families])
    for rows in (*timeline.spells.values(), *timeline.moments.values()):
        lanes = np.unique(rows[:, 0]).astype(int)
        alike[lanes] = np.minimum(alike[lanes], len(lanes))
    alike[: min(timeline.sensors, NAMED_IN_A_CROWD // 3)] = 0
    return np.sort(np.argsort(alike, kind="stable")[:NAMED_IN_A_CROWD])


def _within(rows: Floats, lanes: Ints) -> Floats:
    """The rows of these lanes, which are numbered anew."""
    kept = rows[np.isin(rows[:, 0], lanes)]
    return np.column_stack([lanes.searchsorted(kept[:, 0]), kept[:, 1:]])


def _draw_lanes(
    axes: Axes, timeline: Timeline, lanes: Ints, bars: dict[str, _Bar]
) -> list[tuple[str, Artist]]:
    thinnest_s = (timeline.clock.end_s - timeline.clock.start_s) / COLUMNS
    for kind, bar in bars.items():
        lane, start_s, end_s = _within(timeline.spells[kind], lanes).T
        # A day's many short waits, each widened to be seen, would paint over their drives.
        end_s = end_s if kind == "wait" else np.maximum(end_s, start_s + thinnest_s)
        x = np.column_stack([start_s, end_s, end_s, start_s])
        y = lane[:, None] + [bar.top, bar.top, bar.bottom, bar.bottom]
        boxes = PolyCollection(np.dstack([x, y]), facecolor=bar.colour, linewidth=0)  # type: ignore[arg-type]
        boxes.set_snap(False)
        axes.add_collection(boxes)
    moments = {kind: _within(rows, lanes) for kind, rows in timeline.moments.items()}
    kinds = sorted((k for k in moments if len(moments[k])), key=lambda kind: -len(moments[kind]))
    groups = {kind: moments[kind] for kind in kinds[: len(_MARKERS) - 1]}
    if rest := kinds[len(groups) :]:
        groups[rest[0] if len(rest) == 1 else "other"] = np.concatenate([moments[k] for k in rest])
    marks: list[tuple[str, Artist]] = []
    for (kind, rows), marker in zip(groups.items(), _MARKERS, strict=False):
        line = Line2D(*rows.T[::-1], marker=marker, ls="", color=INK, ms=4.5, mew=0.8, mfc="none")
        marks.append((kind, axes.add_line(line)))
    labels = [shortened(timeline.lanes[lane], 24) for lane in lanes]
    axes.set_yticks(range(len(lanes)), labels, fontsize=9.5 if len(lanes) < 16 else 8)
    axes.set_ylim(len(lanes) - 0.4, -0.6)
    return marks


def _draw_crowd(
    band: Axes, counts: Axes, timeline: Timeline, lanes: Ints, bars: dict[str, _Bar]
) -> None:
    """Where a row of pixels holds several lanes, a colour's strength is their share."""
    rows = min(len(lanes), BAND_ROWS)
    row_of = np.arange(len(lanes)) * rows // len(lanes)
    times_s = np.linspace(timeline.clock.start_s, timeline.clock.end_s, COLUMNS + 1)
    image = np.ones((rows, COLUMNS, 3))
    for kind, bar in bars.items():
        spells = _within(timeline.spells[kind], lanes)
        if len(spells):
            busy = _occupancy(row_of[spells[:, 0].astype(int)], spells[:, 1:], rows, times_s)
            share = np.sqrt((busy / np.bincount(row_of)[:, None]).clip(0, 1))
            image += share[..., None] * (to_rgb(bar.colour) - image)
            counts.plot((times_s[1:] + times_s[:-1]) / 2, busy.sum(axis=0), color=bar.colour)
    extent = (timeline.clock.start_s, timeline.clock.end_s, len(lanes), 0)
    band.imshow(image, aspect="auto", extent=extent, interpolation="nearest")
    ticks = np.linspace(0, len(lanes) - 1, 5).astype(int)
    band.set_yticks(ticks + 0.5, [shortened(timeline.lanes[i], 24) for i in lanes[ticks]], size=8)
    band.set_title(f"The other {len(lanes):,}, a thin lane each", loc="left")
    band.grid(False)
    counts.set(ylabel="how many\nof them", ylim=(0, None))
    counts.yaxis.set_major_locator(MaxNLocator(4, integer=True))


def _occupancy(row: Ints, spells_s: Floats, rows: int, times_s: Floats) -> Floats:
    """(rows, columns) the mean number of the spells (k, 2) that are under way in each cell."""
    column, part = np.divmod(np.interp(spells_s, times_s, np.arange(len(times_s))), 1)
    steps = np.zeros((rows, len(times_s) + 1))
    for shift, weight in enumerate([1 - part, part]):
        np.add.at(steps, (row[:, None], column.astype(int) + shift), weight * [1, -1])
    return steps.cumsum(axis=1)[:, :-2]

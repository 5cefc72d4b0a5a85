"""How much of the group a search has seen, against what it cost: the paper's Figs. 8 and 9."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from truthrange.evaluation.judges.base import Picture, Sketches
from truthrange.evaluation.judges.discovery.scores import POINTS
from truthrange.evaluation.judges.look import INK, add_legend, styled_figure
from truthrange.evaluation.judges.roc_picture import band_words, draw_bands, draw_roc


@dataclass(frozen=True)
class _Chart:
    name: str
    cost: str
    """Its part of a sketch's keys."""
    scale: float
    label: str
    caption: str


_CHARTS = (
    _Chart(
        "effort",
        "tracks",
        1,
        "Tracks examined",
        "How much of the group lies on the tracks examined so far. Dashes mark 80%.",
    ),
    _Chart(
        "coverage",
        "background",
        100,
        "Background seen (%)",
        "The same against the background seen on the way. A search that has ended stays level.",
    ),
)


def draw_site_roc(sketches: Sketches, colours: Mapping[str, str], group: str) -> list[Picture]:
    """The picture "roc" of sites, with the scored rates marked. `group` names the positives."""
    return draw_roc(
        sketches,
        colours,
        positives=group,
        negatives="Background",
        marks=list(POINTS),
        linear_to=0.05,
    )


def draw_search(sketches: Sketches, colours: Mapping[str, str]) -> Iterator[Picture]:
    """The pictures "effort" and "coverage", if a sketch has truth."""
    held = {name: [s for s in seeds if "most_tracks" in s] for name, seeds in sketches.items()}
    if held := {name: seeds for name, seeds in held.items() if seeds}:
        yield from (_draw(chart, held, colours) for chart in _CHARTS)


def _draw(chart: _Chart, sketches: Sketches, colours: Mapping[str, str]) -> Picture:
    most = max(float(s[f"most_{chart.cost}"]) for seeds in sketches.values() for s in seeds) or 1
    # Without a budget, all that matters happens in the first few per cent of the tracks.
    wide = most > 5000
    costs = np.geomspace(1, most, 200) if wide else np.linspace(0, most, 200)
    curves = {
        name: 100
        * np.array([(s[f"found_at_{chart.cost}"] <= costs[:, None]).mean(1) for s in seeds])
        for name, seeds in sketches.items()
    }
    with styled_figure(3.4) as figure:
        axes = figure.subplots()
        entries = draw_bands(axes, chart.scale * costs, curves, colours)
        if chart.cost == "tracks":
            axes.axhline(80, color=INK, linewidth=0.7, linestyle="--")
        axes.set(xlabel=chart.label, ylabel="Foreground seen (%)", ylim=(-2, 102))
        axes.set(xscale="log" if wide else "linear", xlim=chart.scale * costs[[0, -1]])
        add_legend(figure, entries)
    return Picture(chart.name, chart.caption + band_words(curves), figure)

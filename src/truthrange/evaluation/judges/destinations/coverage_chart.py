"""Completeness against false information, as in Fig. 6 of the network paper."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from truthrange.arrays import Floats
from truthrange.evaluation.judges.base import Picture, Sketches
from truthrange.evaluation.judges.look import INK, add_legend, styled_figure
from truthrange.evaluation.judges.roc_picture import curves_of

_SETTING = re.compile(r"(?:(?<=\[)|(?<=, ))([\w.]+)=(-?\d+\.?\d*(?:e[+-]?\d+)?)(?=[,\]])")


def curves_among(labels: Iterable[str]) -> dict[str, list[tuple[float | None, str]]]:
    """Labels that differ only in a swept number, in its order: σ₀ if swept, or else the last.

    "dp-mixture [sigma0_m=15]" is the point 15 of the curve "dp-mixture [sigma0_m]".
    """
    curves: dict[str, list[tuple[float | None, str]]] = {}
    for label in labels:
        settings = list(_SETTING.finditer(label))
        if not settings:
            curves.setdefault(label, []).append((None, label))
            continue
        swept = next((s for s in settings if s[1] == "sigma0_m"), settings[-1])
        name = label[: swept.end(1)] + label[swept.end() :]
        curves.setdefault(name, []).append((float(swept[2]), label))
    return {name: sorted(curve, key=lambda point: point[0] or 0) for name, curve in curves.items()}


def draw_coverage(sketches: Sketches, colours: Mapping[str, str]) -> list[Picture]:
    """The picture "coverage", if a sketch has one."""
    seeds = curves_of(sketches, "coverage")
    if not seeds:
        return []
    means = {label: rows.mean(axis=0) for label, rows in seeds.items()}
    entries: list[tuple[str, Artist]] = []
    with styled_figure(4.2) as figure:
        axes = figure.subplots()
        for name, curve in curves_among(seeds).items():
            colour = colours.get(curve[0][1], INK)
            points = np.array([means[label] for _, label in curve])
            style = "o-" if len(curve) > 1 else "D"
            entries.append((name, axes.plot(*points.T, style, color=colour, clip_on=False)[0]))
            for value, label in curve:
                axes.plot(*seeds[label].T, ".", color=colour, alpha=0.3, markeredgewidth=0)
                if value is not None:
                    _annotate(axes, f"{value:g}", means[label], colour)
        best = min(means.values(), key=lambda point: point[0] - point[1])
        (star,) = axes.plot(*best, "*", color=INK, markersize=17, fillstyle="none", clip_on=False)
        # Good algorithms differ by thousandths, and poor ones by tenths.
        axes.set_xscale("symlog", linthresh=0.01, linscale=1)
        axes.set_xticks([0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10])
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlim(0, max(0.02, 1.3 * max(rows[:, 0].max() for rows in seeds.values())))
        lowest = min(0.95, *(rows[:, 1].min() for rows in seeds.values()))
        axes.set_ylim(1 - 1.08 * (1 - lowest), 1 + 0.03 * (1 - lowest))
        axes.set(xlabel="False information (logarithmic above 0.01)", ylabel="Completeness")
        add_legend(figure, [*entries, ("least coverage_error", star)])
    caption = (
        "Information coverage; the top left corner is perfect. Large marks are means and faint "
        "dots are seeds. A line joins the values of a swept parameter."
    )
    return [Picture("coverage", caption, figure)]


def _annotate(axes: Axes, text: str, point: Floats, colour: str) -> None:
    axes.annotate(text, tuple(point), (7, -12), textcoords="offset points", color=colour)

"""Accuracies as grouped bars, the form that most of the papers' figures take."""

from collections.abc import Mapping

import numpy as np

from truthrange.arrays import Floats
from truthrange.evaluation.judges.base import Picture
from truthrange.evaluation.judges.look import add_legend, styled_figure
from truthrange.evaluation.report.leaderboard import mean_of


def draw_bars(title: str, series: Mapping[str, Mapping[str, Floats]]) -> Picture:
    """`series[method][group]` holds one accuracy a seed."""
    groups, width = list(next(iter(series.values()))), 0.8 / len(series)
    with styled_figure(3.4) as figure:
        axes = figure.subplots()
        entries = []
        for index, (method, by_group) in enumerate(series.items()):
            means = [mean_of((100 * by_group[group]).tolist()) for group in groups]
            places = np.arange(len(groups)) + width * (index - (len(series) - 1) / 2)
            heights, margins = [m.value for m in means], [m.margin or 0 for m in means]
            bars = axes.bar(places, heights, 0.92 * width, yerr=margins)
            axes.bar_label(bars, fmt="%.1f", label_type="center", color="white")
            entries.append((method, bars.patches[0]))
        axes.set_xticks(range(len(groups)), groups)
        axes.set(title=title, ylabel="Accuracy (%)", ylim=(0, 100))
        axes.grid(axis="x", visible=False)
        add_legend(figure, list(entries))
    return Picture("bars", f"{title}: means with 95% intervals over seeds.", figure)

"""The cumulative match characteristic, and the ROC of open-set identification."""

from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.ticker import MaxNLocator

from truthrange.evaluation.judges.base import Picture, Sketches
from truthrange.evaluation.judges.look import INK, add_legend, styled_figure
from truthrange.evaluation.judges.reid.scores import FALSE_ALARM_RATES
from truthrange.evaluation.judges.roc_picture import PFA_GRID, band_words, curves_of, draw_bands


def draw_cmc(sketches: Sketches, colours: Mapping[str, str]) -> Iterator[Picture]:
    """The picture "cmc", up to the rank at which the gallery ends."""
    last = max((int(rows.max()) for rows in curves_of(sketches, "last_rank").values()), default=0)
    curves = {name: 100 * rows[:, :last] for name, rows in curves_of(sketches, "cmc").items()}
    if not curves:
        return
    ranks = np.arange(1, 1 + next(iter(curves.values())).shape[1], dtype=np.float64)
    with styled_figure(3.6) as figure:
        axes = figure.subplots()
        entries = draw_bands(axes, ranks, curves, colours)
        axes.set(xlim=(1, ranks[-1]), ylim=(0, 102), xlabel="Rank", ylabel="Probes matched (%)")
        ticks = MaxNLocator(integer=True, steps=[1, 5, 10]).tick_values(1, ranks[-1])
        axes.set_xticks([1, *(tick for tick in ticks if 1 < tick <= ranks[-1])])
        add_legend(figure, entries)
    caption = "Returning probes whose person is found by each rank (CMC); higher is better."
    yield Picture("cmc", caption + band_words(curves), figure)


def draw_open_set(sketches: Sketches, colours: Mapping[str, str]) -> Iterator[Picture]:
    """The picture "open-set", where there are newcomers."""
    curves = {name: 100 * rows for name, rows in curves_of(sketches, "identified").items()}
    if not curves:
        return
    with styled_figure(3.6) as figure:
        axes = figure.subplots()
        entries = draw_bands(axes, 100 * PFA_GRID, curves, colours)
        for rate in FALSE_ALARM_RATES.values():
            axes.axvline(100 * rate, color=INK, linewidth=0.7, linestyle="--")
        axes.set(xscale="log", xlim=(0.1, 100), ylim=(0, None))
        axes.set_xlabel("Newcomers taken for somebody known (%)")
        axes.set_ylabel("Returning probes accepted and right (%)")
        axes.xaxis.set_major_formatter("{x:g}")
        add_legend(figure, entries)
    caption = (
        "Open-set identification; higher is better. Each curve ends at its rank1. "
        "Dashes mark the rates that are scored."
    )
    yield Picture("open-set", caption + band_words(curves), figure)

"""Fitting a figure to a page or a column, with its text at full size."""

import textwrap

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from truthrange.evaluation.judges.look import WIDTH_IN, width_in

_TICK_IN, _TEXT_IN = 0.9, 1.2
"""The room of a tick across, and that of titles, labels and a legend above and below."""


def narrow(figure: Figure, to_in: float) -> None:
    """Fewer ticks, labels on several lines, and no empty bands around maps."""
    figure.set_figwidth(min(figure.get_figwidth(), to_in))  # a user's has a size of its own
    if any(axes.get_aspect() != "auto" or axes.get_box_aspect() for axes in figure.axes):
        panels_in = max(figure.get_figheight() - _TEXT_IN, 0.0)
        figure.set_figheight(figure.get_figheight() - panels_in * _spare(figure))
    for axes in figure.axes:
        room_in = axes.get_position(original=True).width * figure.get_figwidth()
        if isinstance(locator := axes.xaxis.get_major_locator(), MaxNLocator):
            locator.set_params(nbins=max(2, int(room_in / _TICK_IN) + 1))
        if (label := axes.get_xlabel()) and (needed_in := width_in(label)) > room_in:
            letters = max(12, int(1.1 * len(label) * room_in / needed_in))
            axes.xaxis.label.set_text(textwrap.fill(label, letters, break_long_words=False))


def _spare(figure: Figure) -> float:
    """The share of height that panels of a fixed shape lose. A lone one had room at its sides."""
    drawn_for_in = WIDTH_IN if len(figure.axes) > 1 else WIDTH_IN / 2
    return max(0.0, 1 - figure.get_figwidth() / drawn_for_in)

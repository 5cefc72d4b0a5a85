"""The look that the tracking pictures share."""

from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib as mpl
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.figure import Figure

WIDTH_IN = 10.0
INK = "#22262b"
LONGEST_NAME = 32


@contextmanager
def styled_figure(height_in: float) -> Iterator[Figure]:
    """A figure in seaborn's style, in which users' names are never read as formulas."""
    style = sns.axes_style("whitegrid") | sns.plotting_context("paper", font_scale=1.05)
    with mpl.rc_context(style | {"text.parse_math": False, "grid.color": "#e9ebee"}):
        yield Figure(figsize=(WIDTH_IN, height_in), layout="constrained")


def shortened(name: str) -> str:
    """`name` on one line of bounded length. Both ends stay, as variants differ at the end."""
    name, half = " ".join(name.split()), LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def add_legend(figure: Figure, entries: list[tuple[str, Artist]]) -> None:
    """A legend below the axes. The figure grows to make room for it."""
    if not entries:
        return
    labels = [shortened(label) for label, _ in entries]
    columns = min(len(labels), 130 // (max(map(len, labels)) + 8))
    handles = [handle for _, handle in entries]
    legend = figure.legend(
        handles, [""] * len(labels), loc="outside lower center", ncols=columns, frameon=False
    )
    # Set afterwards: some versions of Matplotlib drop a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(labels) // columns))

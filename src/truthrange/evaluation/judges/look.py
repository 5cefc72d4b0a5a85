"""The look that all pictures share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.figure import Figure

WIDTH_IN = 10.0
INK = "#22262b"
LONGEST_NAME = 32

# Six of Okabe and Ito's colours, then two of Paul Tol's. Their other colours merge with these
# for some colour-blind readers, so further algorithms get markers and dashes instead.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#332288", "#882255")

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "0.8",
    "axes.grid": True,
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.titlesize": 10,
    "font.size": 9.5,
    "grid.color": "#e9ebee",
    "lines.linewidth": 1.2,
    "lines.solid_capstyle": "round",
    "text.parse_math": False,
    "xtick.bottom": False,
    "ytick.left": False,
}


@contextmanager
def styled_figure(height_in: float) -> Iterator[Figure]:
    """A figure in the house style, in which users' names are never read as formulas."""
    with mpl.rc_context(_STYLE):
        yield Figure(figsize=(WIDTH_IN, height_in), layout="constrained")


def shortened(name: str, longest: int = LONGEST_NAME) -> str:
    """`name` on one line of bounded length. Both ends stay, as variants differ at the end."""
    printable = "".join(letter if letter.isprintable() else " " for letter in name)
    name, half = " ".join(printable.split()), longest // 2
    return name if len(name) <= longest else f"{name[:half]}…{name[1 - half :]}"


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

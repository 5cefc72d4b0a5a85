"""Confusion matrices, side by side."""

import numpy as np
from matplotlib.axes import Axes

from truthrange.arrays import Floats
from truthrange.evaluation.judges.base import Picture, Sketches
from truthrange.evaluation.judges.look import INK, shortened, styled_figure
from truthrange.evaluation.judges.roc_picture import curves_of

_MOST_DRAWN = 6
_MOST_NAMED = 32
_MOST_NUMBERED = 20


def draw_confusion(sketches: Sketches) -> list[Picture]:
    """The picture "confusion" of the first algorithms, each summed over its seeds."""
    counts = dict(list(curves_of(sketches, "confusion").items())[:_MOST_DRAWN])
    if not counts:
        return []
    scene = sketches[next(iter(counts))][0]
    classes = [shortened(name) for name in scene["classes"].tolist()]
    columns = min(len(counts), 6 if len(classes) < 4 else 3 if len(classes) < 11 else 2)
    rows = -(-len(counts) // columns)
    side_in = min(8.6 / columns, 0.6 * len(classes) + 0.6, 4.6)
    with styled_figure(rows * (side_in + 0.35) + 0.5 + 0.05 * max(map(len, classes))) as figure:
        figure.set_layout_engine("compressed")
        for i, (name, seeds) in enumerate(counts.items()):
            axes = figure.add_subplot(rows, columns, i + 1)
            _draw_matrix(axes, seeds.sum(axis=0), classes)
            axes.set_title(shortened(name))
            axes.tick_params(labelleft=i % columns == 0, labelbottom=i + columns >= len(counts))
        figure.supxlabel("Predicted class", fontsize=9.5)
    unit = "frames" if "detect" in scene else "clips"
    caption = f"Each row is a true class, and shows where its {unit} were put, in percent."
    return [Picture("confusion", caption, figure)]


def _draw_matrix(axes: Axes, counts: Floats, classes: list[str]) -> None:
    percent = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    axes.imshow(percent, cmap="Blues", vmin=0, vmax=100, interpolation="none")
    axes.grid(False)
    size = 8.5 if len(classes) <= 12 else 6.5
    named = classes if len(classes) <= _MOST_NAMED else []
    axes.set_yticks(range(len(named)), named, fontsize=size)
    axes.set_xticks(range(len(named)), named, fontsize=size, rotation=45, ha="right")
    if len(classes) <= _MOST_NUMBERED:
        for row, column in np.argwhere(percent >= 0.5):
            value = percent[row, column]
            ink = "white" if value > 55 else INK
            axes.text(column, row, f"{value:.0f}", ha="center", va="center", size=size, color=ink)

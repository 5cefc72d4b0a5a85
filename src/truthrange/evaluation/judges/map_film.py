"""A film of marks that come and go on a map."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D

from truthrange.arrays import Floats
from truthrange.evaluation.judges.clock_face import ClockFace
from truthrange.evaluation.judges.film import write_film
from truthrange.evaluation.judges.look import add_legend, as_one_line, styled_figure
from truthrange.tasks.episode import Event

FRAMES = 48
MOST_MARKS = 150


class Layer(NamedTuple):
    """n marks of one style."""

    name: str
    style: dict[str, Any]
    time_s: Floats
    """(n,)"""
    points_m: Floats
    """(n, k, 2)"""


def film_map(
    events: Sequence[Event], ground: str, ground_m: Floats, layers: list[Layer], path: Path
) -> None:
    """Each mark at its time, over the points `ground_m` (g, 2). Some time must be finite."""
    times_s = np.concatenate([layer.time_s for layer in layers])
    edges_s = np.linspace(np.nanmin(times_s), np.nanmax(times_s), FRAMES + 1)
    face = ClockFace.of(edges_s[0], edges_s[-1], events)
    frame_of = [edges_s[1:].searchsorted(layer.time_s) for layer in layers]
    with styled_figure(5.8) as figure:
        figure.set_figwidth(6.2)
        axes = figure.subplots()
        size = 3 if len(ground_m) > 1000 else 9
        (dots,) = axes.plot(*ground_m[:40_000].T, ".", color="0.75", ms=size, mew=0)
        axes.set(aspect="equal", xlabel="east (m)", ylabel="north (m)")
        pens = [axes.plot([], [], animated=True, **layer.style)[0] for layer in layers]
        clock = axes.text(0, 1.015, " ", transform=axes.transAxes, animated=True)
        keys = [(name, Line2D([], [], **style)) for name, style, _, _ in layers]
        add_legend(figure, [*keys, (ground, dots)])

        def draw(frame: int) -> list[Artist]:
            for pen, layer, frames in zip(pens, layers, frame_of, strict=True):
                # One stride for all frames, so that busy hours look busy.
                stride = len(frames) // (FRAMES * MOST_MARKS) + 1
                pen.set_data(*as_one_line(layer.points_m[frames == frame][::stride]))
            clock.set_text(face.moment(edges_s[frame]))
            return [*pens, clock]

        write_film(figure, FRAMES, draw, path)

"""Maps of stops, with sites and clusters as ellipses."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse, Patch, Rectangle

from truthrange.arrays import Bools, Floats, Ints
from truthrange.evaluation.judges.base import Picture, Sketch
from truthrange.evaluation.judges.destinations.sketches import HALF_WINDOW_M
from truthrange.evaluation.judges.look import INK, WIDTH_IN, add_legend, shortened, styled_figure
from truthrange.evaluation.judges.map_film import Layer, film_map
from truthrange.tasks.destinations import NO_SITE, DestinationsEpisode

MOST_PANELS = 6
MOST_DOTS = 40_000
SMALLEST_M = 4.0
"""The least width of an ellipse, so that a cluster of one stop shows."""
SITE_FILL, TRANSIENT, ROAD = "#e0dcf0", "#d55e00", "0.82"

Legend = list[tuple[str, Artist]]


def draw_clusters(sketches: Mapping[str, Sketch], colours: Mapping[str, str]) -> Picture:
    """The same close-up for each of the first algorithms, as in Fig. 5 of the network paper."""
    names = list(sketches)[:MOST_PANELS]
    columns = 2 if len(names) == 4 else min(len(names), 3)
    rows = -(-len(names) // columns)
    with styled_figure(rows * min(WIDTH_IN / columns, 5.0) + 0.3) as figure:
        for index, name in enumerate(names):
            axes, sketch = figure.add_subplot(rows, columns, index + 1), sketches[name]
            entries = _close_up(axes, sketch)
            _add_ellipses(axes, sketch["found_ellipses"], "none", colours.get(name, INK), 3)
            axes.set_title(shortened(name))
            axes.label_outer()
        add_legend(figure, [*entries, ("cluster found", Patch(fill=False, edgecolor=INK))])
    some = f" The best {len(names)} algorithms." if len(names) < len(sketches) else ""
    caption = f"A busy corner of the first episode, with clusters as 2σ ellipses.{some}"
    return Picture("clusters", caption, figure, one_seed=True)


def draw_scene(episode: DestinationsEpisode, sketch: Sketch) -> Figure:
    """The whole town beside the close-up."""
    stops, traffic, truth = episode.observation.stops, episode.observation.traffic, episode.truth
    with styled_figure(5.1) as figure:
        whole, near = figure.subplots(1, 2)
        entries = _close_up(near, sketch)
        if traffic is not None:
            whole.plot(*traffic.xy_m[:MOST_DOTS].T, ".", color=ROAD, markersize=1)
            entries.append(("moving vehicle", Line2D([], [], color=ROAD, marker=".", ls="")))
        transient = None if truth is None else truth.site[:MOST_DOTS] == NO_SITE
        _add_stops(whole, stops.xy_m[:MOST_DOTS], transient, 1.0)
        side_m, corner_m = 2 * HALF_WINDOW_M, tuple(sketch["centre_m"] - HALF_WINDOW_M)
        whole.add_patch(Rectangle(corner_m, side_m, side_m, fill=False, edgecolor=INK, zorder=3))
        whole.set(xlabel="x (m)", ylabel="y (m)", title=f"{len(stops):,} stops")
        whole.set_aspect("equal", adjustable="datalim")
        whole.locator_params(nbins=5)
        near.set_title("Inside the square")
        add_legend(figure, entries)
    return figure


def film_stops(episode: DestinationsEpisode, time_s: Floats, site: Ints, path: Path) -> None:
    """Each stop as it happens, over all of them. Times and true sites are (n,)."""
    xy_m, dot = episode.observation.stops.xy_m, {"marker": "o", "ls": "", "ms": 4, "mew": 0}
    transient = site == NO_SITE
    kinds = [("destination stop", INK, ~transient), ("transient stop", TRANSIENT, transient)]
    layers = [
        Layer(name, dot | {"color": colour}, time_s[rows], xy_m[rows, None])
        for name, colour, rows in kinds
    ]
    film_map(episode.events, "all stops", xy_m, layers, path)


def _close_up(axes: Axes, sketch: Sketch) -> Legend:
    entries = _add_stops(axes, sketch["xy_m"], sketch.get("transient"), 2.0)
    if "true_ellipses" in sketch:
        _add_ellipses(axes, sketch["true_ellipses"], SITE_FILL, SITE_FILL, 1)
        entries.append(("true site", Patch(color=SITE_FILL)))
    limits = (-HALF_WINDOW_M, HALF_WINDOW_M)
    axes.set(xlim=limits, ylim=limits, aspect="equal", xlabel="East (m)", ylabel="North (m)")
    return entries


def _add_stops(axes: Axes, xy_m: Floats, transient: Bools | None, size: float) -> Legend:
    kinds = [("stop", xy_m, INK)]
    if transient is not None:
        kinds = [("destination stop", xy_m[~transient], INK)]
        kinds += [("transient stop", xy_m[transient], TRANSIENT)] if transient.any() else []
    for _, dots_m, colour in kinds:
        axes.plot(*dots_m.T, "o", color=colour, markersize=size, markeredgewidth=0)
    return [(name, Line2D([], [], color=colour, marker=".", ls="")) for name, _, colour in kinds]


def _add_ellipses(axes: Axes, ellipses: Floats, fill: str, edge: str, layer: int) -> None:
    patches = [
        Ellipse((x, y), *np.maximum([width, height], SMALLEST_M), angle=degrees)
        for x, y, width, height, degrees in ellipses
    ]
    axes.add_collection(PatchCollection(patches, facecolor=fill, edgecolor=edge, zorder=layer))

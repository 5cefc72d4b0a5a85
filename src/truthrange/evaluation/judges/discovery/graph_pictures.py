"""Tracks on the map and as a graph around the cue: a search in stages (Fig. 7), and a scene."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from scipy.sparse import coo_array, csgraph

from truthrange.arrays import Bools, Floats, Ints
from truthrange.evaluation.judges.base import Picture, Sketch
from truthrange.evaluation.judges.discovery.sketches import MOST_TRACKS_DRAWN, sketch_graph
from truthrange.evaluation.judges.film import write_film, write_still
from truthrange.evaluation.judges.look import INK, PALETTE, add_legend, shortened, styled_figure
from truthrange.evaluation.judges.map_film import Layer, film_map
from truthrange.tasks.discovery import DiscoveryEpisode, Observation, Truth

FRAMES = 60
MOST_TRACKS_FILMED = 3000
RED, GREY, YELLOW = "#d0342c", "#9aa1a9", "#ffd21f"
_MARKS: dict[str, dict[str, Any]] = {
    "background": {"marker": "o", "markersize": 2.5, "color": GREY, "markeredgewidth": 0},
    "foreground": {"marker": "o", "markersize": 5, "color": RED, "markeredgewidth": 0},
    "cue": {"marker": "*", "markersize": 13, "color": YELLOW, "markeredgecolor": INK},
}


def draw_stages(name: str, sketch: Sketch) -> Picture:
    """The graph that one search had built after a twelfth, a third and all of the tracks kept."""
    views = _views(sketch)
    counts = sorted({-(-len(sketch["ends"]) // part) for part in (12, 3, 1)})
    with styled_figure(3.2 * len(views)) as figure:
        grid = figure.subplots(len(views), len(counts), squeeze=False)
        for row, xy in zip(grid, views.values(), strict=True):
            for axes, count in zip(row, counts, strict=True):
                _draw_graph(axes, xy, sketch, count)
        for axes, count in zip(grid[0], counts, strict=True):
            axes.set_title(f"After {count:,} track{'s' * (count > 1)}")
        for axes, title in zip(grid[:, 0], views, strict=True):
            axes.set_ylabel(title)
        add_legend(figure, _legend())
    caption = f"The graph that {shortened(name)} explored, in stages."
    return Picture("stages", caption, figure, one_seed=True)


def draw_scene(observation: Observation, truth: Truth) -> Picture:
    """The group's sites with the tracks that touch them, those within the group first."""
    trips, foreground = truth.trips, truth.foreground
    touching = foreground[trips.origin].astype(int) + foreground[trips.destination]
    rows = np.argsort(-touching, kind="stable")[: min(np.count_nonzero(touching), 2000)]
    sketch = sketch_graph(trips.take(rows), observation, truth)
    views = _views(sketch)
    with styled_figure(5.4) as figure:
        panels = figure.subplots(1, len(views), squeeze=False)[0]
        for axes, (title, xy) in zip(panels, views.items(), strict=True):
            _draw_graph(axes, xy, sketch, len(rows))
            axes.set_title(title)
        if truth.xy_m is not None:
            panels[0].plot(*truth.xy_m[:20_000].T, ".", color=GREY, markersize=1, zorder=0)
        figure.suptitle(
            f"{len(foreground):,} sites and {len(trips):,} tracks. Drawn: {len(rows):,} tracks "
            f"that touch the group's {foreground.sum():,} sites"
        )
        add_legend(figure, _legend())
    return Picture("scene", "The hidden group and the tracks that touch it.", figure)


def film_scene(episode: DiscoveryEpisode, truth: Truth, path: Path) -> None:
    """Each trip as a line when it starts. Without a map or times, a still of the hidden group."""
    trips = truth.trips
    if truth.xy_m is None or not np.isfinite(trips.depart_s).any():
        write_still(draw_scene(episode.observation, truth).figure, path)
        return
    lines_m = truth.xy_m[np.column_stack([trips.origin, trips.destination])]
    within = truth.foreground[trips.origin] & truth.foreground[trips.destination]
    kinds = [
        ("other trips (thinned if many)", {"color": PALETTE[5], "lw": 0.7}, ~within),
        ("trip within the group", {"color": PALETTE[4], "lw": 2.0}, within),
    ]
    layers = [Layer(name, pen, trips.depart_s[rows], lines_m[rows]) for name, pen, rows in kinds]
    film_map(episode.events, "sites", truth.xy_m, layers, path)


def film_search(observation: Observation, truth: Truth | None, path: Path) -> None:
    """Write a GIF of the graph as it grows, slowly at first, where single tracks matter."""
    log = observation.oracle.log
    total = min(len(log), MOST_TRACKS_FILMED)
    sketch = sketch_graph(log.take(np.arange(total)), observation, truth)
    counts = np.unique(np.ceil(total * np.linspace(0, 1, FRAMES + 1)[1:] ** 2).astype(int))
    views, sought = _views(sketch), sketch["foreground"] & ~sketch["cue"]
    group = np.delete(truth.foreground, observation.cues).sum() if truth else 0
    with styled_figure(5.4) as figure:
        panels = figure.subplots(1, len(views), squeeze=False)[0]
        for axes, (title, xy) in zip(panels, views.items(), strict=True):
            _draw_graph(axes, xy, sketch, 0)
            axes.set_title(title)
        heading = figure.suptitle(" ")
        add_legend(figure, _legend())

        def draw(frame: int) -> list[Artist]:
            count = counts[frame]
            found = sought[np.unique(sketch["ends"][:count])].sum()
            seen = f"; {found:,} of the group's {group:,} sites seen" if truth else ""
            heading.set_text(f"{count:,} of {len(log):,} tracks examined{seen}")
            layers = zip(panels, views.values(), strict=True)
            return [heading, *(a for axes, xy in layers for a in _marks(axes, xy, sketch, count))]

        write_film(figure, len(counts), draw, path)


def _views(sketch: Sketch) -> dict[str, Floats]:
    on_map = {"On the map": sketch["xy_m"]} if "xy_m" in sketch else {}
    return on_map | {"By hops from the cue": _rings(sketch["ends"], sketch["cue"])}


def _rings(ends: Ints, cue: Bools) -> Floats:
    """(n, 2) a ring for each hop, with each branch of the breadth-first tree in its own sector."""
    root = len(cue)
    links = np.vstack([ends, np.column_stack([np.full(cue.sum(), root), np.flatnonzero(cue)])])
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(root + 1, root + 1)).tocsr()
    hops, parent = csgraph.dijkstra(
        graph, directed=False, indices=root, unweighted=True, return_predecessors=True
    )
    reached = np.isfinite(hops)
    hops[~reached], parent[~reached] = hops[reached].max() + 1, root
    order = hops.argsort(kind="stable")[1:]
    width = np.zeros(root + 1)
    for site in order[::-1]:
        width[site] = max(width[site], 1)
        width[parent[site]] += width[site]
    start, used = np.zeros(root + 1), np.zeros(root + 1)
    for site in order:
        start[site] = start[parent[site]] + used[parent[site]]
        used[parent[site]] += width[site]
    angle = 2 * np.pi * (start + width / 2) / max(width[root], 1)
    radius = np.maximum(hops - (cue.sum() == 1), 0) ** 0.75
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])[:root]


def _draw_graph(axes: Axes, xy: Floats, sketch: Sketch, count: int) -> None:
    _marks(axes, xy, sketch, count)
    axes.update_datalim(xy)
    axes.autoscale_view()
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xticks=[], yticks=[])


def _marks(axes: Axes, xy: Floats, sketch: Sketch, count: int) -> list[Artist]:
    """Add the first `count` tracks, and the sites that they touch."""
    drawn: list[Artist] = []
    ends, cue, foreground = sketch["ends"][:count], sketch["cue"], sketch["foreground"]
    pairs = np.unique(np.sort(ends, axis=1), axis=0)
    within = foreground[pairs].all(axis=1)
    faint = 0.5 if len(pairs) < MOST_TRACKS_DRAWN / 3 else 0.3
    for chosen, colour, alpha in ((~within, GREY, faint), (within, RED, 0.55)):
        lines = LineCollection(list(xy[pairs[chosen]]), color=colour, linewidth=0.6, alpha=alpha)
        drawn.append(axes.add_collection(lines, autolim=False))
    seen = np.isin(np.arange(len(xy)), ends) & ~cue
    for chosen, mark in zip((seen & ~foreground, seen & foreground, cue), _MARKS, strict=True):
        drawn += axes.plot(*xy[chosen].T, linestyle="", scalex=False, scaley=False, **_MARKS[mark])
    return drawn


def _legend() -> list[tuple[str, Artist]]:
    return [(name, Line2D([], [], linestyle="", **mark)) for name, mark in _MARKS.items()]

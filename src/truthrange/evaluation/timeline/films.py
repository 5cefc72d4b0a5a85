"""Films of the scenes whose judges animate only an algorithm's work."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from PIL import Image, ImageDraw

from truthrange.arrays import Floats
from truthrange.evaluation.judges.clock_face import ClockFace
from truthrange.evaluation.judges.film import write_film, write_gif
from truthrange.evaluation.judges.look import INK, PALETTE, add_legend, styled_figure
from truthrange.evaluation.judges.reid.tiles import sheet, tile
from truthrange.tasks.destinations import NO_SITE, DestinationsEpisode
from truthrange.tasks.discovery import DiscoveryEpisode
from truthrange.tasks.episode import Episode
from truthrange.tasks.reid import ReidEpisode

FRAMES = 48
MOST_MARKS = 150
_PROBE_MS = 700
_MOST_PROBES = 40

Layer = tuple[str, dict[str, Any], Floats, Floats]
"""A name, a style, the times (n,), and the points (n, k, 2) that are drawn at those times."""


def film_stops(episode: DestinationsEpisode, path: Path) -> bool:
    """Each stop as it happens, over all of them."""
    stops = episode.observation.stops
    if stops.time_s is None or episode.truth is None:
        return False
    transient, dot = episode.truth.site == NO_SITE, {"marker": "o", "ls": "", "ms": 4, "mew": 0}
    kinds = [("destination stop", INK, ~transient), ("transient stop", PALETTE[4], transient)]
    layers = [
        (name, dot | {"color": colour}, stops.time_s[rows], stops.xy_m[rows, None])
        for name, colour, rows in kinds
    ]
    return _film_map(episode, "all stops", stops.xy_m, layers, path)


def film_trips(episode: DiscoveryEpisode, path: Path) -> bool:
    """Each trip as a line between its sites, when it starts."""
    truth = episode.truth
    if truth is None or truth.xy_m is None:
        return False
    trips = truth.trips
    lines_m = truth.xy_m[np.column_stack([trips.origin, trips.destination])]
    within = truth.foreground[trips.origin] & truth.foreground[trips.destination]
    kinds = [
        ("other trips (thinned if many)", {"color": PALETTE[5], "lw": 0.7}, ~within),
        ("trip within the group", {"color": PALETTE[4], "lw": 2.0}, within),
    ]
    layers = [(name, style, trips.depart_s[rows], lines_m[rows]) for name, style, rows in kinds]
    return _film_map(episode, "sites", truth.xy_m, layers, path)


def film_probes(episode: ReidEpisode, path: Path) -> bool:
    """The probes as they arrive, each beside the same person in the gallery."""
    seen, truth, frames = episode.observation, episode.truth, []
    for index, probe in enumerate(seen.probes[:_MOST_PROBES]):
        shown = [(f"probe {index + 1}, camera {probe.camera}", probe.pixels)]
        if truth is not None:
            same = [seen.gallery[i] for i in np.flatnonzero(truth.gallery == truth.probes[index])]
            shown += [(f"gallery, camera {one.camera}", one.pixels) for one in same[:1]]
        tiles = [tile(pixels) for _, pixels in shown] + [tile(None)] * (2 - len(shown))
        frame = Image.fromarray(sheet(np.array([tiles]), headroom=6))
        frame = frame.resize((3 * frame.width, 3 * frame.height))
        for column, (text, _) in enumerate(shown):
            ImageDraw.Draw(frame).text((10 + column * frame.width // 2, 8), text, INK)
        frames.append(frame)
    if frames:
        write_gif(frames, path, _PROBE_MS)
    return bool(frames)


FILMS: dict[str, Callable[[Episode[Any, Any], Path], bool]] = {
    "destinations": film_stops,
    "discovery": film_trips,
    "reid": film_probes,
}
"""By task. Each says whether the episode had what it takes."""


def _film_map(
    episode: Episode[Any, Any], ground: str, ground_m: Floats, layers: list[Layer], path: Path
) -> bool:
    times_s = np.concatenate([layer[2] for layer in layers])
    if not np.isfinite(times_s).any():
        return False
    edges_s = np.linspace(np.nanmin(times_s), np.nanmax(times_s), FRAMES + 1)
    face = ClockFace.of(edges_s[0], edges_s[-1], episode.events)
    frame_of = [edges_s[1:].searchsorted(layer[2]) for layer in layers]
    with styled_figure(5.8) as figure:
        figure.set_figwidth(6.2)
        axes = figure.subplots()
        size = 3 if len(ground_m) > 1000 else 9
        (dots,) = axes.plot(*ground_m[:40_000].T, ".", color="0.75", ms=size, mew=0)
        axes.set(aspect="equal", xlabel="east (m)", ylabel="north (m)")
        pens = [axes.plot([], [], animated=True, **layer[1])[0] for layer in layers]
        clock = axes.text(0, 1.015, " ", transform=axes.transAxes, animated=True)
        keys = [(name, Line2D([], [], **style)) for name, style, _, _ in layers]
        add_legend(figure, [*keys, (ground, dots)])

        def draw(frame: int) -> list[Artist]:
            for pen, layer, frames in zip(pens, layers, frame_of, strict=True):
                # One stride for all frames, so that busy hours look busy.
                stride = len(frames) // (FRAMES * MOST_MARKS) + 1
                marks_m = layer[3][frames == frame][::stride]
                apart_m = np.pad(marks_m, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
                pen.set_data(*apart_m.reshape(-1, 2).T)
            clock.set_text(face.moment(edges_s[frame]))
            return [*pens, clock]

        write_film(figure, FRAMES, draw, path)
    return True

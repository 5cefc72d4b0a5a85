"""Error over time, with the occlusions shaded."""

from collections.abc import Mapping

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from truthrange.arrays import Floats
from truthrange.evaluation.judges.base import Picture, Sketch
from truthrange.evaluation.judges.look import INK, add_legend, styled_figure

FLOOR_M = 1e-3
BOUNDS = {"filtering bound": "--", "smoothing bound": ":"}


def draw_errors(
    scene: Sketch, sketches: Mapping[str, Sketch], colours: Mapping[str, str]
) -> Picture:
    """One line for each algorithm: its distance from the one target, or its GOSPA."""
    time_s, one_target = scene["time_s"], bool(scene["one_target"][0])
    origin_s = np.floor(time_s[0]) if abs(time_s[0]) > 1e5 else 0.0
    time_s = time_s - origin_s
    caption = "Distance from the true position" if one_target else "GOSPA"
    caption += " over time."
    with styled_figure(3.4) as figure:
        axes = figure.subplots()
        entries = [
            (name, _draw_line(axes, time_s, sketch, colours[name], rank))
            for rank, (name, sketch) in enumerate(sketches.items())
        ]
        bounds_m = list(scene.get("bounds_m", ()))
        for bound_m, (name, style) in zip(bounds_m, BOUNDS.items(), strict=False):
            (line,) = axes.plot(time_s, np.maximum(bound_m, FLOOR_M), style, color=INK, lw=1.3)
            entries.append((name, line))
        if bounds_m:
            caption += (
                " The Cramér–Rao bounds limit the root mean square error over many runs, and"
                " strictly only where acceleration is white noise; one run may dip below them."
            )
        if any(sketch["left_out"].any() for sketch in sketches.values()):
            entries.append(("no estimate (bars at the top)", Line2D([], [], color=INK, lw=3)))
        if scene["hidden"].any():
            shade = axes.fill_between(
                time_s, scene["hidden"], step="mid", transform=axes.get_xaxis_transform()
            )
            shade.set(color="#7d8794", alpha=0.2, linewidth=0)
            entries.append(("hidden" if one_target else "share of targets hidden", shade))
            caption += " Shading marks where no imaging sensor could see the target"
            caption += "." if one_target else "s; its height is the share hidden."
        _scale(
            axes, np.concatenate([*(sketch["error_m"] for sketch in sketches.values()), *bounds_m])
        )
        axes.set_xlabel(f"time after {origin_s:.0f} s (s)" if origin_s else "time (s)")
        axes.set_ylabel("position error (m)" if one_target else "GOSPA (m)")
        axes.margins(x=0)
        add_legend(figure, entries)
    return Picture("error", caption, figure)


def _draw_line(axes: Axes, time_s: Floats, sketch: Sketch, colour: str, rank: int) -> Artist:
    error_m = np.maximum(sketch["error_m"], FLOOR_M)
    (line,) = axes.plot(time_s, error_m, color=colour, linewidth=1.1, alpha=0.9)
    absent = np.pad(np.isnan(error_m), 1, constant_values=True)
    alone = ~absent[1:-1] & absent[:-2] & absent[2:]
    axes.plot(time_s[alone], error_m[alone], ".", color=colour, markersize=3)
    top, strip = 0.99 - 0.025 * (rank % 12), axes.get_xaxis_transform()
    axes.fill_between(time_s, top - 0.012, top, sketch["left_out"], color=colour, transform=strip)
    return line


def _scale(axes: Axes, errors_m: Floats) -> None:
    """Logarithmic where the errors span over a decade, so that the best trackers stay apart."""
    errors_m = np.maximum(errors_m[np.isfinite(errors_m)], FLOOR_M)
    low, usual, high = np.quantile(errors_m, [0.01, 0.25, 1]) if len(errors_m) else (1, 1, 1)
    if high < 10 * usual:
        axes.set_ylim(0, 1.15 * high)
        return
    axes.set_yscale("log")
    axes.set_ylim(low / 1.3, high * 1.8)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3) if high < 3e3 * low else (1,)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())

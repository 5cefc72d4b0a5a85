"""Sample clips as strips, and detections drawn on frames."""

from collections.abc import Mapping

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from truthrange.arrays import Bools, Floats, Ints
from truthrange.evaluation.judges.base import Picture, Sketch
from truthrange.evaluation.judges.look import as_one_line, shortened, styled_figure
from truthrange.evaluation.judges.sequences.samples import TRUE_COLOUR
from truthrange.tasks.sequences import COVERED, Pixels

_MOST_DETECTORS = 4
_FOUND = "#35e0ff"
_POSE_SPACING = 0.62


def draw_strips(sketch: Sketch) -> Picture:
    """The picture "clips"."""
    titles = sketch["titles"].tolist()
    video = "frames_0" in sketch
    columns = min(len(titles), 2 if video else 3)
    rows = -(-len(titles) // columns)
    with styled_figure(rows * (1.25 if video else 3.4 / columns) + 0.1) as figure:
        for i, title in enumerate(titles):
            axes = figure.add_subplot(rows, columns, i + 1, title=shortened(title))
            axes.set_axis_off()
            if f"frames_{i}" in sketch:
                apart = np.pad(sketch[f"frames_{i}"], [(0,), (0,), (1,), (0,)], constant_values=255)
                axes.imshow(_coarse(np.hstack(list(apart))), interpolation="none")
            else:
                _draw_poses(axes, sketch[f"poses_{i}"].astype(np.float64), sketch[f"bones_{i}"])
    caption = "Sample clips under their true classes, from start (left) to end (right)."
    caption += "" if video else " Lost joints are filled in, and poses crowd where the action is."
    return Picture("clips", caption, figure, one_seed=True)


def draw_detections(sketches: Mapping[str, Sketch]) -> Picture:
    """The picture "detections": a column for each moment, and a row for each algorithm."""
    scene = next(iter(sketches.values()))
    titles = scene["moments"].tolist()
    rows = [(name, sketch, "found") for name, sketch in sketches.items()][:_MOST_DETECTORS]
    rows = [("truth", scene, "true"), *rows] if "true_0" in scene else rows
    width, height = scene["size_0"]
    row_in = min(9.6 / len(titles) * height / width, 2.2)
    with styled_figure(len(rows) * (row_in + 0.06) + 0.3) as figure:
        panels = figure.subplots(len(rows), len(titles), squeeze=False)
        for row, (name, sketch, key) in zip(panels, rows, strict=True):
            row[0].set_ylabel(shortened(name), fontsize=8)
            for i, axes in enumerate(row):
                marked, colour = (
                    sketch[f"{key}_{i}"] >= COVERED,
                    TRUE_COLOUR if key == "true" else _FOUND,
                )
                _draw_marked(axes, scene[f"frame_{i}"], scene[f"size_{i}"], marked, colour)
        for axes, title in zip(panels[0], titles, strict=True):
            axes.set_title(shortened(title))
    caption = (
        "Frames with the patches that are positive in truth (green) and those that each algorithm "
        "gives a probability above 0.5 (blue). One that scores no patches marks whole frames."
    )
    return Picture("detections", caption, figure, one_seed=True)


def _draw_poses(axes: Axes, poses: Floats, bones: Ints) -> None:
    poses = poses + np.arange(len(poses))[:, None, None] * np.array([_POSE_SPACING, 0])
    colours = mpl.colormaps["viridis"](np.linspace(0, 0.7, len(poses)))
    for pose, colour in zip(poses, colours, strict=True):
        axes.plot(*as_one_line(pose[bones]), color=colour, linewidth=1.4)
        if not len(bones):
            axes.plot(*pose.T, ".", color=colour, markersize=3)
    axes.set(xlim=(-0.5, _POSE_SPACING * (len(poses) - 1) + 0.5), ylim=(-0.55, 0.55), aspect=1)


def _draw_marked(axes: Axes, frame: Pixels, size: Floats, marked: Bools, colour: str) -> None:
    axes.imshow(_coarse(frame), extent=(0, size[0], size[1], 0), interpolation="none")
    # An outline alone does not say which side of it is marked.
    tint = np.where(marked[..., None], to_rgba(colour, 0.2), 0.0)
    axes.imshow(tint, extent=(0, marked.shape[1], marked.shape[0], 0), interpolation="none")
    padded = np.pad(marked, 1)
    across = [[(x - 1, y), (x, y)] for y, x in np.argwhere(padded[1:] != padded[:-1])]
    down = [[(x, y - 1), (x, y)] for y, x in np.argwhere(padded[:, 1:] != padded[:, :-1])]
    outline = as_one_line(np.array(across + down, dtype=np.float64).reshape(-1, 2, 2))
    axes.plot(*outline, color=colour, linewidth=1.4, clip_on=False, scalex=False, scaley=False)
    axes.set(xlim=(0, size[0]), ylim=(size[1], 0), xticks=[], yticks=[], frame_on=False)


def _coarse(pixels: Pixels) -> Pixels:
    """With 32 levels of each colour, the PNG in a report is about half the size."""
    return pixels | np.uint8(7)

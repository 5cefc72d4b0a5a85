"""A kept estimate, read back for the episode that it was made on."""

from pathlib import Path

import numpy as np

from truthrange.arrays import Floats
from truthrange.files.tables import read_table
from truthrange.scenarios.recorded.sequences.export import file_names
from truthrange.scenarios.recorded.sequences.recording import NamedEpisode
from truthrange.tasks.sequences import Classified, SequencesEpisode, Video


def read_estimate(episode: SequencesEpisode, path: Path) -> Classified:
    """It relies on the order of rows that `write_estimate` gives: clips by name, then by place."""
    table = read_table(path, ("file", "label", "score"), ("frame", "y", "x"))
    clips, classes = episode.observation.clips, episode.observation.classes
    names = episode.names if isinstance(episode, NamedEpisode) else file_names(episode)
    order = np.array(sorted(range(len(names)), key=names.__getitem__))
    score = table.numbers("score")
    has_frame, has_patch = (~np.isnan(table.numbers(c, allow_empty=True)) for c in ("frame", "x"))
    scores = np.empty((len(clips), len(classes)))
    columns = [classes.index(label) for label in table.text("label")[: scores.size]]
    scores[order.repeat(len(classes)), columns] = score[: scores.size]

    def split(values: Floats, shapes: list[tuple[int, ...]]) -> tuple[Floats, ...] | None:
        if not len(values):
            return None
        parts = np.split(values, np.cumsum([np.prod(shapes[i]) for i in order]))
        return tuple(parts[at].reshape(shapes[i]) for i, at in enumerate(order.argsort()))

    frames = split(score[has_frame & ~has_patch], [(len(clip),) for clip in clips])
    grids = [clip.grid if isinstance(clip, Video) else (0, 0, 0) for clip in clips]
    return Classified(scores, frames, split(score[has_patch], [*grids]))

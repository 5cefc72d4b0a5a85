"""Episodes as the files that `recorded/sequences` reads."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from truthrange.arrays import Ints
from truthrange.files.tables import write_table
from truthrange.scenarios.recorded.blinding import blind_names
from truthrange.scenarios.recorded.sequences.manifest import BONES, CLASSES, MANIFEST
from truthrange.scenarios.recorded.sequences.recording import NamedEpisode
from truthrange.tasks.sequences import SequencesEpisode, Video


def export(episode: SequencesEpisode, folder: Path, training: Sequence[SequencesEpisode]) -> None:
    """Write `episode` as the test rows, and all of `training` as the train rows."""
    (folder / "clips").mkdir(parents=True, exist_ok=True)
    rows = list(
        _write_clips(episode, _subjects(episode), iter(file_names(episode)), folder, "test")
    )
    names = iter(_numbered("train", sum(len(lesson.observation.clips) for lesson in training)))
    taken = _subjects(episode)
    for lesson in training:
        subjects = _subjects(lesson)
        # Simulated episodes may each number their own people or places from 0.
        if np.isin(subjects, taken).any() and not isinstance(episode, NamedEpisode):
            subjects = subjects - subjects.min() + taken.max() + 1
        taken = np.concatenate([taken, subjects])
        rows += _write_clips(lesson, subjects, names, folder, "train")
    rows.sort(key=lambda row: row["file"])
    columns = dict.fromkeys(column for row in rows for column in row)
    write_table({name: [row.get(name) for row in rows] for name in columns}, folder / MANIFEST)
    write_table({"label": episode.observation.classes}, folder / CLASSES)
    if episode.truth is not None and episode.truth.bones:
        parent, child = np.array(episode.truth.bones).T
        write_table({"parent": parent, "child": child}, folder / BONES)


def file_names(episode: SequencesEpisode) -> list[str]:
    """The file that each clip of the scored episode is exported to."""
    return _numbered("test", len(episode.observation.clips))


def _numbered(split: str, count: int) -> list[str]:
    return blind_names(f"clips/{split}", ".npy", count)


def _subjects(episode: SequencesEpisode) -> Ints:
    count = len(episode.observation.clips)
    return np.full(count, -1) if episode.truth is None else episode.truth.subjects


def _write_clips(
    episode: SequencesEpisode, subjects: Ints, names: Iterator[str], folder: Path, split: str
) -> Iterator[dict[str, Any]]:
    """Each clip's row of the manifest, once its files are written."""
    observation, truth = episode.observation, episode.truth
    for i, clip in enumerate(observation.clips):
        name = next(names)
        label = None if truth is None else observation.classes[truth.labels[i]]
        row = {"file": name, "label": label, "subject": int(subjects[i]), "split": split}
        if isinstance(clip, Video):
            _write_video(clip, folder / name)
            row["rate_hz"] = float(clip.rate_hz)
        else:
            np.save(folder / name, clip)
        for column in ("frames", "patches") if observation.detect else ():
            if (marks := getattr(truth, column, None)) is not None:
                row[column] = marks_name = name.replace(".npy", f"-{column}.npy")
                np.save(folder / marks_name, marks[i])
        yield row


def _write_video(video: Video, path: Path) -> None:
    header = {"descr": "|u1", "fortran_order": False}
    header["shape"] = (int(video.frame_count), int(video.height), int(video.width), 3)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for chunk in video.chunks:
            file.write(chunk.tobytes())

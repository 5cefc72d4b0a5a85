"""All the clips of a manifest, read once, and episodes of some of them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from truthrange.arrays import Bools
from truthrange.errors import InputError
from truthrange.files.disk import content_digest, existing
from truthrange.files.tables import read_table
from truthrange.scenarios.recorded.blinding import blind_key
from truthrange.scenarios.recorded.sequences.clips import read_clip
from truthrange.scenarios.recorded.sequences.manifest import BONES, MARKS, Manifest
from truthrange.scenarios.recorded.sequences.marks import Marks, read_marks
from truthrange.tasks.episode import Episode
from truthrange.tasks.sequences import Bones, Clip, Observation, Truth, Video

MAX_HELD = 250_000_000
"""Coordinates and patches are held in memory: this many are 2 GB."""


@dataclass(frozen=True)
class NamedEpisode(Episode[Observation, Truth]):
    """An episode that knows each clip's file, which algorithms are not shown."""

    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recording:
    """A clip for each row of the manifest and, in detection, its marks if it is labelled."""

    manifest: Manifest
    clips: list[Clip]
    marks: dict[int, Marks]
    bones: Bones

    def episode(self, chosen: Bools) -> NamedEpisode:
        """The rows that the mask marks, in their blind order."""
        manifest = self.manifest
        rows = sorted(np.flatnonzero(chosen).tolist(), key=lambda i: blind_key(manifest.names[i]))
        seen = Observation(tuple(self.clips[i] for i in rows), manifest.classes, manifest.detect)
        truth = None if (manifest.labels[rows] < 0).any() else self._truth(rows)
        return NamedEpisode("sequences", seen, truth, names=tuple(manifest.names[i] for i in rows))

    def refuse_unlike_clips(self) -> None:
        """Nothing can be learned across skeletons with different joints, or skeletons and video."""
        kinds = ["video" if isinstance(c, Video) else f"{c.shape[1]} joints" for c in self.clips]
        ((usual, _),) = Counter(kinds).most_common(1)
        for row, kind in enumerate(kinds):
            if kind != usual:
                other = self.manifest.names[kinds.index(usual)]
                cause = f"holds {kind}, but '{other}' holds {usual}. All clips must be alike."
                raise self.manifest.table.error(row, "file", cause)

    def _truth(self, rows: list[int]) -> Truth:
        marks = [self.marks[row] for row in rows if row in self.marks]
        frames = tuple(m.frames for m in marks if m.frames is not None)
        patches = tuple(m.patches for m in marks if m.patches is not None)
        return Truth(
            self.manifest.labels[rows],
            self.manifest.subjects[rows],
            frames if len(frames) == len(rows) else None,
            patches if len(patches) == len(rows) else None,
            self.bones,
        )


def recording_of(manifest: Manifest) -> Recording:
    """The clips of a manifest. They are read again only when a file has changed."""
    return _read(manifest, tuple(map(_stamp, manifest.files())))


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns


@lru_cache(maxsize=2)
def _read(manifest: Manifest, _stamps: object) -> Recording:
    paths = [path for path in manifest.paths["file"] if path]
    clips: list[Clip] = []
    marks, rigs, held = {}, set(), 0
    for row, path in enumerate(paths):
        with _on_line(manifest, row):
            clip, bones = read_clip(existing(path), manifest.layouts[row], manifest.rates_hz[row])
            held += math.prod(clip.grid) if isinstance(clip, Video) else clip.size
            if held > MAX_HELD:
                raise InputError(
                    f"the clips pass the limit of {MAX_HELD:,} coordinates or patches."
                )
            if manifest.detect and manifest.labels[row] >= 0:
                files = (manifest.paths[column][row] for column in MARKS)
                marks[row] = read_marks(clip, bool(manifest.labels[row]), *files)
        clips.append(clip)
        rigs.add(bones)
    _refuse_copies(manifest, paths)
    listed = manifest.table.path.with_name(BONES)
    bones = _read_bones(listed, clips) if listed.exists() else rigs.pop() if len(rigs) == 1 else ()
    return Recording(manifest, clips, marks, bones)


@contextmanager
def _on_line(manifest: Manifest, row: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{manifest.place(row)}: {error}") from None


def _refuse_copies(manifest: Manifest, paths: Sequence[Path]) -> None:
    """A file and its copy must not land on different sides of the split."""
    sides = manifest.subjects if manifest.train is None else manifest.train
    sizes = [path.stat().st_size for path in paths]
    count = Counter(sizes)
    first: dict[str, int] = {}
    for row, path in enumerate(paths):
        earlier = first.setdefault(content_digest(path), row) if count[sizes[row]] > 1 else row
        if sides[earlier] != sides[row]:
            cause = f"is a copy of '{manifest.names[earlier]}', so it would be learned and tested."
            raise manifest.table.error(row, "file", f"{cause} Keep one of them.")


def _read_bones(path: Path, clips: Sequence[Clip]) -> Bones:
    table = read_table(path, ("parent", "child"))
    joints = min((clip.shape[1] for clip in clips if not isinstance(clip, Video)), default=0)
    ends = {column: table.numbers(column) for column in ("parent", "child")}
    for column, joint in ends.items():
        known = np.isin(joint, np.arange(joints))
        table.refuse(~known, column, f"is not one of the {joints} joints, counted from 0.")
    return tuple((int(a), int(b)) for a, b in zip(*ends.values(), strict=True))

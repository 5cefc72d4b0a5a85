"""Episodes as the files that `recorded/people` reads."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from truthrange.files.tables import write_table
from truthrange.scenarios.recorded.blinding import blind_names
from truthrange.scenarios.recorded.sequences.manifest import MANIFEST
from truthrange.tasks.reid import JUNK, ReidEpisode, Truth


def export(episode: ReidEpisode, folder: Path, training: Sequence[ReidEpisode]) -> None:
    """Write `episode` as the test rows, and each of `training` as train rows."""
    rows: list[dict[str, Any]] = [
        row | {"split": "test"} for row in _write(_with_copies(episode), "test", folder)
    ]
    for number, lesson in enumerate(training):
        taken = [row["person"] for row in rows if row["person"] not in (None, JUNK)]
        apart = replace(lesson, truth=lesson.truth and _renumbered(lesson.truth, taken))
        marks = {"split": "train"} | ({"episode": number} if len(training) > 1 else {})
        rows += [row | marks for row in _write(apart, f"train{number or ''}", folder)]
    rows.sort(key=lambda row: row["file"])
    columns = dict.fromkeys(name for row in rows for name in row)
    write_table({name: [row.get(name) for row in rows] for name in columns}, folder / MANIFEST)


def file_names(episode: ReidEpisode, part: str = "test") -> tuple[list[str], list[str]]:
    """The gallery's files and the probes'. They are read back in this order, and name nobody."""
    seen = episode.observation
    return (
        blind_names(f"images/{part}-gallery", ".png", len(seen.gallery)),
        blind_names(f"images/{part}-probe", ".png", len(seen.probes)),
    )


def _with_copies(episode: ReidEpisode) -> ReidEpisode:
    """A row has one room, so an image that stands in two is written twice."""
    seen, truth = episode.observation, episode.truth
    if truth is None or truth.fillers is None or truth.gallery_rooms is None:
        return episode
    gallery = (*seen.gallery, *(seen.gallery[i] for i in truth.fillers))
    people = np.r_[truth.gallery, truth.gallery[truth.fillers]]
    rooms = np.r_[truth.gallery_rooms, np.full_like(truth.fillers, truth.gallery_rooms.max())]
    truth = Truth(people, truth.probes, rooms, truth.probe_rooms)
    return replace(episode, observation=replace(seen, gallery=gallery), truth=truth)


def _renumbered(truth: Truth, taken: list[int]) -> Truth:
    """Simulated episodes may each number their own people from 0."""
    everyone = np.concatenate([truth.gallery, truth.probes])
    if not np.isin(everyone, taken).any():
        return truth
    shift = max(taken) + 1 - everyone[everyone != JUNK].min()
    gallery = np.where(truth.gallery == JUNK, JUNK, truth.gallery + shift)
    return replace(truth, gallery=gallery, probes=truth.probes + shift)


def _write(episode: ReidEpisode, part: str, folder: Path) -> Iterator[dict[str, Any]]:
    """Each sighting's row of the manifest, once its files are written."""
    seen, truth = episode.observation, episode.truth
    sides: tuple[tuple[str, Any, Any, Any], ...] = (
        ("gallery", seen.gallery, truth and truth.gallery, truth and truth.gallery_rooms),
        ("probe", seen.probes, truth and truth.probes, truth and truth.probe_rooms),
    )
    for (role, sightings, people, rooms), names in zip(
        sides, file_names(episode, part), strict=True
    ):
        for i, (sighting, name) in enumerate(zip(sightings, names, strict=True)):
            person = None if people is None else int(people[i])
            row = {"file": name, "person": person, "camera": int(sighting.camera), "role": role}
            _save(sighting.pixels, folder / name)
            if sighting.mask is not None:
                row["mask"] = mask_name = name.replace("images/", "masks/")
                _save(sighting.mask, folder / mask_name)
            yield row if rooms is None else row | {"room": int(rooms[i])}


def _save(pixels: Any, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, compress_level=1)

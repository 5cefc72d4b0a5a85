"""MOTChallenge text: `frame,id,left,top,width,height,…`, one box a line, with no header."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from truthrange.arrays import Bools, Floats, Ints
from truthrange.errors import InputError
from truthrange.files.disk import read_text
from truthrange.files.tables import MAX_BYTES

LAYOUT = "frame,id,left,top,width,height"
LARGEST = 1e15
PEDESTRIAN, OTHER_VEHICLE, LAST_CLASS = 1, 6, 13
DISTRACTORS = (2, 7, 8, 12)
"""A person on a vehicle, a static person, a distractor, a reflection."""


@dataclass(frozen=True)
class MotTruth:
    """The labelled boxes. One that is neither `scored` nor a `distractor` is simply left out."""

    boxes: Floats
    """(n, 6)"""
    scored: Bools
    distractor: Bools
    """A tracker's box that matches one of these is dropped, neither right nor wrong."""


@dataclass(frozen=True)
class _Rows:
    path: Path
    values: Floats
    line: Ints

    def refuse(self, faulty: Bools, cause: str) -> None:
        if faulty.any():
            raise InputError(f"{self.path}, line {self.line[faulty.argmax()]}: {cause}")


def is_mot(path: Path) -> bool:
    """Whether the file starts with numbers, where a track table has its header."""
    return bool(re.match(r"\s*([-+.\deE]+[,;\s]+){5}[-+.\d]", read_text(path, MAX_BYTES)))


def read_mot(path: Path) -> Floats:
    """(n, 6) a tracker's boxes. An empty file is a tracker that found nothing."""
    return _read(path).values[:, :6]


def read_mot_truth(path: Path) -> MotTruth:
    """Ground truth, in which a 0 in column 7 marks a box that is not scored.

    From MOT16 on there are nine columns, the eighth being the class. MOT15 has ten and no class.
    """
    rows = _read(path)
    values, width = rows.values, rows.values.shape[1]
    scored = values[:, 6] != 0 if width > 6 else np.ones(len(values), bool)
    classes = np.full(len(values), float(PEDESTRIAN))
    if width in (8, 9) and (values[:, 7] > 0).any():
        classes = values[:, 7]
        unknown = ~np.isin(classes, range(1, LAST_CLASS + 1))
        rows.refuse(unknown, f"column 8 is not one of MOTChallenge's classes, 1 to {LAST_CLASS}.")
    scored &= classes == PEDESTRIAN
    if not scored.any():
        raise InputError(
            f"{path}: no box to score against. A box is scored if column 7 is not 0 and, where "
            "there are classes, column 8 is 1 (pedestrian)."
        )
    # Only its name tells a MOT20 sequence, which has one more distractor, from the others.
    mot20 = any(re.match(r"MOT20-\d", part) for part in path.resolve().parts[-3:])
    distractors = (*DISTRACTORS, OTHER_VEHICLE) if mot20 else DISTRACTORS
    return MotTruth(values[:, :6], scored, np.isin(classes, distractors))


def _read(path: Path) -> _Rows:
    lines = [line.strip().rstrip(",;") for line in read_text(path, MAX_BYTES).split("\n")]
    line = np.flatnonzero([bool(text) for text in lines]) + 1
    rows = _Rows(path, _parse(path, [text for text in lines if text], line), line)
    boxes, keys = rows.values[:, :6], rows.values[:, :2]
    rows.refuse(~(np.abs(boxes).max(axis=1) <= LARGEST), "a value is NaN, infinite or too large.")
    rows.refuse((keys % 1).sum(axis=1) > 0, f"frame and id must be whole numbers: {LAYOUT}.")
    order = np.lexsort(keys.T)
    repeated = np.zeros(len(keys), bool)
    repeated[order[1:]] = (np.diff(keys[order], axis=0) == 0).all(axis=1)
    rows.refuse(repeated, "this frame already has a box with this id. Give each track its own id.")
    return rows


def _parse(path: Path, lines: list[str], numbers: Ints) -> Floats:
    if not lines:
        return np.empty((0, 6))
    delimiter = next((mark for mark in ";," if mark in lines[0]), None)

    def parsed(some: list[str]) -> Floats | None:
        try:
            values = np.loadtxt(some, delimiter=delimiter, comments=None, ndmin=2)
        except ValueError:
            return None
        return values if values.shape[1] >= 6 else None

    if (values := parsed(lines)) is not None:
        return values
    # NumPy's message does not give the line of the file, so it is found by halving.
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (
            (low, middle) if parsed([lines[0], *lines[low:middle]]) is None else (middle, high)
        )
    raise InputError(
        f"{path}, line {numbers[low]}: {lines[low][:60]!r} is not a line of MOTChallenge text. "
        f"Each has the same count of numbers, starting with {LAYOUT}."
    )

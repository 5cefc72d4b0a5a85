"""Skeletons from text tables and from BVH."""

import csv
import re
from pathlib import Path

import numpy as np

from truthrange.arrays import Floats
from truthrange.errors import InputError, suggest
from truthrange.files.disk import read_text
from truthrange.files.layout import column_key
from truthrange.scenarios.recorded.sequences import rigs
from truthrange.tasks.sequences import Bones

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
LAYOUTS = ("xyz", "msr", "msrc12")
MAX_BYTES = 50_000_000

_NO_COORDINATE = re.compile(r"((frame|index|t|time|timestamp)(_?\(?(m?s|no|id|number)\)?)?)?")
_AXIS = re.compile(r"(?i)(?<![a-z])[xyz](?![a-z])|[xyz]$")
_LOST = ("", "na", "n/a", "#n/a", "null", "none")
_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)?|nan", re.IGNORECASE)


def read_text_table(path: Path, layout: str) -> tuple[Floats, Bones]:
    """(frames, joints, 3) from rows of numbers in one of LAYOUTS."""
    if layout not in LAYOUTS:
        cause = f"'{layout}' is no layout." if layout else "a text clip needs the column 'layout'."
        raise InputError(f"{path}: {cause} {suggest(layout, LAYOUTS)}")
    header, rows = _read_rows(path)
    if layout == "xyz":
        if len(header) == rows.shape[1]:
            rows = rows[:, _coordinates(path, header)]
        fits = rows.shape[1] % 3 == 0 and rows.shape[1] > 3
        _require(fits, path, rows, "a row a frame, with x, y, z for each of two or more joints")
        return rows.reshape(len(rows), -1, 3), ()
    if layout == "msr":
        fits = rows.shape[1] == 4 and len(rows) % 20 == 0
        _require(fits, path, rows, "20 rows a frame, each with x, y, z and a confidence")
        return rows.reshape(-1, 20, 4)[..., :3], rigs.MSR
    _require(rows.shape[1] == 81, path, rows, "a row a frame, with a time and 20 × 4 numbers")
    return rows[:, 1:].reshape(-1, 20, 4)[..., :3], rigs.KINECT


def read_bvh(path: Path) -> tuple[Floats, Bones]:
    """(frames, joints, 3) in the file's order and units, with each End Site as a joint."""
    try:
        import pybvh
    except ImportError:
        raise InputError(f"{path}: BVH needs pybvh: pip install 'truthrange[bvh]'") from None
    read_text(path, MAX_BYTES)  # for its limit and its messages
    try:
        motion = pybvh.read_bvh_file(path, world_up="+y")
        joints = motion.node_positions()
    except (ValueError, IndexError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read as BVH: {error}") from None
    return joints, tuple((parent, child) for child, parent in motion.node_edges)


def _coordinates(path: Path, header: list[str]) -> list[int]:
    """The columns named for an axis or, if the names give no axes, all but counts and times."""
    kept = [i for i, name in enumerate(header) if not _NO_COORDINATE.fullmatch(column_key(name))]
    axes = {i: axis[0].lower() for i in kept if (axis := _AXIS.search(header[i]))}
    if 2 * len(axes) < len(kept):
        return kept
    if "".join(axes.values()).replace("xyz", ""):
        raise InputError(f"{path}: the columns must be x, y, z of one joint, then of the next.")
    return list(axes)


def _require(fits: bool, path: Path, rows: Floats, expected: str) -> None:
    if not fits:
        found = f"{len(rows):,} rows of {rows.shape[1]:,} numbers"
        raise InputError(f"{path}: has {found}, but its layout has {expected}.")


def _read_rows(path: Path) -> tuple[list[str], Floats]:
    """The header, if there is one, and the numbers (rows, columns) below it."""
    numbered = enumerate(read_text(path, MAX_BYTES).split("\n"), 1)
    lines = [(number, line) for number, line in numbered if line.strip(" \t,;")]
    delimiter = next((mark for mark in ";\t," if lines and mark in lines[-1][1].strip()), None)
    header: list[str] = []
    for start, (_, line) in enumerate(lines):
        cells = _cells(line, delimiter)
        if not _is_heading(cells):
            return header, _numbers(path, lines[start:], delimiter)
        header = cells
    raise InputError(f"{path}: no rows of numbers.")


def _cells(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return line.split()
    quoted = '"' in line and len(line) < csv.field_size_limit()
    cells = next(csv.reader([line], delimiter=delimiter)) if quoted else line.split(delimiter)
    return [cell.strip() for cell in cells]


def _is_heading(cells: list[str]) -> bool:
    """Mostly words, or the 0, 1, 2, … that pandas writes above columns without names."""
    filled = [cell for cell in cells if cell]
    counted = len(filled) > 4 and filled == [str(i) for i in range(len(filled))]
    numeric = [bool(_NUMBER.fullmatch(cell)) or cell.lower() in _LOST for cell in filled]
    return counted or 2 * sum(numeric) < len(filled)


def _numbers(path: Path, lines: list[tuple[int, str]], delimiter: str | None) -> Floats:
    try:
        return np.loadtxt([line for _, line in lines], delimiter=delimiter, comments=None, ndmin=2)
    except ValueError:  # gaps, quotes or decimal commas; or a fault, whose place is wanted
        rows = [_cells(line, delimiter) for _, line in lines]
    if not any(cells[-1] for cells in rows) and len(rows[0]) % 3:  # a delimiter ends each line
        rows = [cells[:-1] for cells in rows]
    values = np.empty((len(rows), len(rows[0])))
    for i, ((number, _), cells) in enumerate(zip(lines, rows, strict=True)):
        place = f"{path}, line {number}"
        if len(cells) != len(rows[0]):
            raise InputError(f"{place}: {len(cells)} cells, but the first row has {len(rows[0])}.")
        values[i] = [_number(cell, place) for cell in cells]
    return values


def _number(cell: str, place: str) -> float:
    try:
        return np.nan if cell.lower() in _LOST else float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        raise InputError(f"{place}: {cell[:40]!r} is not a number.") from None

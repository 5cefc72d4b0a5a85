"""manifest.csv: which images there are, who they show and which camera took them."""

import os
import re
from pathlib import Path

import numpy as np

from truthrange.arrays import Bools, Ints
from truthrange.errors import InputError
from truthrange.files.tables import Table, read_table
from truthrange.files.times import read_times
from truthrange.scenarios.recorded.people.roster import GALLERY, MAX_IMAGES, OPEN, PROBE, Roster
from truthrange.scenarios.recorded.sequences.manifest import clip_name
from truthrange.tasks.reid import JUNK

_OPTIONAL = ("mask", "split", "role", "room", "episode", "time_s")
_ROLES = {"": OPEN, "gallery": GALLERY, "probe": PROBE, "query": PROBE}
_NOBODY = re.compile(r"(?i)#?n/a|nan|null|none|unknown|\?|#.+[!?]")
_WHOLE = re.compile(r"(-?\d{1,15})([.,]0+)?")


def read_manifest(path: Path) -> Roster:
    """The checked rows."""
    table = read_table(path, ("file", "person", "camera"), _OPTIONAL)
    if not 0 < len(table) <= MAX_IMAGES:
        raise InputError(f"{path}: {len(table):,} images; from 1 to {MAX_IMAGES:,} are allowed.")
    table.refuse_near_names("mask", "split", "role")
    train, roles = _parts(table)
    people, labelled = _people(table, train, roles)
    camera_names, cameras = _numbered(table, "camera")
    return Roster(
        path,
        path.parent,
        _files(table),
        [clip_name(cell) for cell in table.text("mask", allow_empty=True, na_is_empty=True)],
        people,
        cameras,
        camera_names,
        lambda row: f"{path}, line {table.layout.line(row)}: ",
        train,
        roles,
        _rooms(table, train),
        table.labels("episode", allow_empty=True)[1],
        # Only their order counts, which a spreadsheet's day numbers have too.
        read_times((table, "time_s"), shortest_s=0)[0] if "time_s" in table else None,
        labelled,
    )


def _files(table: Table) -> list[str]:
    names = [clip_name(cell) for cell in table.text("file")]
    _, first, index = np.unique(
        [os.path.normpath(name) for name in names], return_index=True, return_inverse=True
    )
    for row in np.flatnonzero(first[index] != np.arange(len(names)))[:1].tolist():
        raise table.error(row, "file", f"is also on line {table.layout.line(first[index[row]])}.")
    return names


def _parts(table: Table) -> tuple[Bools | None, Ints]:
    """Who trains, and each row's role. `split` may give both, as train, gallery or probe."""
    split, role = (
        np.array([text.casefold() for text in table.text(column, allow_empty=True)])
        for column in ("split", "role")
    )
    table.refuse(~np.isin(role, list(_ROLES)), "role", "is neither gallery nor probe.")
    if (split != "").any():
        known = np.isin(split, ["train", "test", *filter(None, _ROLES)])
        table.refuse(~known, "split", "is not train, test, gallery or probe.")
    by_split, by_role = (np.array([_ROLES.get(t, OPEN) for t in texts]) for texts in (split, role))
    clash = (by_split != by_role) & (np.minimum(by_split, by_role) != OPEN)
    table.refuse(clash, "role", "contradicts the column split.")
    roles, train = np.maximum(by_split, by_role), np.asarray(split == "train")
    for side in (train, ~train):
        if (roles[side] != OPEN).any():
            column = "role" if "role" in table else "split"
            cause = "does not say gallery or probe, as other rows do."
            table.refuse(side & (roles == OPEN), column, cause)
    return (train if (split != "").any() or (roles != OPEN).any() else None), roles


def _people(table: Table, train: Bools | None, roles: Ints) -> tuple[Ints, bool]:
    empty = table.labels("person", allow_empty=True)[1] < 0
    unlabelled = bool(empty.any() and train is not None and np.array_equal(empty, ~train))
    if unlabelled:
        table.refuse(empty & (roles == OPEN), "person", "needs the role gallery or probe.")
    else:
        table.refuse(empty, "person", f"is not allowed. Write {JUNK} for an image of nobody.")
    people = _numbered(table, "person", allow_empty=True)[1]
    somebody = people != JUNK
    table.refuse(~somebody & ~empty & (roles == PROBE), "person", "marks junk, which cannot probe.")
    if train is not None:
        shared = somebody & ~train & np.isin(people, people[train])
        table.refuse(shared, "person", "is in both train and test, which flatters every score.")
    return people, not unlabelled


def _rooms(table: Table, train: Bools | None) -> Ints | None:
    rooms = table.labels("room", allow_empty=True)[1]
    if (rooms < 0).all():
        return None
    scored = True if train is None else ~train
    table.refuse((rooms < 0) & scored, "room", "is not allowed where other rows have a room.")
    return rooms


def _numbered(
    table: Table, column: str, *, allow_empty: bool = False
) -> tuple[dict[str, int], Ints]:
    """Whole numbers stay as they are; with other names, all count up from 0 in natural order."""
    names, index = table.labels(column, allow_empty=allow_empty)
    vague = np.array([*(bool(_NOBODY.fullmatch(name)) for name in names), False])
    table.refuse(vague[index], column, f"does not name a {column}.")
    whole = {name: str(int(n[1])) for name in names if (n := _WHOLE.fullmatch(name))}
    keys = [whole.get(name, name.casefold()) for name in names]
    if len(whole) == len(names):
        numbers = {key: int(key) for key in keys}
    else:
        ordered = sorted(set(keys), key=lambda k: (re.sub(r"\d+", lambda d: d[0].zfill(20), k), k))
        numbers = {key: JUNK if key == str(JUNK) else i for i, key in enumerate(ordered)}
    return numbers, np.array([*(numbers[key] for key in keys), JUNK], dtype=np.int64)[index]

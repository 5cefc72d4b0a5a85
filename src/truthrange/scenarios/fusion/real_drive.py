"""A real drive, from a table of times and places."""

from pathlib import Path

import numpy as np

from truthrange.errors import InputError
from truthrange.files.disk import bounded
from truthrange.files.places import COORDINATES, METRES, in_metres, shared_columns
from truthrange.files.tables import MAX_BYTES, read_table
from truthrange.files.times import read_times
from truthrange.sim.courses import Curve
from truthrange.sim.fixes import smooth

SHORTEST_S, LONGEST_S = 2.0, 86_400.0
FASTEST_MPS, FARTHEST_JUMP_M = 150.0, 500.0


def drive_file(path: Path) -> Path:
    """`path`, if it is small enough to be read."""
    return bounded(path, MAX_BYTES)


def read_drive(path: Path) -> Curve:
    """The smoothed drive. Rows may come in any order; one without a place is passed over."""
    table = read_table(path, ("time_s",), COORDINATES)
    columns = shared_columns([table])
    places = in_metres([table], columns, allow_empty=True)[0] @ np.array([1, 1j])
    (time_s,) = read_times((table, "time_s"))
    rows = np.flatnonzero(~np.isnan(places))
    rows = rows[np.argsort(time_s[rows], kind="stable")]
    duration_s = np.ptp(time_s[rows]) if len(rows) else 0.0
    if not SHORTEST_S <= duration_s <= LONGEST_S:
        raise InputError(
            f"{path}: its fixes span {duration_s:g} s, but a drive must last from {SHORTEST_S:g} s "
            "to a day. Is time_s in seconds?"
        )
    points_m = places[rows] if columns == METRES else places[rows] - places[rows[0]]
    jumps_m, steps_s = np.abs(np.diff(points_m)), np.diff(time_s[rows])
    if len(wild := np.flatnonzero(jumps_m > FARTHEST_JUMP_M + FASTEST_MPS * steps_s)):
        k = wild[0]
        cause = (
            f"puts the vehicle {jumps_m[k]:,.0f} m from its place on line "
            f"{table.layout.line(rows[k])}, {steps_s[k]:g} s earlier. Remove the wrong row."
        )
        raise table.error(rows[k + 1], columns[0], cause)
    return smooth(time_s[rows], points_m)

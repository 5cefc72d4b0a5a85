"""A real drive, from a table of times and places."""

from pathlib import Path

import numpy as np
from pyproj import Geod

from truthrange.errors import InputError
from truthrange.files.tables import Table, read_table
from truthrange.files.times import read_times
from truthrange.sim.courses import Curve
from truthrange.sim.fixes import smooth
from truthrange.sim.routes import Complexes

DEGREES, METRES = ("latitude", "longitude"), ("x_m", "y_m")
SHORTEST_S, LONGEST_S = 2.0, 86_400.0
FASTEST_MPS, FARTHEST_JUMP_M = 150.0, 500.0


def read_drive(path: Path) -> Curve:
    """The smoothed drive. Rows may come in any order; one without a place is passed over."""
    table = read_table(path, ("time_s",), (*DEGREES, *METRES))
    in_metres = all(column in table for column in METRES) or not any(c in table for c in DEGREES)
    if in_metres and not any(column in table for column in METRES):
        raise InputError(
            f"{path}: a drive needs the columns latitude and longitude, or x_m and y_m; "
            f"it has {', '.join(table.header)}."
        )
    columns = METRES if in_metres else DEGREES
    places = _places(table, columns)
    (time_s,) = read_times((table, "time_s"))
    rows = np.flatnonzero(~np.isnan(places))
    rows = rows[np.argsort(time_s[rows], kind="stable")]
    duration_s = np.ptp(time_s[rows]) if len(rows) else 0.0
    if not SHORTEST_S <= duration_s <= LONGEST_S:
        raise InputError(
            f"{path}: its fixes span {duration_s:g} s, but a drive must last from {SHORTEST_S:g} s "
            "to a day. Is time_s in seconds?"
        )
    points_m = places[rows] if in_metres else _projected(places[rows])
    jumps_m, steps_s = np.abs(np.diff(points_m)), np.diff(time_s[rows])
    if len(wild := np.flatnonzero(jumps_m > FARTHEST_JUMP_M + FASTEST_MPS * steps_s)):
        k = wild[0]
        cause = (
            f"puts the vehicle {jumps_m[k]:,.0f} m from its place on line "
            f"{table.layout.line(rows[k])}, {steps_s[k]:g} s earlier. Remove the wrong row."
        )
        raise table.error(rows[k + 1], columns[0], cause)
    return smooth(time_s[rows], points_m)


def _places(table: Table, columns: tuple[str, str]) -> Complexes:
    """(n,) the first column plus i times the second; NaN where both are empty."""
    for column in columns:
        table.cells(column)
    first, second = (table.numbers(column, allow_empty=True) for column in columns)
    limits = (90, 360) if columns == DEGREES else (1e8, 1e8)
    for column, own, other, limit in zip(
        columns, (first, second), (second, first), limits, strict=True
    ):
        table.refuse(np.isnan(own) & ~np.isnan(other), column, "is half of a place. Give both.")
        table.refuse(np.abs(own) > limit, column, f"is beyond ±{limit:g}.")
    return np.asarray(first + 1j * second, dtype=complex)


def _projected(degrees: Complexes) -> Complexes:
    """East + i north of the first fix: the azimuthal equidistant projection on WGS 84."""
    origin = np.full_like(degrees, degrees[0])
    azimuth_deg, _, distance_m = Geod(ellps="WGS84").inv(
        origin.imag, origin.real, degrees.imag, degrees.real
    )
    return np.asarray(distance_m * np.exp(1j * np.radians(90 - azimuth_deg)))

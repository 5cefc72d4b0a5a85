"""From what a tracker returned to checked tracks, or to a message that says what to mend."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truthrange.algorithms.estimates.parts import as_numbers
from truthrange.arrays import Bools, Floats, Ints
from truthrange.errors import InputError
from truthrange.tasks.tracking import Tracks

REQUIRED = ("time_s", "x_m", "y_m")
COVARIANCE = ("var_x_m2", "cov_xy_m2", "var_y_m2")
KNOWN = (*REQUIRED, "id", "covariance", *COVARIANCE)
FARTHEST_M = 1e15
ASYMMETRY = 1e-4
_numbers = partial(as_numbers, kinds="iuf")


def as_tracks(estimate: Any, *, with_covariance: bool = True) -> Tracks:
    """Tracks with whole-number ids. A row whose position is NaN counts as left out."""
    columns = _columns(estimate)
    time_s = _numbers(columns["time_s"], "time_s")
    if time_s.ndim != 1:
        raise InputError(f"The estimate's time_s has shape {time_s.shape}. Give one value a row.")
    x_m, y_m = (_column(columns, name, len(time_s)) for name in ("x_m", "y_m"))
    labels = _labels(columns.get("id"), len(time_s))
    covariance = _covariance(columns, len(time_s)) if with_covariance else None
    _refuse(~np.isfinite(time_s), time_s, "has no finite time", "Give each row its time.")
    size = np.maximum(np.abs(x_m), np.abs(y_m))
    if not size.max(initial=0) <= FARTHEST_M:
        fault = f"has a position that is infinite or beyond {FARTHEST_M:g} m"
        wild = np.fmax(np.abs(x_m), np.abs(y_m)) > FARTHEST_M
        _refuse(wild, time_s, fault, "Did the filter diverge? NaN stands for no position.")
        kept = ~np.isnan(size)
        time_s, x_m, y_m, labels = time_s[kept], x_m[kept], y_m[kept], labels[kept]
        covariance = None if covariance is None else covariance[kept]
    ids = _ids(labels, time_s)
    _check_unique(time_s, ids)
    if covariance is not None:
        _check_covariance(covariance, time_s)
    return Tracks(time_s, ids, x_m, y_m, covariance)


def _columns(estimate: Any) -> Mapping[str, Any]:
    if isinstance(estimate, Tracks):
        return vars(estimate)
    if not isinstance(estimate, Mapping) and not hasattr(estimate, "columns"):
        kind = "None" if estimate is None else f"a {type(estimate).__name__}"
        raise InputError(
            f"The estimate is {kind}. Return Tracks, a DataFrame or a dict with the columns "
            "time_s, id, x_m and y_m."
        )
    names = list(estimate if isinstance(estimate, Mapping) else estimate.columns)
    if not names:
        return dict.fromkeys(REQUIRED, ())
    for name in REQUIRED + (COVARIANCE if any(name in names for name in COVARIANCE) else ()):
        if name not in names:
            others = [str(other) for other in names if other not in KNOWN]
            hint = f" It has {', '.join(others[:12])}: rename or add one." if others else " Add it."
            raise InputError(f"The estimate has no column '{name}'.{hint}")
    return {name: estimate[name] for name in KNOWN if name in names}


def _column(columns: Mapping[str, Any], name: str, rows: int) -> Floats:
    return _one_a_row(_numbers(columns[name], name), name, rows)


def _one_a_row(array: NDArray[Any], name: str, rows: int) -> NDArray[Any]:
    if array.shape != (rows,):
        raise InputError(
            f"The estimate's {name} has shape {array.shape}, but time_s has {rows:,} rows. "
            "Give one value a row."
        )
    return array


def _labels(ids: Any, rows: int) -> NDArray[Any]:
    if ids is None:
        return np.zeros(rows, np.int64)
    # NumPy would turn [1, "1"] into equal strings, and a list of tuples into a matrix.
    labels = np.fromiter(ids, object) if isinstance(ids, list | tuple | range) else np.asarray(ids)
    return _one_a_row(np.full(rows, labels) if labels.ndim == 0 else labels, "id", rows)


def _ids(labels: NDArray[Any], time_s: Floats) -> Ints:
    """Whole numbers stay as they are; any other labels are numbered as they first appear."""
    if labels.dtype.kind in "iub":
        return labels.astype(np.int64, copy=False)
    numbers: dict[Any, int] = {}
    try:
        ids = np.array([numbers.setdefault(x, len(numbers)) for x in labels.tolist()], np.int64)
        blank = np.array([bool(x is None or x != x) for x in numbers], bool)
    except TypeError:
        raise InputError("The estimate has an id that is missing or not hashable.") from None
    _refuse(blank[ids], time_s, "has no id", "Give each row the id of its track.")
    if all(isinstance(x, int | float) and abs(x) < 2**63 and x == int(x) for x in numbers):
        return np.array(list(numbers), np.int64)[ids]
    return ids


def _check_unique(time_s: Floats, ids: Ints) -> None:
    later = time_s[1:] > time_s[:-1]
    if later.all() or (later | ((time_s[1:] == time_s[:-1]) & (ids[1:] > ids[:-1]))).all():
        return
    order = np.lexsort((ids, time_s))
    time_s, ids = time_s[order], ids[order]
    repeated = (time_s[1:] == time_s[:-1]) & (ids[1:] == ids[:-1])
    advice = "Give a track one row a time, and each target its own id."
    _refuse(repeated, time_s, "has two rows with the same id", advice)


def _covariance(columns: Mapping[str, Any], rows: int) -> Floats | None:
    if columns.get("covariance") is not None:
        covariance = _numbers(columns["covariance"], "covariance")
        if covariance.shape in ((rows, 2, 2), (2, 2)):
            return covariance if covariance.ndim == 3 else np.tile(covariance, (rows, 1, 1))
        # A column of None is what a DataFrame makes of tracks without a covariance.
        if covariance.size and not (covariance.ndim == 1 and np.isnan(covariance).all()):
            raise InputError(
                f"The estimate's covariance has shape {covariance.shape}. Give that of x and y "
                f"alone, in m², with shape ({rows}, 2, 2)."
            )
    elif COVARIANCE[0] in columns:
        xx, xy, yy = (_column(columns, name, rows) for name in COVARIANCE)
        return np.stack([xx, xy, xy, yy], axis=1).reshape(-1, 2, 2)
    return None


def _check_covariance(covariance: Floats, time_s: Floats) -> None:
    xx, xy, yx, yy = covariance.reshape(-1, 4).T
    with np.errstate(all="ignore"):
        scale = xx + yy
        sound = (xx > 0) & (yy > yx / xx * yx) & (scale < np.inf)
        sound &= np.abs(xy - yx) <= ASYMMETRY * scale
    fault = "has a covariance that is not finite, symmetric and positive definite"
    _refuse(~sound, time_s, fault, "Mend it, or return no covariance.")


def _refuse(faulty: Bools, time_s: Floats, fault: str, advice: str) -> None:
    if faulty.any():
        row = int(faulty.argmax())
        place = f"time_s = {time_s[row]:.15g}" if np.isfinite(time_s[row]) else f"row {row}"
        raise InputError(f"The estimate {fault} at {place}. {advice}")

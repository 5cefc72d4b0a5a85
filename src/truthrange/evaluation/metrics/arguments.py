"""Checks on the arrays that users hand to the tracking kernels."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truthrange.errors import InputError


def two_tables(
    truth: ArrayLike, estimate: ArrayLike, layout: str, widths: range
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Both as finite 2-D arrays of one width among `widths`. `layout` words it for messages."""
    a, b = np.asarray(truth, dtype=float), np.asarray(estimate, dtype=float)
    width = next((x.shape[-1] for x in (a, b) if x.size and x.ndim), widths[0])
    for name, table in (("truth", a), ("estimate", b)):
        if table.size and (table.shape[1:] != (width,) or width not in widths):
            raise InputError(
                f"The truth and the estimate must both have rows of {layout}; "
                f"their shapes are {a.shape} and {b.shape}."
            )
        if not np.isfinite(table).all():
            row = np.argmin(np.isfinite(table).all(axis=1))
            raise InputError(f"Row {row} of the {name} holds NaN or infinity. Leave it out.")
    return a.reshape(-1, width), b.reshape(-1, width)


def check_cutoff(c: float, p: float = 1.0) -> None:
    """Refuse a cut-off or an order for which the distances are not defined."""
    if not (0 < c < np.inf and 1 <= p < np.inf):
        raise InputError(f"The cut-off c must be above 0 and the order p at least 1: {c=}, {p=}.")

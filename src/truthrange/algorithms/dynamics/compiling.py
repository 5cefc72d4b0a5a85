"""How the inner steps of this package's kernels are compiled."""

from typing import Any

from numba import njit

# They allocate nothing, and counting references to their slices costs more than their sums.
_BARE: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True}
step = njit(None, fastmath={"contract"}, error_model="numpy", **_BARE)

"""How the inner steps of this package's kernels are compiled."""

from numba import njit

# They allocate nothing, and counting references to their slices costs more than their sums.
step = njit(fastmath={"contract"}, error_model="numpy", _nrt=False, no_cpython_wrapper=True)

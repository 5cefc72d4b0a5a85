"""The tests start hundreds of workers, and each would spend a second on these imports."""

from truthrange.evaluation.tournament import launch

launch._PRELOADED += [
    "truthrange.scenarios.fusion.one_vehicle",
    "truthrange.algorithms.tracking.raw_ir",
    "truthrange.evaluation.judges.tracking.scores",
    *(f"numba.cpython.{name}" for name in ("charseq", "listobj", "setobj", "mathimpl")),
    *(f"numba.np.{name}" for name in ("linalg", "arraymath", "npdatetime", "npyimpl")),
    *(f"numba.np.random.{name}" for name in ("generator_methods", "legacy")),
    *(f"numba.core.typing.{name}" for name in ("cffi_utils", "setdecl")),
]

"""Pure scoring functions over arrays. Each is imported when it is first asked for."""

from importlib import import_module
from typing import Any

CATALOGUE = {
    "NotApplicable": "reasons",
    "acceleration_intensity": "information",
    "auc": "roc_curves",
    "box_overlaps": "overlaps",
    "clear_mot": "identity",
    "delong_interval": "roc_delong",
    "delong_test": "roc_delong",
    "gospa": "set_distances",
    "hota": "identity",
    "idf1": "identity",
    "information_coverage": "coverage",
    "nees": "consistency",
    "ospa": "set_distances",
    "pd_at": "roc_curves",
    "point_overlaps": "overlaps",
    "position_bounds": "bounds",
    "roc": "roc_curves",
}

__all__ = list(CATALOGUE)


def __getattr__(name: str) -> Any:
    if name not in CATALOGUE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{CATALOGUE[name]}"), name)


def __dir__() -> list[str]:
    return __all__

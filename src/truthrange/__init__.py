"""A testbed for sensor fusion and pattern analysis: scenes with known truth, and honest scores."""

from typing import TYPE_CHECKING, Any

from truthrange.errors import InputError, Skip
from truthrange.evaluation.api import (
    algorithm,
    metric,
    replay,
    report,
    rescore,
    results,
    run,
    scenario,
    score,
)

if TYPE_CHECKING:
    from truthrange.evaluation.judges.base import Judge, Metric, Picture
    from truthrange.tasks.episode import Episode

__all__ = [
    "Episode",
    "InputError",
    "Judge",
    "Metric",
    "Picture",
    "Skip",
    "algorithm",
    "metric",
    "replay",
    "report",
    "rescore",
    "results",
    "run",
    "scenario",
    "score",
]


def __getattr__(name: str) -> Any:
    """What is slow to load waits until it is asked for, so that the command line starts fast."""
    if name == "Episode":
        from truthrange.tasks.episode import Episode

        return Episode
    if name in ("Judge", "Metric", "Picture"):
        from truthrange.evaluation.judges import base

        return getattr(base, name)
    if name == "__version__":
        from importlib.metadata import version

        return version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

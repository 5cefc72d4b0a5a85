"""Names: the built-in ones, and those that installed packages offer as entry points."""

from typing import Literal

from truthrange import algorithms, scenarios
from truthrange.evaluation import judges

Kind = Literal["scenario", "algorithm", "task"]

BUILT_IN: dict[Kind, dict[str, str]] = {
    "scenario": scenarios.CATALOGUE,
    "algorithm": algorithms.CATALOGUE,
    "task": judges.CATALOGUE,
}


def names(kind: Kind) -> dict[str, str]:
    """Each name of this kind with its `module:Class`. Nothing is imported."""
    from importlib.metadata import entry_points

    offered = {entry.name: entry.value for entry in entry_points(group=f"truthrange.{kind}s")}
    return BUILT_IN[kind] | {name: t for name, t in offered.items() if name not in BUILT_IN[kind]}

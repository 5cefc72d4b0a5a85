"""Names: the built-in ones, and those that installed packages offer as entry points."""

from pathlib import Path
from typing import Literal

from truthrange import algorithms, scenarios
from truthrange.evaluation import judges

Kind = Literal["scenario", "algorithm", "task"]

BUILT_IN: dict[Kind, dict[str, str]] = {
    "scenario": scenarios.CATALOGUE,
    "algorithm": algorithms.CATALOGUE,
    "task": judges.CATALOGUE,
}


def studies() -> dict[str, Path]:
    """The ready studies that ship with the package."""
    files = sorted((Path(__file__).parents[2] / "studies").glob("*.yaml"))
    return {f"studies/{file.stem}": file for file in files}


def names(kind: Kind) -> dict[str, str]:
    """Each name of this kind with its `module:Class`. Nothing is imported."""
    from importlib.metadata import entry_points

    offered = {entry.name: entry.value for entry in entry_points(group=f"truthrange.{kind}s")}
    return BUILT_IN[kind] | {name: t for name, t in offered.items() if name not in BUILT_IN[kind]}

"""A scenario's recorded data is known by its content, never by where it lies."""

import os
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from truthrange.errors import InputError
from truthrange.evaluation.plugins.catalogue import BUILT_IN
from truthrange.evaluation.plugins.component import find
from truthrange.evaluation.plugins.fingerprint import digest
from truthrange.evaluation.tournament.records import Variant
from truthrange.evaluation.tournament.store import FILE_NAME
from truthrange.evaluation.tournament.trial import declared_files
from truthrange.files.disk import content_digest


def without_paths(value: Any, *, named: bool = True) -> Any:
    """`value` with each absolute path cut to its last part, or to nothing unless `named`."""
    if isinstance(value, dict):
        return {key: without_paths(item, named=named) for key, item in value.items()}
    if isinstance(value, list):
        return [without_paths(item, named=named) for item in value]
    if _is_path(value):
        return PureWindowsPath(value).name if named else "(recorded)"
    return value


def data_digest(scenario: Variant, started_s: float) -> str | None:
    """Of the files that a run which began at `started_s` read: empty if it read none.

    None if they are gone. If they were edited since, the run's data is lost: an InputError.
    """
    paths = list(_paths(scenario.parameters))
    if not paths:
        return ""
    if not all(map(os.path.exists, paths)):
        return None
    files = [file for file in _files(scenario, paths) if file.is_file()]
    for file in files:
        if file.stat().st_ctime > started_s:
            raise InputError(
                f"{scenario.label}: its data has changed since this run: {file}. Run it again."
            )
    return digest(*map(content_digest, files))


def _files(scenario: Variant, paths: list[Path]) -> list[Path]:
    if scenario.use in BUILT_IN["scenario"]:
        built = find("scenario", scenario.use).with_settings(scenario.parameters)
        return [*paths, *declared_files(built)]
    # A plug-in is not loaded to read its results, so all that its folders hold counts.
    inside = [file for path in paths for file in sorted(path.rglob("*"))]
    runs = {file.parent for file in inside if file.name == FILE_NAME}
    kept = (f for f in inside if runs.isdisjoint(f.parents) and "__pycache__" not in f.parts)
    return [*paths, *kept]


def _paths(value: Any) -> Iterator[Path]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _paths(item)
    elif _is_path(value):
        yield Path(value)


def _is_path(value: Any) -> bool:
    """On any system, as results travel. A bare separator is text."""
    if not isinstance(value, str):
        return False
    path = PureWindowsPath(value)
    return bool(path.root and path.name) and not value.startswith("\\")

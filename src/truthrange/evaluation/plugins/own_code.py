"""Digests of the parts of this package that a trial runs, so that other edits leave it standing."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from truthrange.evaluation.plugins.imports import PACKAGE

# Parsing a hundred modules would take longer than all the rest of a finished study.
_IMPORT = re.compile(
    r"^[ \t]*(?:from (truthrange[\w.]*) import (\([^)]*\)|.*)|import (truthrange[\w.]*))", re.M
)
_DRAWS = re.compile(r"^(?:from|import) (?:matplotlib|truthrange.evaluation.judges.film)", re.M)
_CATALOGUES = {
    PACKAGE / folder / "__init__.py"
    for folder in ("", "algorithms", "scenarios", "evaluation/judges")
}
_HARNESS = (
    "evaluation/tournament/trial.py",
    "evaluation/tournament/scoring.py",
    "evaluation/plugins/component.py",
    "parameters.py",
    "randomness.py",
    "tasks/episode.py",
)


@cache
def reached_from(module: str) -> str:
    """A module of the package with those that it imports, at any depth and anywhere in its code."""
    files: set[Path] = set()
    waiting = list(_files(module))
    while waiting:
        if (file := waiting.pop()) not in files and _counts(file):
            files.add(file)
            waiting += _imported(file)
    return _digest(files)


@cache
def open_to_plug_ins() -> str:
    """All that a user's code may compute with: any scene, algorithm or metric, named or not."""
    around = (f"{PACKAGE}/cli/", f"{PACKAGE}/evaluation/")
    scoring = (f"{PACKAGE}/evaluation/judges/", f"{PACKAGE}/evaluation/metrics/")
    files = (
        file
        for file in PACKAGE.rglob("*.py")
        if str(file).startswith(scoring) or not str(file).startswith(around)
    )
    return _digest(filter(_counts, files))


def _counts(file: Path) -> bool:
    """Lists of names and modules that draw change no score."""
    return file not in _CATALOGUES and not ("judges" in file.parts and _DRAWS.search(_text(file)))


@cache
def _imported(file: Path) -> list[Path]:
    text = _text(file)
    found = [
        imported
        for source, names, whole in _IMPORT.findall(text)
        for module in [whole] * bool(whole) + [f"{source}.{n}" for n in re.findall(r"\w+", names)]
        for imported in _files(module)
    ]
    # Any neighbour may be meant by a computed import.
    return found + list(file.parent.glob("*.py")) if "import_module" in text else found


def _files(module: str) -> Iterator[Path]:
    """Those that importing `module` runs. Its last part may be a name inside a module."""
    stem = str(PACKAGE.parent)
    for part in module.split("."):
        stem = f"{stem}/{part}"
        yield from _present(stem)


@cache
def _present(stem: str) -> list[Path]:
    return [file for file in (Path(f"{stem}.py"), Path(stem, "__init__.py")) if file.is_file()]


@cache
def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8")


def _digest(files: Iterable[Path]) -> str:
    ordered = sorted({*files, *(PACKAGE / name for name in _HARNESS)}, key=str)
    return hashlib.sha256("".join(map(_text, ordered)).encode()).hexdigest()

"""The files that a plug-in names in its code, found without running it."""

import ast
import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from truthrange.evaluation.tournament.store import FILE_NAME, REPORT_NAME

_MAX_DEPTH = 4
_LISTINGS = ("iterdir", "listdir", "scandir")
_ANY_NAME = re.compile(r"[*?_-]*(\.[\w*]*)?")
"""A pattern such as `*.json`, which says nothing of which file is meant."""


def patterns_in(source: Path) -> Iterator[str]:
    """The strings of a module as glob patterns, with `*` for each field of an f-string."""
    with suppress(SyntaxError, ValueError):  # the trial that imports it will say so
        waiting: list[ast.AST] = [ast.parse(source.read_bytes())]
        while waiting:
            node = waiting.pop()
            if isinstance(node, ast.JoinedStr):
                yield "".join(_text(part) or "*" for part in node.values)
                waiting += [part for part in node.values if not _text(part)]
            elif _text(node) == "*" or getattr(node, "attr", None) in _LISTINGS:
                yield "?*"  # all of a folder that is named; a bare f-string does not mean that
                waiting += ast.iter_child_nodes(node)
            elif text := _text(node):
                yield text
            else:
                waiting += ast.iter_child_nodes(node)


def mentioned(patterns: Iterable[str], folders: Iterable[Path]) -> set[Path]:
    """The files below `folders` that the patterns lead to, alone or as in `"tables" / "a.csv"`.

    Hidden files and folders of results never count.
    """
    usable = {re.sub(r"\{\w*(:[^}]*)?\}|%\d*[ds]", "*", p).strip("/") for p in patterns}
    usable = {p for p in usable if 0 < len(p.strip("*/")) < 200 and p.isprintable()}
    exact = {p for p in usable if not _ANY_NAME.fullmatch(p.partition("/")[0])}
    files: set[Path] = set()
    for top in folders:
        level = {top}
        for depth in range(_MAX_DEPTH):
            found = {
                path
                for folder in level
                for pattern in (usable if depth else exact)
                for name in glob.iglob(pattern, root_dir=folder)  # noqa: PTH207
                if _is_plain(path := Path(os.path.normpath(folder / name)), top)
            }
            files.update(filter(Path.is_file, found))
            level = set(filter(Path.is_dir, found)) - level
    return files


def within(folder: Path) -> list[Path]:
    """All that is below `folder`, with the same exceptions."""
    return sorted(path for path in folder.glob("**/*") if _is_plain(path, folder))


def _text(node: ast.AST) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _is_plain(path: Path, top: Path) -> bool:
    own = [part for part in (path, *path.parents) if not top.is_relative_to(part)]
    return bool(own) and not any(
        part.name.startswith((".", "__pycache__", FILE_NAME, REPORT_NAME))
        or os.path.exists(part / FILE_NAME)  # noqa: PTH110 - also where we may not look
        for part in own
    )

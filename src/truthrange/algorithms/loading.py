"""A user's class or function that an algorithm's setting names."""

import pkgutil
import runpy
import sys
from pathlib import Path
from typing import Any

from truthrange.errors import InputError, suggest
from truthrange.files.disk import existing


def load(target: str, file: Path | None = None) -> Any:
    """`package.module:name` or, with a `file`, the name in it, which may follow a colon."""
    file = file and existing(Path(file))
    try:
        if file is None:
            return pkgutil.resolve_name(target)
        sys.path.insert(0, str(file.parent))  # for the modules beside it
        try:
            found = {key: item for key, item in runpy.run_path(str(file)).items() if callable(item)}
        finally:
            sys.path.remove(str(file.parent))
    except Exception as error:
        raise InputError(f"{target} cannot be imported: {type(error).__name__}: {error}.") from None
    if (name := target.rpartition(":")[2]) not in found:
        raise InputError(f"{file}: has no '{name}'. {suggest(name, found)}")
    return found[name]

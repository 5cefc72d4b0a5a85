"""Everything inside an observation, a truth or an estimate of any task."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

import numpy as np

from truthrange.tasks.episode import Stream

PLAIN = (str, bytes, int, float, complex, np.generic, type(None))


def parts(value: Any, path: str, above: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    """`value` and everything in it, each with its path. Functions and streams are not opened."""
    if id(value) not in above:
        yield path, value
        for step, child in _children(value):
            yield from parts(child, path + step, (*above, id(value)))


def _children(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, (*PLAIN, Stream, Enum)) or callable(value):
        return
    if isinstance(value, np.ndarray):
        items = value.flat if value.dtype == object else ()
        yield from ((f"[{index}]", item) for index, item in enumerate(items))
    elif isinstance(value, Mapping) or hasattr(value, "columns"):
        yield from ((f"[{key!r}]", item) for key, item in value.items())
    elif hasattr(value, "__array__"):
        yield ".values", np.asarray(value)
    elif isinstance(value, list | tuple):
        yield from ((f"[{index}]", item) for index, item in enumerate(value))
    elif isinstance(value, set | frozenset):
        yield "", repr(sorted(value, key=repr))
    elif is_dataclass(value):
        yield from ((f".{field.name}", getattr(value, field.name)) for field in fields(value))
    else:
        yield from ((f".{name}", item) for name, item in getattr(value, "__dict__", {}).items())

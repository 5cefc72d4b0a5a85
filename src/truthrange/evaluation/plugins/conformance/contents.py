"""What an observation or an estimate of any task holds, in a form that can be compared."""

import hashlib
import itertools
from typing import Any

import numpy as np

from truthrange.evaluation.plugins.conformance.findings import Breach
from truthrange.evaluation.plugins.parts import PLAIN, parts
from truthrange.tasks.episode import Stream

Contents = dict[str, Any]
"""Arrays and plain values, by a path such as `observation.scans.time_s`."""

MAX_CHUNKS = 16
"""A stream is known by this many of its first chunks."""


def contents(value: Any, path: str) -> Contents:
    """A copy of the data in `value`, which later changes do not reach."""
    found: Contents = {}
    for place, part in parts(value, path):
        if isinstance(part, Stream):
            found[place] = [_digest(chunk) for chunk in itertools.islice(part, MAX_CHUNKS)]
        elif isinstance(part, np.ndarray) and part.dtype != object:
            found[place] = np.array(part)
        elif isinstance(part, PLAIN):
            found[place] = part
    return found


def difference(one: Contents, other: Contents) -> str | None:
    """The first path at which they differ by more than rounding."""
    for path in one | other:
        if path not in one or path not in other or not _same(one[path], other[path]):
            return path
    return None


def require_same(one: Contents, other: Contents, when: str) -> None:
    """Raise a Breach that names the place where they differ."""
    if path := difference(one, other):
        raise Breach(f"`{path}` differs {when}.")


def _same(one: Any, other: Any) -> bool:
    a, b = np.asarray(one), np.asarray(other)
    if a.shape == b.shape and a.dtype.kind == b.dtype.kind == "f":
        return bool(np.allclose(a, b, rtol=1e-9, atol=1e-12, equal_nan=True))
    return bool(np.array_equal(a, b))


def _digest(chunk: Any) -> str:
    data = [np.asarray(part).tobytes() for part in contents(chunk, "").values() if part is not None]
    return hashlib.sha256(b"".join(data)).hexdigest()

"""How the trackers' kernels are compiled, so that they may call one another across files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
}
_CALLED_FROM_OTHER_FILES = ("compiling.py", "sensing.py", "rts.py", "pairing.py")
_STAMP = crc32(b"".join(Path(__file__).with_name(f).read_bytes() for f in _CALLED_FROM_OTHER_FILES))


def entry(function: _Function) -> _Function:
    """Compiled and cached. numba watches only the kernel's own file, but names the cache after
    the kernel, so a stamp in the name makes it notice edits to the callees."""
    function.__qualname__ += f"_{_STAMP:x}"
    return cast("_Function", numba.njit(cache=True, **_OPTIONS)(function))


def inner(function: _Function) -> _Function:
    """Compiled to be inlined, and without reference counts, which outweigh the arithmetic."""
    options: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    options |= {"no_cfunc_wrapper": True}
    return cast("_Function", numba.njit(**_OPTIONS, **options)(function))

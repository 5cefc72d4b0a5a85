"""What one worker makes and the others need, handed over through a file of the run's own."""

import fcntl
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import cloudpickle

Value = TypeVar("Value")


def made_once(path: Path, make: Callable[[], Value]) -> Value:
    """The first worker to ask makes the value, while the others wait for their copies.

    If it dies, or the value cannot be handed over, the next one makes its own.
    """
    with path.open("a+b") as kept:
        fcntl.flock(kept, fcntl.LOCK_EX)
        try:
            kept.seek(0)
            with suppress(Exception):
                return pickle.load(kept)  # type: ignore[no-any-return]
            value = make()
            with suppress(Exception), path.open("wb") as file:
                cloudpickle.dump(value, file, protocol=5)
            return value
        finally:
            fcntl.flock(kept, fcntl.LOCK_UN)  # closing would leave it to what a plug-in forked

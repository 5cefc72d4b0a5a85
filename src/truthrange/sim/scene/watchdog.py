"""Breaks into code that computes for ever without a yield."""

import ctypes
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_GLANCE_S = 0.1


class Stuck(BaseException):
    """Raised inside such code. A script's `except Exception` cannot swallow it."""


@contextmanager
def watchdog(progress: Callable[[], object], patience_s: float) -> Iterator[None]:
    """Raise Stuck in this thread once `progress` has stayed the same for that much CPU time.

    CPU time spares a script that waits at a breakpoint, or on a busy machine.
    """
    watched, done = ctypes.c_ulong(threading.get_ident()), threading.Event()

    def watch() -> None:
        seen, since_s = progress(), time.process_time()
        while not done.wait(_GLANCE_S):
            if progress() != seen:
                seen, since_s = progress(), time.process_time()
            elif time.process_time() - since_s > patience_s:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(watched, ctypes.py_object(Stuck))
                since_s = time.process_time()

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()

"""Starting workers from a fork server: a clean interpreter that has done the slow imports once.

A worker thus starts in milliseconds, also after a crash, and reads plug-ins fresh from disk.
"""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import forkserver, resource_tracker
from multiprocessing.process import BaseProcess
from types import ModuleType

CONTEXT = multiprocessing.get_context("forkserver")

_PRELOADED = [
    "truthrange.evaluation.tournament.worker",
    "truthrange.evaluation.tournament.clock",
    "threadpoolctl",
]
_THREADS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")


def worker_environment() -> dict[str, str]:
    """One thread for each numerical library, and one order of iteration for sets of strings."""
    single = {f"{library}_NUM_THREADS": "1" for library in _THREADS}
    return {**os.environ, **single, "VECLIB_MAXIMUM_THREADS": "1", "PYTHONHASHSEED": "0"}


def warm_up() -> None:
    """Start the server without waiting for it, so that its imports overlap with ours."""
    resource_tracker.ensure_running()
    CONTEXT.set_forkserver_preload(_PRELOADED)
    own = dict(os.environ)
    # The server inherits the mask, and so prints no traceback on an early Ctrl-C.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    # PYTHONSAFEPATH: a user's random.py in the working folder must not shadow Python's.
    os.environ.update(worker_environment(), PYTHONSAFEPATH="1")
    try:
        with _without_main():
            forkserver.ensure_running()
    finally:
        os.environ.clear()
        os.environ.update(own)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def launch(target: Callable[..., None], *arguments: object) -> BaseProcess:
    """A running process."""
    warm_up()
    process = CONTEXT.Process(target=target, args=arguments)
    with _without_main():
        process.start()
    return process


@contextmanager
def _without_main() -> Iterator[None]:
    """multiprocessing would run the user's script again in each worker, `tr.run` and all."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main

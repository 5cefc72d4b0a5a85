"""A second process, started as a tournament's workers are, in which to repeat a call."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import cloudpickle

from truthrange.evaluation.plugins.component import explain
from truthrange.evaluation.plugins.conformance.findings import Breach
from truthrange.evaluation.plugins.folders import FOLDERS
from truthrange.evaluation.tournament.launch import CONTEXT, launch

TIMEOUT_S = 600.0


class Elsewhere:
    """Starts when it is first needed, and again after a crash."""

    def __init__(self) -> None:
        self._running: tuple[BaseProcess, Connection] | None = None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """What `function` returns over there. Whatever goes wrong is a Breach."""
        request = cloudpickle.dumps((function, arguments))
        if self._running is None:
            ours, theirs = CONTEXT.Pipe()
            with theirs:
                self._running = launch(_serve, theirs), ours
        channel = self._running[1]
        with suppress(EOFError, ConnectionError):
            channel.send_bytes(request)
            if channel.poll(TIMEOUT_S):
                result, fault = channel.recv()
                if fault:
                    raise Breach(fault)
                return result
        self.close()
        raise Breach(f"the process died, or gave no answer in {TIMEOUT_S:g} s.")

    def close(self) -> None:
        """End the process."""
        if self._running is not None:
            process, channel = self._running
            process.kill()
            process.join()
            channel.close()
            self._running = None


def _serve(channel: Connection) -> None:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with suppress(EOFError):
        while request := channel.recv_bytes():
            FOLDERS.forget()
            try:
                function, arguments = cloudpickle.loads(request)
                channel.send((function(*arguments), ""))
            except (Exception, SystemExit) as error:
                channel.send((None, explain(error)))

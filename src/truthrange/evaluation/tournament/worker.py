"""The life of a worker process: take jobs and send outcomes until the parent is gone."""

import faulthandler
import fcntl
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import MutableSequence
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait

from truthrange.errors import InputError
from truthrange.evaluation.tournament.inputs import Inputs
from truthrange.evaluation.tournament.pace import Pace
from truthrange.evaluation.tournament.phases import Phase
from truthrange.evaluation.tournament.trial import Fixture, Round


def serve(
    channel: Connection,
    last_words: Connection,
    shared: MutableSequence[float],
    fixtures: bytes,
    timeout_s: float,
    environment: dict[str, str],
) -> None:
    """Send an Outcome for each trial of each job received, or an InputError that ends the run."""
    os.setsid()  # one group with all that a plug-in starts, out of reach of the terminal's Ctrl-C
    _end_with_parent()
    os.dup2(2, 1)  # what a plug-in prints is not data
    multiprocessing.set_start_method(None, force=True)  # a plug-in's pools start as in a script
    os.environ.clear()
    os.environ.update(environment)
    faulthandler.enable(last_words.fileno(), all_threads=False)

    from threadpoolctl import threadpool_limits

    from truthrange.evaluation.tournament.clock import Clock

    threadpool_limits(1)
    clock = Clock(shared, timeout_s)
    inputs, pace = Inputs(), Pace()
    inputs.watch()
    known: list[Fixture] = pickle.loads(fixtures)
    home = os.getcwd()  # noqa: PTH109
    playing: Round | None = None
    with clock.watching(), suppress(EOFError, ConnectionError):
        while True:
            clock.enter(Phase.IDLE)
            job = channel.recv()
            try:
                fixture = known[job.fixture]
                if not (playing and playing.serves(job)):
                    playing = Round(fixture, job, clock, inputs)
                for outcome in playing.play(job.keys):
                    if not outcome.inputs:  # a scenario that failed has not been charged
                        outcome = replace(outcome, inputs=inputs.charge(fixture.scenario))
                    if outcome.trial.status == "ok":
                        paced = replace(outcome.trial, pace_s=round(pace.after_trial_s(), 7))
                        outcome = replace(outcome, trial=paced)
                    inputs.end_trial()
                    clock.enter(Phase.IDLE)
                    sys.stdout.flush()
                    os.chdir(home)
                    channel.send(outcome)
            except InputError as error:
                channel.send(error)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    lifeline = parent.sentinel
    if sys.platform == "linux":
        # The kernel itself sends the signal, so this works inside a C call that holds the GIL.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, fcntl.fcntl(lifeline, fcntl.F_GETFL) | os.O_ASYNC)

    def watch() -> None:
        wait([lifeline])
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()

"""Workers under a hard time limit. Whatever a trial does, it costs no other trial.

Process pools limit and lose whole tasks. Here a task is all the trials of an episode, so that
the episode is made once, yet each trial is timed, killed and blamed on its own. Where
episodes are fewer than workers, each trial is a task, and the episode is handed over.
"""

import itertools
import os
import signal
import tempfile
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path
from typing import cast

import cloudpickle

from truthrange.errors import InputError
from truthrange.evaluation.tournament.launch import CONTEXT, launch, worker_environment
from truthrange.evaluation.tournament.phases import COMPILING, DEADLINE, GRACE_S, PHASE, Phase
from truthrange.evaluation.tournament.records import Outcome, Status, Trial
from truthrange.evaluation.tournament.trial import Fixture, Job
from truthrange.evaluation.tournament.worker import serve

TICK_S = 0.02
QUEUED_S = 0.03
"""A worker holds about this much work ahead, so that short trials never wait for the parent."""
MAX_QUEUED_TRIALS = 256

_DOING = {
    Phase.GENERATING: "in the scenario: ",
    Phase.LOADING: "in loading: ",
    Phase.TRAINING: "in the training scenario: ",
    Phase.SCORING: "in scoring: ",
}


class _Worker:
    def __init__(self, fixtures: bytes, timeout_s: float) -> None:
        self.jobs: deque[Job] = deque()
        self.channel, theirs = CONTEXT.Pipe()
        self._last_words, their_words = CONTEXT.Pipe(duplex=False)
        starting = [Phase.STARTING, time.monotonic() + GRACE_S, 0]
        self._shared = cast(Sequence[float], CONTEXT.RawArray("d", starting))
        self._timeout_s = timeout_s
        self._recent: deque[float] = deque()
        with theirs, their_words:
            self.process = launch(
                serve, theirs, their_words, self._shared, fixtures, timeout_s, worker_environment()
            )

    @property
    def hungry(self) -> bool:
        """Has it fewer trials in hand than it finished in the last moments?"""
        while self._recent and self._recent[0] < time.monotonic() - QUEUED_S:
            self._recent.popleft()
        held = sum(len(job.keys) for job in self.jobs)
        return not held or held < min(len(self._recent) - 1, MAX_QUEUED_TRIALS)

    @property
    def overdue(self) -> bool:
        return self._shared[PHASE] != Phase.IDLE and time.monotonic() > self._shared[DEADLINE]

    @property
    def compiling(self) -> bool:
        return self._shared[COMPILING] > 0

    def give(self, job: Job) -> None:
        self.jobs.append(job)
        with suppress(ConnectionError):  # it has died, and the job goes back with the others
            self.channel.send(job)

    def collect(self) -> Iterator[Outcome]:
        """The outcomes that have arrived."""
        with suppress(EOFError, OSError):
            while self.jobs and self.channel.poll():
                message = self.channel.recv()
                if isinstance(message, InputError):
                    raise message
                self._strike(1)
                self._recent.append(time.monotonic())
                yield message

    def kill(self) -> None:
        assert self.process.pid is not None
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.join()

    def bury(self) -> Iterator[Outcome]:
        """End the worker, and blame the trial that it was in. Its other jobs stay in `jobs`."""
        killed, deadline = self.process.is_alive(), self._shared[DEADLINE]
        self.kill()
        finished = list(self.collect())
        yield from finished
        phase = Phase(int(self._shared[PHASE]))
        if phase is Phase.STARTING:
            raise ChildProcessError(f"A worker could not start: {self._cause_of_death()}.")
        moved_on = killed and (finished or self._shared[DEADLINE] != deadline)
        if phase is Phase.IDLE or moved_on or not self.jobs:
            return
        status: Status = "timeout" if killed else "crashed"
        limit_s = self._timeout_s if phase is Phase.RUNNING else max(self._timeout_s, GRACE_S)
        cause = f"stopped at the time limit of {limit_s:g} s" if killed else self._cause_of_death()
        words = os.read(self._last_words.fileno(), 8000) if self._last_words.poll() else b""
        job = self.jobs[0]
        lost = job.keys if phase is Phase.GENERATING else job.keys[:1]
        self._strike(len(lost))
        for key in lost:
            reason, detail = _DOING.get(phase, "") + cause, words.decode(errors="replace")
            yield Outcome(Trial(key, job.seed, status, reason=reason, detail=detail))

    def _strike(self, count: int) -> None:
        job = self.jobs.popleft()
        if job.keys[count:]:
            self.jobs.appendleft(replace(job, keys=job.keys[count:]))

    def _cause_of_death(self) -> str:
        code = self.process.exitcode or 0
        if code >= 0:
            return f"the process exited with status {code}"
        hint = ", perhaps for lack of memory" if -code == signal.SIGKILL else ""
        return f"the process was ended by signal {-code} ({signal.strsignal(-code)}){hint}"


class Pool:
    """At most `size` workers, which start when needed and stay warm until `close`."""

    def __init__(self, fixtures: list[Fixture], size: int, timeout_s: float) -> None:
        self._start = partial(_Worker, cloudpickle.dumps(fixtures), timeout_s)
        self._size = size
        self._workers: list[_Worker] = []
        self._returned: deque[Job] = deque()
        self._shelves = ExitStack()

    @property
    def compiling(self) -> bool:
        """Is a worker compiling one of the built-in kernels?"""
        return any(worker.compiling for worker in self._workers)

    def play(self, jobs: Iterable[Job]) -> Iterator[list[Outcome]]:
        """Run `jobs`. Yields what has ended, often and even if nothing has."""
        fresh = self._spread(iter(jobs))
        while busy := self._feed(fresh):
            ready = wait([w.channel for w in busy] + [w.process.sentinel for w in busy], TICK_S)
            ended: list[Outcome] = []
            try:
                for worker in busy:
                    ended += worker.collect()
                    if worker.process.sentinel in ready or worker.overdue:
                        ended += worker.bury()
                        self._returned += worker.jobs
                        self._workers.remove(worker)
            except (InputError, ChildProcessError):
                yield ended
                raise
            yield ended

    def close(self) -> None:
        """Kill the workers, with all that they started."""
        while self._workers:
            self._workers.pop().kill()
        self._shelves.close()

    def _spread(self, jobs: Iterator[Job]) -> Iterator[Job]:
        """`jobs`, split into their trials if they are too few to keep every worker busy."""
        first = list(itertools.islice(jobs, self._size))
        for job in first:
            if len(first) == self._size or len(job.keys) == 1:
                yield job
                continue
            shelf = self._shelves.enter_context(tempfile.TemporaryDirectory(prefix="truthrange-"))
            yield from (replace(job, keys=(key,), shelf=Path(shelf)) for key in job.keys)
        yield from jobs

    def _feed(self, fresh: Iterator[Job]) -> list[_Worker]:
        """Hand out jobs, and return the workers that have any."""
        while True:
            room = len(self._workers) < self._size
            hungry = min((w for w in self._workers if w.hungry), key=_load, default=None)
            if hungry is None and not room:
                break
            job = self._returned.popleft() if self._returned else next(fresh, None)
            if job is None:
                break
            if hungry is None or (hungry.jobs and room):
                self._workers.append(hungry := self._start())
            hungry.give(job)
        return [worker for worker in self._workers if worker.jobs]


def _load(worker: _Worker) -> int:
    return len(worker.jobs)

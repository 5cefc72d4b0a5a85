"""Running a study into a folder: only what is missing or out of date."""

import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from truthrange.errors import InputError
from truthrange.evaluation.plugins.component import judge_of
from truthrange.evaluation.tournament.cluster.connection import connected
from truthrange.evaluation.tournament.estimates import write_estimates
from truthrange.evaluation.tournament.plan import Plan
from truthrange.evaluation.tournament.pool import TICK_S, Pool
from truthrange.evaluation.tournament.provenance import provenance
from truthrange.evaluation.tournament.records import FAILED, Contest, Layout, Outcome
from truthrange.evaluation.tournament.store import REPORT_NAME, Store, open_store
from truthrange.evaluation.tournament.trial import Job

if TYPE_CHECKING:
    from truthrange.evaluation.tournament.cluster.dispatch import Dispatch

MAX_JOBS = 1024

Progress = Callable[[int, int, bool], None]
"""Called with the trials done, those to do in this run, and whether kernels are being compiled."""


@dataclass(frozen=True)
class Options:
    """How to run a study. None of these changes a score."""

    jobs: int | None = None
    retry: bool = False
    keep_estimates: bool = False
    cluster: Any = None
    """the address of a Dask scheduler, or a client"""

    def __post_init__(self) -> None:
        if self.jobs is not None and not (type(self.jobs) is int and 1 <= self.jobs <= MAX_JOBS):
            raise InputError(f"jobs: must be from 1 to {MAX_JOBS}, not {self.jobs!r}.")

    @property
    def workers(self) -> int:
        """By default, one for each core that this process may use."""
        affinity = getattr(os, "sched_getaffinity", None)
        return self.jobs or (len(affinity(0)) if affinity else os.cpu_count() or 1)


def run_plan(plan: Plan, out: Path, options: Options, origin: Path, progress: Progress) -> None:
    """`origin` is the study's folder."""
    layout = plan.layout
    with alone_in(out), open_store(out, create=True) as store, ExitStack() as stack:
        store.drop_outdated(key for contest in layout.contests for key in contest.entrants)
        stored = _stored(store, layout, options)
        total = layout.trial_count - sum(map(len, stored.values()))
        players = _players(plan, options if total else Options(), stack)
        if total or store.layout() != layout:  # the page would pass for this run's
            (out / REPORT_NAME).unlink(missing_ok=True)
        here = described = provenance(origin, options.workers)
        run, done = store.begin_run(layout, here), 0

        def commit(outcomes: list[Outcome]) -> None:
            nonlocal described, done
            if not isinstance(players, Pool) and described != (now := here | players.provenance):
                store.describe_run(run, described := now)
            store.add(run, outcomes)
            done += len(outcomes)
            progress(done, total, isinstance(players, Pool) and players.compiling)

        progress(0, total, False)
        try:
            _commit_as_they_end(players.play(_jobs(layout, stored, options)), commit)
        except (InputError, ChildProcessError):
            store.withdraw_run(run)
            raise
        write_estimates(store, layout, out)


def _players(plan: Plan, options: Options, stack: ExitStack) -> "Pool | Dispatch":
    """The local pool or the cluster, until `stack` closes."""
    timeout_s = plan.layout.timeout_s
    if options.cluster is None:
        return stack.enter_context(closing(Pool(plan.fixtures, options.workers, timeout_s)))
    from truthrange.evaluation.tournament.cluster.dispatch import Dispatch

    client = stack.enter_context(connected(options.cluster))
    return stack.enter_context(closing(Dispatch(client, plan.fixtures, options.jobs, timeout_s)))


def _commit_as_they_end(
    ticks: Iterable[list[Outcome]], commit: Callable[[list[Outcome]], None]
) -> None:
    """Trials that end in the same instant share a commit, which waits for the disk."""
    unsaved: list[Outcome] = []
    saved_at_s = 0.0
    try:
        for ended in ticks:
            unsaved += ended
            if time.monotonic() - saved_at_s >= TICK_S:
                commit(unsaved)
                unsaved, saved_at_s = [], time.monotonic()
    except (InputError, ChildProcessError, KeyboardInterrupt):
        commit(unsaved)
        raise
    commit(unsaved)


@contextmanager
def alone_in(out: Path) -> Iterator[None]:
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock = FileLock(out / ".lock", timeout=0).acquire()
    except Timeout:
        raise InputError(f"{out}: another run is writing here. Wait for it to end.") from None
    except FileExistsError:
        raise InputError(f"{out}: is a file, and results need a folder.") from None
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}.") from None
    with lock:
        yield


def _stored(store: Store, layout: Layout, options: Options) -> dict[str, set[int]]:
    """For each key, the seeds that need not run again."""
    stored = {}
    for contest in layout.contests:
        for key in contest.entrants:
            kept = set(store.attached(key, "estimate"))
            stored[key] = {
                seed
                for seed, status, limit_s in store.states(key, contest.seeds)
                if not (status in FAILED and options.retry)
                and not (status == "timeout" and limit_s < layout.timeout_s)
                and not (status == "ok" and options.keep_estimates and seed not in kept)
            }
    return stored


def _jobs(layout: Layout, stored: dict[str, set[int]], options: Options) -> Iterator[Job]:
    """One for each episode with trials to run, so that it is made once.

    Every contest's first comes before any second, so that workers compile different kernels.
    """

    def of_contest(index: int, contest: Contest) -> Iterator[Job]:
        sketched = contest.seeds[: judge_of(contest.task).sketched_seeds]
        for seed in contest.seeds:
            if keys := tuple(key for key in contest.entrants if seed not in stored[key]):
                yield Job(index, seed, keys, seed in sketched, options.keep_estimates)

    queues = list(itertools.starmap(of_contest, enumerate(layout.contests)))
    return itertools.chain(*(itertools.islice(queue, 1) for queue in queues), *queues)

"""The progress of a run, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

LOG_EVERY_S = 10.0


@contextmanager
def progress_bar(planned: int, *, shown: bool) -> Iterator[Callable[[int, int], None]]:
    """A callback for (done, to do). A terminal gets a bar; a log gets a line now and then."""
    console = Console(stderr=True, quiet=not shown, highlight=False)
    live = shown and (console.is_terminal or console.is_jupyter)
    columns = ("trials", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left")
    bar = Progress(*columns, console=console, transient=True, disable=not live)
    task = bar.add_task("")
    started_s = logged_s = time.monotonic()
    to_do = 0

    def advance(done: int, total: int) -> None:
        nonlocal logged_s, to_do
        to_do, now_s = total, time.monotonic()
        bar.update(task, completed=done, total=total)
        if not live and done and now_s - logged_s > LOG_EVERY_S:
            left = timedelta(seconds=round((now_s - started_s) * (total - done) / done))
            console.print(f"{done:,} of {total:,} trials, {left} left")
            logged_s = now_s

    if live:
        bar.start()
    try:
        yield advance
    finally:
        if live:
            bar.stop()
    kept = f"; {planned - to_do:,} were up to date" if planned > to_do else ""
    console.print(f"Trials run: {to_do:,} in {time.monotonic() - started_s:.1f} s{kept}.")

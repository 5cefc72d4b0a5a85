"""The leaderboard in a terminal."""

import re
from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from truthrange.evaluation.report.leaderboard import Board, boards, incomplete, setbacks
from truthrange.evaluation.tournament.results import Results

MAX_SETBACKS = 20


def plain(text: object, style: str = "") -> Text:
    """Users' text as it is: no markup, and no control characters for the terminal to obey."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "�", str(text)), style)


def output() -> Console:
    """Standard output. Lines are folded for a terminal alone."""
    console = Console(highlight=False)
    return console if console.is_terminal else Console(highlight=False, width=10_000)


def new_table(*headers: str) -> Table:
    """A table in the house style, which folds long cells rather than cut them."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(plain(header), overflow="fold")
    return table


def print_leaderboard(results: Results) -> None:
    """Each contest's table, then what failed."""
    console = output()
    for board in boards(results):
        console.print(plain(board.contest.scenario.label, "bold"))
        for table in _tables(board, console.width):
            console.print(table, "")
        console.print(plain(board.note, "dim"), end="\n\n")
    listed = list(setbacks(results))
    for setback in listed[:MAX_SETBACKS]:
        trial = setback.trials[0]
        where = f"{setback.algorithm} on {setback.scenario}, {setback.seeds}"
        style = "yellow" if trial.status == "skipped" else "red"
        console.print(plain(f"{trial.status}: {where}: {trial.reason}", style))
    if len(listed) > MAX_SETBACKS:
        console.print(f"… and {len(listed) - MAX_SETBACKS:,} more in the results table.")
    if results.missing:
        console.print(plain(incomplete(results), "bold red"))


def _tables(board: Board, width: int) -> Iterator[Table]:
    """The headline metrics, continued in a further table where they do not fit the width."""
    names = ["algorithm", *(standing.label for standing in board.standings)]
    groups = [[names, ["trials", *(standing.tally for standing in board.standings)]]]
    for metric in board.headline:
        column = [metric.name, *(standing.cell(metric) for standing in board.standings)]
        if sum(max(map(len, cells)) + 2 for cells in [*groups[-1], column]) - 2 > width:
            groups.append([names])
        groups[-1].append(column)
    for group in groups:
        header, *rows = zip(*group, strict=True)
        table = new_table(*header)
        for numbers in table.columns[2 if group is groups[0] else 1 :]:
            numbers.justify, numbers.no_wrap = "right", True
        for row in rows:
            table.add_row(*map(plain, row))
        yield table

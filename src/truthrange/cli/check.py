"""`truthrange check`: does a plug-in keep its contract?"""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from truthrange.cli.options import Set, settings_from

_STYLES = {"ok": "", "failed": "red", "skipped": "dim"}


def check(
    use: Annotated[
        str, typer.Argument(metavar="NAME|FILE.py:Class", help="An algorithm or a scenario.")
    ],
    scenario: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="What to try an algorithm on [a small scene]."),
    ] = None,
    settings: Set = None,
) -> None:
    """Test an algorithm or a scenario for its contract."""
    from truthrange.evaluation.plugins.conformance import Checker
    from truthrange.evaluation.report.terminal import output, plain

    console, failed = output(), 0
    console.file = sys.stdout
    with Checker() as checker, redirect_stdout(sys.stderr):  # what the plug-in itself prints
        for finding in checker.findings(use, scenario, settings_from(settings)):
            console.print(plain(finding, _STYLES[finding.status]))
            failed += finding.status == "failed"
    if failed:
        console.print(plain(f"{use} fails {failed} check{'s' * (failed > 1)}.", "bold red"))
        raise typer.Exit(1)
    console.print(plain(f"{use} keeps the contract.", "bold"))

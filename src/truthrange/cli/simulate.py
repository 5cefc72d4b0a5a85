"""`truthrange simulate`."""

import sys
from typing import Annotated

import typer

from truthrange.cli.options import Out, Set, settings_from


def simulate(
    scenario: Annotated[str, typer.Argument(metavar="SCENARIO")],
    out: Out,
    seed: Annotated[int, typer.Option(metavar="N", help="Which episode.")] = 0,
    assignments: Set = None,
) -> None:
    """Write one episode as files, with a picture."""
    from truthrange.evaluation.export import export_episode

    written = export_episode(scenario, settings_from(assignments), seed, out)
    print(f"Wrote to {out}: {', '.join(written)}", file=sys.stderr)

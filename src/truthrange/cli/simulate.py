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
    animation: Annotated[bool, typer.Option(help="Write scene.gif, which takes longest.")] = True,
) -> None:
    """Write one episode as files, with a picture, a timeline and an animation."""
    from truthrange.evaluation.export import export_episode

    written = export_episode(scenario, settings_from(assignments), seed, out, animation)
    print(f"Wrote to {out}: {', '.join(written)}", file=sys.stderr)

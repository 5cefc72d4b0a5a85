"""`truthrange new`: a working file to start from."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from truthrange import starters
from truthrange.cli.options import choice


def new(
    kind: Annotated[str, typer.Argument(metavar="algorithm|scenario|study")],
    path: Annotated[
        Path,
        typer.Argument(metavar="[PATH]", help="A new file, or its folder.", show_default=False),
    ] = Path(),
    task: Annotated[
        str, typer.Option(metavar="|".join(starters.TASKS), help="What it is to do.")
    ] = "tracking",
) -> None:
    """Write a short algorithm, scenario or study that works, to make your own.

    It never overwrites. A scenario is in Python, or in YAML if PATH ends in .yaml.
    """
    kind = choice("kind", kind, tuple(starters.SUFFIXES))
    task = choice("task", task, starters.TASKS)
    file = starters.write_starter(kind, task, path)
    use = shlex.quote(f"{file}:My{kind.capitalize()}" if file.suffix == ".py" else str(file))
    print(f"Wrote {file}. Next:")
    if kind != "study":
        print(f"  truthrange check {use}")
    if kind == "algorithm":
        use = f"{starters.STUDIES[task].scenario} --algorithms {use},{starters.STUDIES[task].rival}"
    print(f"  truthrange run {use} --out runs/first")

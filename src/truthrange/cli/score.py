"""`truthrange score`."""

from pathlib import Path
from typing import Annotated

import typer

from truthrange.cli.options import Json, print_json


def score(
    task: Annotated[str, typer.Argument(metavar="TASK", help="Such as tracking.")],
    truth: Annotated[Path, typer.Option(metavar="FILE", help="What happened.")],
    estimate: Annotated[Path, typer.Option(metavar="FILE", help="What an algorithm made of it.")],
    as_json: Json = False,
) -> None:
    """Score an estimate in a file against the truth in another."""
    from truthrange.evaluation.plugins.component import judge_of

    scores = judge_of(task).score_files(truth, estimate)
    if as_json:
        print_json({name: str(v) if isinstance(v, str) else float(v) for name, v in scores.items()})
        return
    width = max(map(len, scores))
    for name, value in scores.items():
        print(f"{name:<{width}}  {f'– {value}' if isinstance(value, str) else f'{value:.6g}'}")

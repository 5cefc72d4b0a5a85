"""`truthrange show`."""

from typing import Annotated

import typer

from truthrange.cli.listing import metric_rows
from truthrange.cli.options import print_json
from truthrange.errors import InputError, suggest


def show(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A scenario, algorithm, metric or ready study.")
    ],
    schema: Annotated[
        bool, typer.Option("--schema", help="With the NAME study: the JSON Schema of study files.")
    ] = False,
) -> None:
    """Print parameters, units and defaults, as YAML to copy into a study."""
    if schema != (name == "study"):
        raise InputError("The schema of study files is shown by `truthrange show study --schema`.")
    if schema:
        from truthrange.evaluation.tournament.schema import study_schema

        print_json(study_schema())
        return

    from truthrange.evaluation.plugins.catalogue import names, studies
    from truthrange.evaluation.plugins.component import find
    from truthrange.evaluation.plugins.describe import describe

    scenarios, algorithms = names("scenario"), names("algorithm")
    if name in scenarios or name in algorithms:
        print(describe(find("scenario" if name in scenarios else "algorithm", name)))
    elif name in studies():
        print(studies()[name].read_text(encoding="utf-8"), end="")
    elif ":" in name or name.endswith(".py"):
        plug_in = find("algorithm", name)
        print(describe(find("scenario", name) if hasattr(plug_in.found, "generate") else plug_in))
    else:
        from truthrange.files.documents import format_yaml

        metrics = list(metric_rows())
        if not (rows := [row for row in metrics if row["name"] == name]):
            known = [*scenarios, *algorithms, *studies(), *(row["name"] for row in metrics)]
            raise InputError(f"unknown name '{name}'. {suggest(name, known)}")
        print(format_yaml(rows), end="")

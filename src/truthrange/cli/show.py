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
        bool, typer.Option("--schema", help="With the NAME study or scene: its JSON Schema.")
    ] = False,
) -> None:
    """Print parameters, units and defaults, as YAML to copy into a study."""
    if schema != (name in ("study", "scene")):
        kind = "scene" if name == "scene" else "study"
        raise InputError(
            f"The schema of {kind} files is shown by `truthrange show {kind} --schema`."
        )
    if schema:
        from truthrange.evaluation.tournament.schema import scene_schema, study_schema

        print_json(study_schema() if name == "study" else scene_schema())
        return

    from truthrange.evaluation.plugins.catalogue import names, studies
    from truthrange.evaluation.plugins.component import find, is_scene_file
    from truthrange.evaluation.plugins.describe import describe, describe_scene

    scenarios, algorithms = names("scenario"), names("algorithm")
    if name in scenarios or name in algorithms:
        print(describe(find("scenario" if name in scenarios else "algorithm", name)))
    elif name in studies():
        print(studies()[name].read_text(encoding="utf-8"), end="")
    elif is_scene_file(name):
        print(describe_scene(find("scenario", name)))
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

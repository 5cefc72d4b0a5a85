"""`truthrange list`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from truthrange.cli.options import Json, choice, print_json
from truthrange.errors import InputError

if TYPE_CHECKING:
    from truthrange.evaluation.plugins.catalogue import Kind

SECTIONS = ("scenarios", "algorithms", "metrics", "studies")


def listing(
    what: Annotated[
        str | None, typer.Argument(metavar="[scenarios|algorithms|metrics|studies]")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the scenarios, algorithms, metrics and ready studies, with installed plug-ins."""
    sources = {
        "scenarios": _components("scenario"),
        "algorithms": _components("algorithm"),
        "metrics": metric_rows(),
        "studies": _studies(),
    }
    asked = SECTIONS if what is None else (choice("list", what, SECTIONS),)
    sections = {name: list(sources[name]) for name in asked}
    if as_json:
        print_json(sections if what is None else sections[asked[0]])
        return

    from truthrange.evaluation.report.terminal import new_table, output, plain

    for name, rows in sections.items():
        table = new_table(name, *list(rows[0])[1:])
        table.columns[0].no_wrap = True
        for row in rows:
            table.add_row(*map(plain, row.values()))
        output().print(table, "")


def metric_rows() -> Iterator[dict[str, Any]]:
    """Every task's metrics."""
    from truthrange.evaluation.plugins.catalogue import names
    from truthrange.evaluation.plugins.component import judge_of
    from truthrange.evaluation.tournament.records import COSTS

    by_task = {task: judge_of(task).metrics for task in names("task")} | {"all": COSTS}
    for task, metrics in by_task.items():
        for m in metrics:
            yield {
                "name": m.name,
                "task": task,
                "unit": m.unit,
                "better": m.better,
                "summary": m.meaning,
            }


def _studies() -> Iterator[dict[str, Any]]:
    from truthrange.evaluation.plugins.catalogue import studies

    for name, file in studies().items():
        title = file.read_text(encoding="utf-8").partition("\n")[0]
        yield {"name": name, "summary": title.removeprefix("# ")}


def _components(kind: "Kind") -> Iterator[dict[str, Any]]:
    from truthrange.evaluation.plugins.catalogue import BUILT_IN, names, outlines

    for name, task, summary in outlines(kind):
        yield {"name": name, "task": task, "summary": summary}
    for name in sorted(names(kind).keys() - BUILT_IN[kind].keys()):
        from truthrange.evaluation.plugins.component import find

        component = find(kind, name)
        try:
            yield {"name": name, "task": component.cls.task, "summary": component.summary}
        except InputError as error:  # one broken package must not hide the rest
            yield {"name": name, "task": "", "summary": str(error)}

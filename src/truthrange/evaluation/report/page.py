"""report.html: one page that needs nothing else."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from truthrange.evaluation.report.figures import colours_of, images
from truthrange.evaluation.report.leaderboard import boards, direction, incomplete, setbacks
from truthrange.evaluation.tournament.results import Results
from truthrange.evaluation.tournament.store import REPORT_NAME
from truthrange.files.disk import replacing
from truthrange.files.documents import format_yaml

MAX_PICTURED = 24
"""Contests beyond this many get their tables alone: a figure takes a good part of a second."""
MAX_SETBACKS = 200


def write_report(results: Results) -> Path:
    """Write the page into the results' folder."""
    templates = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(yaml=format_yaml, direction=direction)
    colours = colours_of(results)
    sections = [
        (board, images(results, board, colours) if index < MAX_PICTURED else [])
        for index, board in enumerate(boards(results))
    ]
    page = templates.get_template(REPORT_NAME).render(
        results=results,
        sections=sections,
        colours=colours,
        warning=incomplete(results) if results.missing else "",
        setbacks=list(setbacks(results)),
        max_setbacks=MAX_SETBACKS,
        max_pictured=MAX_PICTURED,
    )
    with replacing(results.folder / REPORT_NAME) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    return results.folder / REPORT_NAME

"""A kept estimate as one stored value: a CSV table or, with an oracle's log, a zip of two."""

import io
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from truthrange.evaluation.judges.base import Judge
from truthrange.tasks.episode import Episode

TABLE, LOG = ".csv", ".log.csv"


def packed(judge: Judge, episode: Episode[Any, Any], estimate: Any) -> bytes:
    """An accepted estimate, with what the algorithm asked of the episode's oracle."""
    with tempfile.TemporaryDirectory() as folder:
        table, log = Path(folder, f"estimate{TABLE}"), Path(folder, f"estimate{LOG}")
        judge.write_estimate(episode, estimate, table)
        judge.write_log(episode, log)
        if not log.exists():
            return table.read_bytes()
        with zipfile.ZipFile(both := io.BytesIO(), "w") as archive:
            for file in (table, log):
                archive.write(file, file.name)
        return both.getvalue()


def tables_in(content: bytes) -> dict[str, bytes]:
    """The tables, by the ends of their file names."""
    if not content.startswith(b"PK\x03\x04"):
        return {TABLE: content}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {end: archive.read(f"estimate{end}") for end in (TABLE, LOG)}


def unpacked(
    judge: Judge, episode: Episode[Any, Any], content: bytes
) -> tuple[Episode[Any, Any], Any]:
    """The episode as the algorithm left it, and its estimate."""
    with tempfile.TemporaryDirectory() as folder:
        for end, table in (tables := tables_in(content)).items():
            Path(folder, f"estimate{end}").write_bytes(table)
        if LOG in tables:
            episode = judge.read_log(episode, Path(folder, f"estimate{LOG}"))
        return episode, judge.read_estimate(episode, Path(folder, f"estimate{TABLE}"))

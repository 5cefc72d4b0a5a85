"""Kept estimates as files: DIR/estimates/SCENARIO/ALGORITHM/seed-N.csv."""

import re
from collections.abc import Iterable
from pathlib import Path

from truthrange.evaluation.tournament.packing import tables_in
from truthrange.evaluation.tournament.records import Layout
from truthrange.evaluation.tournament.store import Store
from truthrange.files.disk import replacing

FOLDER_NAME = "estimates"
_OURS = re.compile(r"seed-\d+(\.log)?\.csv")


def write_estimates(store: Store, layout: Layout, out: Path) -> None:
    """Make the files those of this study's entries. The store keeps all others."""
    stale = {f for f in out.glob(f"{FOLDER_NAME}/*/*/seed-*.csv") if _OURS.fullmatch(f.name)}
    scenarios = _file_names(contest.scenario.label for contest in layout.contests)
    for contest, scenario in zip(layout.contests, scenarios, strict=True):
        algorithms = _file_names(variant.label for variant in contest.entrants.values())
        for key, algorithm in zip(contest.entrants, algorithms, strict=True):
            for seed in store.attached(key, "estimate"):
                for end, table in tables_in(store.attachment(key, "estimate", seed)).items():
                    path = out / FOLDER_NAME / scenario / algorithm / f"seed-{seed}{end}"
                    stale.discard(path)
                    with replacing(path) as draft:
                        draft.write_bytes(table)
    for path in stale:
        path.unlink()


def _file_names(labels: Iterable[str]) -> list[str]:
    """A safe name for each label, distinct even where letter case is not."""
    names: dict[str, str] = {}
    for label in labels:
        name = re.sub(r"[^\w.=+-]+", "-", label).strip(".-")[:60] or "unnamed"
        while name.lower() in names:
            name += f"-{len(names)}"
        names[name.lower()] = name
    return list(names.values())

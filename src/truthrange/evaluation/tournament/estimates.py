"""Kept estimates as files: DIR/estimates/SCENARIO/ALGORITHM/seed-N.csv."""

import re
from collections.abc import Iterable
from pathlib import Path

from truthrange.evaluation.tournament.records import Layout
from truthrange.evaluation.tournament.store import Store
from truthrange.files.disk import replacing

FOLDER_NAME = "estimates"


def write_estimates(store: Store, layout: Layout, out: Path) -> None:
    """Make the files of the study's entries match the store, which keeps all older ones."""
    scenarios = _file_names(contest.scenario.label for contest in layout.contests)
    for contest, scenario in zip(layout.contests, scenarios, strict=True):
        algorithms = _file_names(variant.label for variant in contest.entrants.values())
        for key, algorithm in zip(contest.entrants, algorithms, strict=True):
            folder = out / FOLDER_NAME / scenario / algorithm
            kept = store.attached(key, "estimate", contest.seeds)
            files = {folder / f"seed-{seed}.csv": seed for seed in kept}
            for stale in set(folder.glob("seed-*.csv")) - set(files):
                if stale.stem.removeprefix("seed-").isdecimal():
                    stale.unlink()
            for path, seed in files.items():
                with replacing(path) as draft:
                    draft.write_bytes(store.attachment(key, "estimate", seed))


def _file_names(labels: Iterable[str]) -> list[str]:
    """A safe name for each label, distinct even where letter case is not."""
    names: dict[str, str] = {}
    for label in labels:
        name = re.sub(r"[^\w.=+-]+", "-", label).strip(".-")[:60] or "unnamed"
        while name.lower() in names:
            name += f"-{len(names)}"
        names[name.lower()] = name
    return list(names.values())

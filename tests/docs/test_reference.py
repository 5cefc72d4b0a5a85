"""The reference is what the code says today, and leaves nothing out."""

import runpy
from pathlib import Path

import pytest

from truthrange.evaluation.plugins.catalogue import BUILT_IN

REFERENCE = Path(__file__).parents[2] / "docs/reference"


def test_it_is_current():
    files = runpy.run_path(str(REFERENCE / "generate.py"))["files"]()
    stale = [path.name for path, content in files.items() if path.read_text() != content]
    assert stale == [], "renew them with `make reference`"


@pytest.mark.parametrize("kind", ["scenario", "algorithm"])
def test_every_name_is_there_and_every_key_explained(kind):
    page = (REFERENCE / f"{kind}s.md").read_text()
    assert [name for name in BUILT_IN[kind] if f"### `{name}`" not in page] == []
    assert [line for line in page.splitlines() if line.endswith("|  |")] == []

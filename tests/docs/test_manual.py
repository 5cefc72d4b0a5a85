"""The manual's commands, snippets and studies work, and its links lead somewhere."""

import re
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pytest

from truthrange.evaluation.tournament.plan import make_plan
from truthrange.evaluation.tournament.study import read_request

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@every_page
def test_links(page):
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists()


@every_page
def test_snippets(page, cli, write, monkeypatch):
    """Blocks run in order in one folder. `console` blocks need the reader's own files."""
    shutil.copytree(ROOT / "examples", "examples")
    monkeypatch.setitem(sys.modules, "snippet", module := ModuleType("snippet"))
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
        if language == "python":
            exec(block, vars(module))
        elif language == "yaml" and re.search("^scenarios:", block, re.M):
            assert make_plan(read_request(write("study.yaml", block), {}), {}, Path("out")).fixtures
        elif language == "sh":
            for line in re.findall("^truthrange ([^#\n]*)", block.replace("\\\n", " "), re.M):
                done = cli(line)
                assert done.status == 0, done.out + done.err

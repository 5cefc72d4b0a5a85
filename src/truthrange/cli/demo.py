"""`truthrange demo`."""

import sys
from pathlib import Path

from truthrange.cli.options import Out
from truthrange.cli.run import conduct

STUDY = Path(__file__).with_name("demo.yaml")


def demo(out: Out = Path("runs/demo")) -> None:
    """Run a small tournament and write its report."""
    print("The first run also compiles the algorithms, which takes a while.", file=sys.stderr)
    conduct(STUDY, out, report=True)

"""`truthrange demo`."""

import sys
from pathlib import Path

from truthrange.cli.options import Out
from truthrange.cli.run import conduct


def demo(out: Out = Path("runs/demo")) -> None:
    """Run a small tournament and write its report."""
    print("The first run also compiles the algorithms, which takes a while.", file=sys.stderr)
    conduct("studies/demo", out, report=True)

"""`truthrange demo`."""

from pathlib import Path

from truthrange.cli.options import Out
from truthrange.cli.run import conduct


def demo(out: Out = Path("runs/demo")) -> None:
    """Run a small tournament and write its report."""
    conduct("studies/demo", out, report=True)

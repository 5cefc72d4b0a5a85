"""What a check found, and what to do about it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from truthrange.errors import Skip
from truthrange.evaluation.plugins.component import explain


class Breach(Exception):
    """The contract is broken, in the way that the message says."""


@dataclass(frozen=True)
class Finding:
    """The outcome of one check."""

    name: str
    status: Literal["ok", "failed", "skipped"]
    detail: str = ""
    advice: str = ""

    def __str__(self) -> str:
        lines = [f"{self.status:8}{self.name}{': ' * bool(self.detail)}{self.detail}", self.advice]
        return f"\n{'':8}".join(filter(None, lines))


def attempt(name: str, test: Callable[[], str | None], advice: str) -> Finding:
    """Run a check, which returns a remark if it has one, and raises Skip if it does not apply."""
    try:
        return Finding(name, "ok", test() or "")
    except Skip as reason:
        return Finding(name, "skipped", str(reason))
    except Breach as breach:
        return Finding(name, "failed", str(breach), advice)
    except (Exception, SystemExit) as error:
        return Finding(name, "failed", explain(error), advice)

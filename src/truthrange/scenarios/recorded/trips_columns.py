"""Which columns of a trip table hold a trip's ends and times."""

import re
from collections.abc import Iterator
from itertools import product

from pydantic import Field

from truthrange.errors import InputError, suggest
from truthrange.files.tables import Table
from truthrange.parameters import Parameters

_STARTS = ("start", "pickup", "pu", "departure", "depart", "begin")
_ENDS = ("end", "dropoff", "do", "arrival", "arrive", "return")
_PLACES = ("station", "site", "location", "stop", "zone", "place", "node")
_IDS = ("id", "number", "code", "", "name")
_CLOCKS = ("s", "datetime", "timestamp", "time", "at", "date", "")


def _spellings(*parts: tuple[str, ...]) -> list[str]:
    return ["_".join(filter(None, words)) for words in product(*parts)]


def _sites(plain: tuple[str, ...], others: tuple[str, ...]) -> list[str]:
    """Only the `plain` words name a site by themselves: a bare "start" is often a time."""
    named = _spellings(plain + others, _PLACES, _IDS)
    return [*plain, *named, *_spellings(plain + others, ("id", "name"))]


# The likeliest first.
GUESSES = {
    "origin": _sites(("origin", "source", "from"), _STARTS),
    "destination": _sites(("destination", "target", "to"), _ENDS),
    "depart": _spellings((*_STARTS, "started", "departed", "tpep_pickup"), _CLOCKS),
    "arrive": _spellings((*_ENDS, "ended", "arrived", "stop", "tpep_dropoff"), _CLOCKS),
    "duration_s": _spellings(("trip", ""), ("duration",), ("s", "sec", "seconds")),
}


class Columns(Parameters):
    """The names of a trip table's columns. Usual ones are found without being named."""

    origin: str | None = Field(None, min_length=1)
    """The site where a trip starts."""
    destination: str | None = Field(None, min_length=1)
    """The site where it ends."""
    depart: str | None = Field(None, min_length=1)
    """When it starts, in seconds or as a date."""
    arrive: str | None = Field(None, min_length=1)
    """When it ends."""
    duration_s: str | None = Field(None, min_length=1)
    """How long it takes, in seconds; in place of `arrive`."""

    def likely(self) -> list[str]:
        """Names by which to tell the header from a title above it."""
        given = [name for name in self.model_dump().values() if name]
        ends = [*GUESSES["origin"], *GUESSES["destination"]]
        return list(dict.fromkeys([*given, *ends]))

    def find(self, table: Table, role: str) -> str | None:
        """The column that is named for `role`, or else the likeliest that has no other role."""
        if (given := getattr(self, role)) is not None:
            if given not in table:
                raise InputError(
                    f"{_header(table)}: no column '{given}' (columns.{role}). "
                    f"{suggest(given, table.header)}"
                )
            return str(given)
        return next(self._guesses(table, role), None)

    def require(self, table: Table, role: str) -> str:
        """The same, for a column that must be there."""
        if (found := self.find(table, role)) is None:
            raise InputError(
                f"{_header(table)}: which column is '{role}'? Name it with columns.{role}. "
                f"{suggest(role, table.header)}"
            )
        return found

    def _guesses(self, table: Table, role: str) -> Iterator[str]:
        taken = {_letters(name) for name in self.model_dump().values() if name}
        if role in ("depart", "arrive"):
            taken |= {_letters(self.find(table, end) or "") for end in ("origin", "destination")}
        free = {_letters(name): name for name in table.header if _letters(name) not in taken}
        return (free[key] for key in map(_letters, GUESSES[role]) if key in free)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _header(table: Table) -> str:
    return f"{table.path}, line {table.layout.header_line}"

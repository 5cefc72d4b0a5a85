"""The record of who went where, and when."""

from dataclasses import dataclass, fields

from truthrange.arrays import Bools, Ints
from truthrange.tasks.discovery import Trips


@dataclass(frozen=True)
class Journeys(Trips):
    """Trips with their travellers. An actor's rows stand in the order of time."""

    actor: Ints
    """(m,)"""
    covert: Bools
    """(m,) made on the hidden group's business"""

    def take(self, rows: Ints | Bools) -> "Journeys":
        return Journeys(*(getattr(self, column.name)[rows] for column in fields(self)))

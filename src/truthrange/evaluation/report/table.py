"""A table as the page, CSV and LaTeX all show it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self


@dataclass(frozen=True)
class Column:
    """A heading."""

    name: str
    hint: str = ""
    """a few words under the name"""
    meaning: str = ""
    numeric: bool = True
    descending: bool = False
    """sorting starts with the largest value"""
    algorithm: str | None = None


@dataclass(frozen=True, slots=True)
class Cell:
    """`text` is for reading; `value` is exact, for sorting and for CSV."""

    text: str
    value: float | None = None
    small: str = ""
    """what qualifies the text, such as its interval"""
    details: Mapping[str, float | None] = field(default_factory=dict)
    """the same as numbers, which get columns of their own in CSV"""
    algorithm: str | None = None
    """the label whose colour it shows"""
    tone: str = ""
    """a class of the style sheet"""
    strong: bool = False
    remark: str = ""

    @property
    def order(self) -> str:
        """The value as a JSON number, in which infinity is one too large to hold."""
        return json.dumps(self.value).replace("Infinity", "1e999").replace("NaN", "null")


@dataclass(frozen=True)
class Table:
    """`name` goes into the names of its files."""

    name: str
    title: str
    subject: str
    columns: list[Column]
    rows: list[list[Cell]]
    note: str = ""

    def head(self, rows: int, columns: int) -> Self:
        """No more than this much of it, with a note if that leaves some out."""
        if len(self.rows) <= rows and len(self.columns) <= columns:
            return self
        kept = [row[:columns] for row in self.rows[:rows]]
        cut = (
            f"Shown: {len(kept):,} of {len(self.rows):,} rows"
            + (f", {columns} of {len(self.columns):,} columns" * (len(self.columns) > columns))
            + ". The option --export of truthrange report writes all."
        )
        return replace(
            self, columns=self.columns[:columns], rows=kept, note=f"{self.note} {cut}".strip()
        )

    def csv(self) -> str:
        """Exact numbers, one to a cell."""
        from truthrange.files.writing import format_csv

        columns: dict[str, list[Any]] = {}

        def add(name: str, values: list[Any]) -> None:
            while name in columns:  # users name both metrics and algorithms
                name += "_"
            columns[name] = values

        for index, column in enumerate(self.columns):
            cells = [row[index] for row in self.rows]
            add(column.name, [cell.value if column.numeric else cell.text for cell in cells])
            for detail in dict.fromkeys(name for cell in cells for name in cell.details):
                add(f"{column.name} {detail}", [cell.details.get(detail) for cell in cells])
        return format_csv(columns)

"""Where a table stands in its file: the header, the delimiter, and the line of each row."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from truthrange.errors import InputError
from truthrange.files.cells import Cells, matches

DELIMITERS = ",;\t"
MAX_COLUMNS = 2_000
MAX_TITLE_LINES = 50
MAX_HEAD_CHARACTERS = 100_000


def column_key(name: str) -> str:
    """What two spellings of one column's name have in common."""
    return re.sub(r"[\s_-]+", "_", name.strip().lstrip("#").strip().casefold())


@dataclass(frozen=True)
class Layout:
    """A header and the text below it."""

    path: Path
    header: tuple[str, ...]
    header_line: int
    delimiter: str
    body: memoryview
    expected: Collection[str]
    """The keys of the columns that the caller asked for."""

    def unexpected(self) -> list[str]:
        """The other names in the header: a misspelt column is among them."""
        others = [name for name in self.header if column_key(name) not in self.expected]
        return [name[:60] for name in others if name and name.isprintable()]

    def columns(self) -> list[Cells]:
        """The text of each column."""
        names = [str(i) for i in range(len(self.header))]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(self.body or b"\n")),
                # One block gives each column as one array, with no copy to join them.
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(self.body) + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    newlines_in_values=True,
                    invalid_row_handler=lambda row: (
                        "error" if row.text.replace(self.delimiter, "").strip() else "skip"
                    ),
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    strings_can_be_null=True,
                    null_values=[""],
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid as error:
            self._check_rows()
            raise InputError(f"{self.path}: not a table: {error}") from None
        columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
        # Arrow lets a quote that is never closed swallow the rows after it.
        if b'"' in self.body.obj and any(matches(c, "\n").any() for c in columns):  # type: ignore[operator]
            self._check_rows()
        return columns

    def line(self, row: int) -> int:
        """The line of the file on which a row starts, counting rows that hold something."""
        return next(islice(self._records(strict=False), row, None), (self.header_line,))[0]

    def _records(self, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
        lines = io.TextIOWrapper(io.BytesIO(self.body), encoding="utf-8")
        reader = csv.reader(lines, delimiter=self.delimiter, strict=strict)
        line = self.header_line + 1
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield line, cells
                line = self.header_line + 1 + reader.line_num
        except csv.Error:
            raise InputError(
                f"{self.path}, line {line}: a quotation mark is not closed, "
                f"or a cell is longer than {csv.field_size_limit():,} characters."
            ) from None

    def _check_rows(self) -> None:
        width = len(self.header)
        for line, cells in self._records(strict=True):
            if len(cells) != width:
                hint = " Quote a cell that holds the delimiter." if len(cells) > width else ""
                raise InputError(
                    f"{self.path}, line {line}: the header on line {self.header_line} has {width} "
                    f"cells, but this row has {len(cells)}.{hint}"
                )


def find_layout(path: Path, text: str, names: Collection[str]) -> Layout:
    """The header is the first line that holds the most of `names`; those above it are a title."""
    keys = {column_key(name) for name in names}
    lines = text[:MAX_HEAD_CHARACTERS].split("\n")[: MAX_TITLE_LINES + 1]

    def merit(choice: tuple[int, str]) -> tuple[int, ...]:
        filled = [column_key(cell) for cell in _split(lines[choice[0]], choice[1]) if cell]
        return len(keys.intersection(filled)), min(len(filled), 2), -choice[0], len(filled)

    index, delimiter = max(((i, d) for i in range(len(lines)) for d in DELIMITERS), key=merit)
    header = _split(lines[index], delimiter)
    if not any(header):
        raise InputError(f"{path}: empty. Expected a header such as: {','.join(names) or 'a,b'}")
    head = "\n".join(lines[: index + 1])
    if len(header) > MAX_COLUMNS or len(head) == MAX_HEAD_CHARACTERS:
        raise InputError(
            f"{path}, line {index + 1}: the header is too long: the limits are "
            f"{MAX_COLUMNS:,} columns and {MAX_HEAD_CHARACTERS:,} characters."
        )
    body = memoryview(text.encode())[len(head.encode()) + 1 :]
    return Layout(path, header, index + 1, delimiter, body, keys)


def _split(line: str, delimiter: str) -> tuple[str, ...]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return tuple(cell.strip() for cell in cells)

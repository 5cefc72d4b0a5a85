"""Tables as CSV that reads back exactly and is safe to open in a spreadsheet."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from truthrange.errors import InputError
from truthrange.files import cells
from truthrange.files.cells import Cells
from truthrange.files.disk import replacing

# A plain negative number is no formula.
_FORMULA = re.compile(r"['\s]*(?!-\d+\.?\d*(e[+-]?\d+)?\Z)[=+\-@]")
# By name, so that pandas need not be imported to know its missing values.
_NOTHING = ("NoneType", "NAType", "NaTType")


def write_table(columns: Mapping[str, Any], path: Path) -> None:
    """Write `format_csv(columns)` to `path`, whole or not at all."""
    text = format_csv(columns)
    try:
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None


def format_csv(columns: Mapping[str, Any]) -> str:
    """Array-like columns of one length as CSV. Floats are exact; NaN and None are empty cells.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which reading drops.
    """
    header = ",".join(_format_cell(name) for name in columns) + "\n"
    written = [_format_column(columns[name]) for name in columns]
    if not any(map(len, written)):
        return header
    comma = cells.from_texts([","])[0]
    rows = pc.binary_join_element_wise(*written, comma, null_handling="replace")
    return header + "\n".join(rows.to_pylist()) + "\n"


def _format_column(values: Any) -> Cells:
    if hasattr(values, "dtype") and (array := np.asarray(values)).dtype.kind in "fiu":
        array = array.astype(np.float64) if array.dtype.kind == "f" else array
        return cells.emptied(cells.from_numpy(array), np.isnan(array)).cast(pa.large_string())
    items = values.tolist() if hasattr(values, "tolist") else list(values)
    texts = {text: _format_cell(text) for text in {v for v in items if type(v) is str}}
    return cells.from_texts([texts[v] if type(v) is str else _format_cell(v) for v in items])


def _format_cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else repr(float(value))
    text = "" if type(value).__name__ in _NOTHING else str(value)
    if _FORMULA.match(text):
        text = f"'{text}"
    # A semicolon or a tab is quoted too: some spreadsheets would start a new cell there.
    return '"' + text.replace('"', '""') + '"' if re.search('[",;\t\r\n]', text) else text


def unescaped(text: str) -> str:
    """The text that `format_csv` wrote as the cell `text`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text

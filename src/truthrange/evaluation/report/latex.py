"""Tables as LaTeX, for the booktabs package."""

import re
import unicodedata

from truthrange.evaluation.report.table import Cell, Table

_ESCAPES = str.maketrans(
    {
        **{special: f"\\{special}" for special in "&%$#_{}"},
        # A bracket or a star at the start of a row would be an argument of the `\\` before it.
        **{special: f"{{{special}}}" for special in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "–": "--",
        "−": "$-$",
        "±": r"$\pm$",
        "×": r"$\times$",
        "≤": r"$\le$",
        "≥": r"$\ge$",
        "∞": r"$\infty$",
        "α": r"$\alpha$",
        "χ": r"$\chi$",
    }
)


def escaped(text: str) -> str:
    """`text` on one line, as LaTeX that prints it."""
    kept = (" " if unicodedata.category(letter)[0] in "CZ" else letter for letter in text)
    return re.sub("-(?=-)", "-\0", "".join(kept)).translate(_ESCAPES).replace("\0", "{}")


def format_latex(table: Table) -> str:
    """A `table` environment. The cells that the page sets in bold are bold."""
    header = " & ".join(
        escaped(column.name) + _ARROWS.get(column.hint, "") for column in table.columns
    )
    alignment = "".join("r" if column.numeric else "l" for column in table.columns)
    lines = [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{escaped(f'{table.subject}: {table.title}. {table.note}'.strip())}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        rf"{header} \\",
        r"\midrule",
        *(" & ".join(map(_cell, row)) + r" \\" for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "% Needs \\usepackage{booktabs}\n" + "\n".join(lines) + "\n"


_ARROWS = {"lower is better": r" $\downarrow$", "higher is better": r" $\uparrow$"}


def _cell(cell: Cell) -> str:
    text = f"{cell.text} {cell.small}".strip()
    text = escaped(text if cell.value is None else re.sub(r"(?<!\w)-(?=[\d.])", "−", text))
    return rf"\textbf{{{text}}}" if cell.strong else text

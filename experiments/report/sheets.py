"""Tables as CSV, with no cell that a spreadsheet would run as a formula."""

import csv
import io
import re
from typing import TYPE_CHECKING

from .document import Cell, Document, Number, Sheet, Table, printable

if TYPE_CHECKING:
    import polars as pl

FORMULA = re.compile(r"\s*[=+\-@]")
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def as_csv_files(document: Document) -> dict[str, str]:
    files = {}
    for block in document.blocks("page"):
        if isinstance(block, Table) and block.name:
            lines = io.StringIO()
            rows = ([_cell(cell) for cell in row] for row in (block.headers, *block.rows))
            csv.writer(lines).writerows(rows)
            files[f"{block.name}.csv"] = lines.getvalue()
        elif isinstance(block, Sheet):
            files[f"{block.name}.csv"] = inert_frame(block.build()).write_csv()
    return files


def inert(text: str) -> str:
    """A leading apostrophe makes a spreadsheet take the cell as text. A label such as -1 stays."""
    text = printable(text)
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def inert_frame(frame: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    for column in frame.select(pl.col(pl.String)):
        risky = {text: inert(text) for text in column.drop_nulls().unique() if inert(text) != text}
        frame = frame.with_columns(column.replace(risky)) if risky else frame
    return frame.rename(inert)


def _cell(cell: Cell) -> object:
    return cell.value if isinstance(cell, Number) else inert(str(cell))

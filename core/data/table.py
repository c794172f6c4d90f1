"""Named columns of cells, and the tidying that any sheet of them needs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from ..arrays import Indices
from ..errors import InputError
from .footer import footer_rows
from .wording import counted, listed

# polars takes such a name for a pattern.
_SELECTOR = re.compile(r"\*|\^.*\$", re.DOTALL)


@dataclass(frozen=True)
class Table:
    name: str
    frame: pl.DataFrame
    lines: Indices
    """Where each row stands in the source, counted from 1."""
    origin: Literal["text", "file", "frame", "array"]
    form: str
    """In words, such as "comma-separated text"."""
    has_header: bool = True
    delimiter: str | None = None
    typed_mark: str | None = None
    """The decimal mark of the columns that were parsed as the text was read."""
    unnamed: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()
    empty_lines: tuple[int, ...] = ()
    """Where rows stood, above the last row of data, whose cells were all empty."""
    hides_percent: bool = False
    """A workbook whose formats are not read, so that its 0.25 may be shown as 25%."""

    def where(self, row: int, column: str) -> str:
        unit = "line" if self.origin == "text" else "row"
        return f"{self.name}, {unit} {self.lines[row]}, column {column!r}"

    def of_rows(self, keep: Any) -> "Table":
        if keep.all():
            return self
        return replace(self, frame=self.frame.filter(keep), lines=self.lines[keep])

    def with_empty_rows(self) -> "Table":
        if not self.empty_lines:
            return self
        lines = np.append(self.lines, self.empty_lines)
        order = np.argsort(lines)
        frame = pl.concat([self.frame, self.frame.clear(len(self.empty_lines))])
        return replace(self, frame=frame[order], lines=lines[order], empty_lines=())

    def noting(self, note: str) -> "Table":
        return replace(self, notes=(*self.notes, note))

    def summary(self) -> tuple[str, ...]:
        rows, columns = self.frame.shape
        header = "" if self.has_header else f" without a header (columns x1 to x{columns})"
        size = f"{counted(rows, 'row')}, {counted(columns, 'column')}"
        return (f"Read {self.name} as {self.form}{header}: {size}.", *self.notes)


def row_numbers(frame: pl.DataFrame) -> Indices:
    return np.arange(1, frame.height + 1)


def named(table: Table, header: Sequence[str] | None) -> Table:
    """Give each column a name of its own: a blank one by its position, a repeated one a suffix."""
    given = list(header or [""] * table.frame.width)
    taken, names, renamed = set(given), dict[str, None](), []
    for j, wanted in enumerate(given):
        name, suffix = wanted or f"x{j + 1}", 0
        while name in names or (name != wanted and name in taken) or _SELECTOR.fullmatch(name):
            suffix += 1
            name = f"{wanted or f'x{j + 1}'}.{suffix}"
        names[name] = None
        if wanted and name != wanted:
            renamed.append(name)
    frame = table.frame.clone()
    frame.columns = list(names)
    blank = [name for name, wanted in zip(names, given, strict=True) if header and not wanted]
    table = replace(table, frame=frame, has_header=header is not None, unnamed=frozenset(blank))
    return (
        table.noting(f"Gave columns names of their own: {listed(renamed)}.") if renamed else table
    )


def tidied(table: Table, header: Sequence[str] | None) -> Table:
    """Name the columns, and remove what a sheet holds besides its data."""
    frame = table.frame.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    cells = [*(header or ()), *[""] * frame.width][: frame.width]
    used = [j for j, column in enumerate(frame) if cells[j] or column.null_count() < frame.height]
    if not used or not frame.height:
        raise InputError(f"{table.name} has no rows of data.")
    if header is None:
        # Columns are known by position, so only a trailing separator's column may go.
        used = list(range(used[0] if table.origin == "file" else 0, used[-1] + 1))
    cells = [cells[j] for j in used]
    table = named(replace(table, frame=frame[:, used]), cells if header else None)
    table = table.of_rows(~empty_rows(table.frame))
    if header and all(dtype == pl.String for dtype in table.frame.dtypes):
        same = np.ones(table.frame.height, dtype=bool)
        for column, name in zip(table.frame, cells, strict=True):
            same &= (column.fill_null("") == name).to_numpy() if same.any() else False
        if same.any():
            table = table.of_rows(~same).noting(
                f"Skipped {counted(same.sum(), 'repeated header')}."
            )
    if not table.frame.height:
        raise InputError(f"{table.name} has no rows of data.")
    return _without_footer(table)


def empty_rows(frame: pl.DataFrame) -> Any:
    if 0 in frame.null_count().row(0):
        return np.zeros(frame.height, dtype=bool)
    return frame.select(pl.all_horizontal(pl.all().is_null())).to_series().to_numpy()


def _without_footer(table: Table) -> Table:
    height = table.frame.height
    if not (footer := footer_rows(table.frame)):
        return table
    return table.of_rows(np.arange(height) < height - footer).noting(
        f"Skipped {counted(footer, 'line')} of totals or notes below the data."
    )

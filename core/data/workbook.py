"""One sheet of a workbook, as a table."""

import io
import logging
import re
import zipfile
from collections.abc import Collection
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import ParseError

import fastexcel
import numpy as np
import polars as pl

from ..errors import InputError
from .files import UNPACKING_ERRORS, ZIP
from .layout import SAMPLE_ROWS, Row, find_layout
from .limits import MAX_SHEET_CELLS, require_size
from .options import DataOptions
from .percentages import column_index, is_xlsx, with_percent_signs
from .table import Table, empty_rows, row_numbers, tidied
from .wording import find, listed, position

_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
_FILLED = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*><[^/]')

# It logs a warning for each empty column, which Python would print for want of a handler.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def read_workbook(content: bytes, name: str, options: DataOptions, known: Collection[str]) -> Table:
    try:
        _require_small_sheets(content, name)
        book = fastexcel.read_excel(content)
        names = book.sheet_names
        if options.sheet is not None:
            names = [find(options.sheet, names, "--sheet", "sheet")]
        sheets = [_load(book, sheet, dtypes="string", n_rows=SAMPLE_ROWS) for sheet in names]
        samples = [_rows(sheet) for sheet in sheets]
        index = _likeliest(samples, [sheet.total_height * sheet.width for sheet in sheets], known)
        require_size(name, sheets[index].total_height, sheets[index].width)
        layout = find_layout(name, samples[index], options.header, known)
        skip = layout.body[0].line - 1
        xlsx = content if is_xlsx(content) else None
        frame = _body(book, xlsx, names[index], skip, options.decimal)
    except InputError:
        raise
    except (
        fastexcel.FastExcelError,
        ParseError,
        KeyError,
        ArithmeticError,
        *UNPACKING_ERRORS,
    ) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {name} as a workbook: {reason}") from error
    form = f"a workbook, sheet {names[index]!r}"
    table = Table(name, frame, row_numbers(frame) + skip, "file", form, notes=layout.notes)
    if others := [sheet for i, sheet in enumerate(names) if i != index and samples[i]]:
        table = table.noting(f"--sheet chooses another sheet: {listed(others)}.")
    table = tidied(replace(table, hides_percent=xlsx is None), layout.header)
    first = max((row.line for row in samples[index] if row.line <= skip), default=skip) + 1
    empty = np.append(np.arange(first, skip + 1), np.flatnonzero(empty_rows(frame)) + skip + 1)
    return replace(table, empty_lines=tuple(empty[empty < table.lines[-1]].tolist()))


def _require_small_sheets(content: bytes, name: str) -> None:
    """A sheet is loaded as a rectangle, so one stray cell far away would exhaust the memory."""
    if not content.startswith(ZIP):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in archive.namelist():
            with archive.open(member) as part:
                head = part.read(4096)
                # The declared extent counts cells that hold only a style, and those cost nothing.
                if _area(_EXTENT, head) > MAX_SHEET_CELLS < _area(_FILLED, head + part.read()):
                    raise InputError(
                        f"A sheet of {name} spans more than the limit of {MAX_SHEET_CELLS:,} "
                        "cells. Delete stray cells far from the data, or export it as CSV."
                    )


def _area(cells: re.Pattern[bytes], xml: bytes) -> int:
    """Of the rectangle from A1 that covers these cells."""
    columns, height = set(), 0
    for cell in cells.finditer(xml):
        columns.add(cell[1])
        height = max(height, int(cell[2]))
    return height * (max(map(column_index, columns), default=-1) + 1)


def _load(book: Any, sheet: str, skip: int = 0, **settings: Any) -> Any:
    return book.load_sheet(sheet, header_row=None, skip_rows=skip, **settings)


def _rows(sheet: Any) -> list[Row]:
    rows = (
        Row(line, [(cell or "").strip() for cell in cells])
        for line, cells in enumerate(sheet.to_polars().rows(), 1)
    )
    return [row for row in rows if row.filled]


def _likeliest(samples: list[list[Row]], sizes: list[int], known: Collection[str]) -> int:
    """The first sheet with a `known` column that is not small, as a cover or a glossary is."""
    wanted = list(known)[:5]
    named = [
        index
        for index, rows in enumerate(samples)
        if any(position(name, row.cells) is not None for row in rows[:10] for name in wanted)
    ]
    choices = named or range(len(samples))
    largest = max(sizes[index] for index in choices)
    return next(index for index in choices if 4 * sizes[index] >= largest)


def _body(book: Any, xlsx: bytes | None, sheet: str, skip: int, decimal: str) -> pl.DataFrame:
    """A column is numbers if all its cells are, and otherwise text."""
    loaded = _load(book, sheet, skip, schema_sample_rows=None)
    frame: pl.DataFrame = loaded.to_polars().with_columns(pl.exclude(pl.Float64).cast(pl.String))
    words = [column for column in frame if column.dtype == pl.String]
    parsed = {text.name: text.cast(pl.Float64, strict=False) for text in words}
    if any(numbers.is_not_null().any() for numbers in parsed.values()):
        # Among text, numbers come rounded to nine places. Put their digits back.
        exact = _load(book, sheet, skip, dtypes="float").to_polars()
        for text in words:
            rounded = (parsed[text.name] != exact[text.name]).fill_null(False)
            frame = frame.with_columns(exact[text.name].cast(pl.String).zip_with(rounded, text))
    if xlsx is None:
        return frame
    places = [column.absolute_index for column in loaded.selected_columns]
    mark = "," if decimal == "comma" else "."
    return with_percent_signs(frame, places, skip, xlsx, sheet, mark)

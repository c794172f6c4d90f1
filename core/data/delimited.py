"""Delimited text. polars reads a regular file; the csv module reads, or faults, any other."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from statistics import mode

import numpy as np
import polars as pl

from ..arrays import Indices
from ..errors import InputError
from . import limits
from .dialect import DELIMITERS, cells_of, find_delimiter, with_plain_spaces
from .layout import SAMPLE_ROWS, Layout, Row, find_layout
from .options import DataOptions
from .regular import is_empty, lines_at, read_regular
from .spelling import is_number
from .table import Table, tidied
from .wording import counted

_BATCH_CELLS = 1 << 20


def read_delimited(text: bytes, name: str, options: DataOptions, known: Collection[str]) -> Table:
    """`text` is UTF-8."""
    delimiter = find_delimiter(list(islice(_lines(text), SAMPLE_ROWS)), options.delimiter, known)
    if delimiter == " ":
        text = with_plain_spaces(text)
    sample = []
    for row in islice(_rows(text, name, delimiter, 1), SAMPLE_ROWS):
        limits.require_size(name, 1, len(row.cells))
        sample.append(Row(row.line, [cell.strip() for cell in row.cells]))
    if _wrapped(sample, text):
        text = re.sub(rb'(?m)^"|"\r?$', b"", text).replace(b'""', b'"')
        return read_delimited(text, name, options, known)
    if delimiter == " ":
        sample = [_hash_joined(row) for row in sample]
    layout = find_layout(name, sample, options.header, known)
    # R's write.table gives the row names no heading. Elsewhere, a cell too many is a fault.
    header, width = _header_and_width(layout, delimiter in " \t" or text.startswith(b'"'))
    # A line takes at least a byte for each cell, so only a large file needs its lines counted.
    limits.require_size(name, text.count(b"\n") if len(text) > limits.MAX_CELLS else 1, width)
    first_line, notes = layout.body[0].line, layout.notes
    short: dict[int, int] = {}
    if regular := read_regular(text, delimiter, layout.body, width, options.decimal):
        frame, mark = regular
        lines = np.arange(frame.height) + first_line
    else:
        frame, lines, short, comments = _irregular(text, name, delimiter, first_line, width)
        notes += (f"Skipped {counted(comments, 'comment')} among the data.",) if comments else ()
        mark = None
    form = f"{DELIMITERS.get(delimiter, repr(delimiter))}-separated text"
    table = Table(name, frame, lines, "text", form, delimiter=delimiter, notes=notes)
    table = tidied(replace(table, typed_mark=mark), header)
    for line in np.intersect1d(table.lines, list(short)) if short else ():
        if short[line] < table.frame.width:
            raise _ragged(name, line, short[line], table.frame.width)
    if mark == "comma" and pl.Float64 in table.frame.dtypes:
        table = table.noting("Read numbers with a decimal comma.")
    after = max((row.line for row in sample if row.line < first_line), default=0)
    if table.lines[-1] - after > len(table.lines):
        table = replace(table, empty_lines=_empty_lines(text, delimiter, table, after))
    if table.frame.width == 1:
        return replace(table, form="text")
    return table


def _empty_lines(text: bytes, delimiter: str, table: Table, after: int) -> tuple[int, ...]:
    """Lines of separators alone. A blank line is a row only where there is one column."""
    skipped = np.setdiff1d(np.arange(after + 1, table.lines[-1]), table.lines, assume_unique=True)
    separator = b"" if table.frame.width == 1 else delimiter.encode()
    return tuple(
        number
        for number, line in zip(skipped.tolist(), lines_at(text, skipped), strict=True)
        if separator in line.replace(b" ", b"") and is_empty(line, delimiter)
    )


def _lines(text: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="\n")


def _rows(text: bytes, name: str, delimiter: str, first_line: int) -> Iterator[Row]:
    """The rows that are not blank."""
    held: list[str] = []

    def holding() -> Iterator[str]:
        for physical in islice(_lines(text), first_line - 1, None):
            held.append(physical)
            yield physical

    line = first_line
    try:
        for cells in cells_of(holding(), delimiter):
            if len(held) > 1:
                # A cell may span lines, but so does a quote left open, which would swallow rows.
                list(cells_of(held, delimiter, strict=True))
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            line += len(held)
            held.clear()
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: a quote is not closed, or a cell is malformed ({error})."
        ) from error


def _wrapped(sample: list[Row], text: bytes) -> bool:
    """Whole lines in quotes, as a spreadsheet saves a file that it opened as a single column."""
    cells = [row.cells[0] for row in sample if len(row.cells) == 1]
    if not text.startswith(b'"') or len(cells) < max(len(sample), 2) or is_number(cells[0]):
        return False
    return any(all(mark in cell for cell in cells) for mark in ",;\t")


def _hash_joined(row: Row) -> Row:
    """Between spaces, the mark of a comment is not a cell of its own."""
    first, *rest = row.cells
    return Row(row.line, [f"# {rest[0]}", *rest[1:]]) if first == "#" and rest else row


def _header_and_width(layout: Layout, may_name_rows: bool) -> tuple[list[str] | None, int]:
    rows = [row for row in layout.body if not row.is_comment] or layout.body
    width = mode(len(row.cells) for row in rows)
    if layout.header is None:
        return None, width
    named = max(j for j, name in enumerate(layout.header) if name) + 1
    used = Counter(len(row.cells) - (row.cells[-1] == "") for row in rows)
    if width <= named or not any(count > len(layout.header) for count in used):
        return layout.header, max(named, width)
    starts = [row.cells[0] for row in rows]
    row_names = len(set(starts)) == len(starts) and all(
        start.isdigit() or not is_number(start) for start in starts
    )
    one_more = width == len(layout.header) + 1 and 2 * used[width] > len(rows)
    if may_name_rows and row_names and one_more:
        return ["", *layout.header], width
    return layout.header, len(layout.header)


def _irregular(
    text: bytes, name: str, delimiter: str, first_line: int, width: int
) -> tuple[pl.DataFrame, Indices, dict[int, int], int]:
    """The cells, their lines, the lengths of short rows (which may be a footer), the comments."""
    rows = _rows(text, name, delimiter, first_line)
    schema = {f"c{j}": pl.String for j in range(width)}
    frames, lines, short, comments = [pl.DataFrame(schema=schema)], [], {}, 0
    while batch := list(islice(rows, max(_BATCH_CELLS // width, 100))):
        kept = []
        for row in batch:
            cells = row.cells
            if len(cells) != width or (delimiter == " " and cells[0] == "#"):
                if row.is_comment:
                    comments += 1
                    continue
                if any(map(str.strip, cells[width:])):
                    raise _ragged(name, row.line, len(cells), width)
                short[row.line] = len(cells)
                cells = (cells + [""] * width)[:width]
            kept.append(cells)
            lines.append(row.line)
        limits.require_size(name, len(lines), width)
        if kept:
            frames.append(pl.DataFrame(list(zip(*kept, strict=True)), schema, orient="col"))
    return pl.concat(frames), np.array(lines, dtype=np.intp), short, comments


def _ragged(name: str, line: int, found: int, width: int) -> InputError:
    cause = "Put quotes round a cell that holds the separator"
    if found < width:
        cause = "Write NA for a missing cell"
    return InputError(
        f"{name}, line {line}: {counted(found, 'cell')}, where there should be {width}. {cause}; "
        "if the separator or the header was misjudged, set --delimiter or --header."
    )

"""Delimited text. polars reads a regular file; the csv module reads, or faults, any other."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from statistics import mode

import numpy as np
import polars as pl

from ..arrays import Indices
from ..errors import InputError
from . import limits
from .dialect import DELIMITERS, cells_of, find_delimiter
from .layout import SAMPLE_ROWS, Layout, Row, find_layout
from .options import DataOptions
from .spelling import PADDED_CODE, is_number
from .table import Table, empty_rows, tidied
from .wording import counted

_BATCH_CELLS = 1 << 20
_LOOSE_SPACES = rb"(^|\s) |\t| \r?\n|\\"
_LOOSE_QUOTES = rb'(^|[\n%b]) +"'
_GAPS = ["NA", "?", " ", "N/A", "NULL"]


def read_delimited(text: bytes, name: str, options: DataOptions, known: Collection[str]) -> Table:
    """`text` is UTF-8."""
    delimiter = find_delimiter(list(islice(_lines(text), SAMPLE_ROWS)), options.delimiter, known)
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
    types, mark = _types(layout.body, width, delimiter, options.decimal)
    first_line = layout.body[0].line
    frame = _regular(text, delimiter, first_line, types, mark) if types else None
    short: dict[int, int] = {}
    notes = layout.notes
    if frame is None:
        frame, lines, short, comments = _irregular(text, name, delimiter, first_line, width)
        notes += (f"Skipped {counted(comments, 'comment')} among the data.",) if comments else ()
    else:
        lines = np.arange(frame.height) + first_line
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
    skipped = set(np.setdiff1d(np.arange(after + 1, table.lines[-1]), table.lines).tolist())
    return tuple(
        number
        for number, line in enumerate(islice(_lines(text), max(skipped, default=0)), 1)
        if number in skipped
        and not line.strip(f'{delimiter} "\r\n')
        and (table.frame.width == 1 or delimiter in line.replace(" ", ""))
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


def _regular(
    text: bytes, delimiter: str, first_line: int, types: list[type[pl.DataType]], mark: str | None
) -> pl.DataFrame | None:
    """The file, if each line is one whole row. Plain numbers are parsed on the way."""
    start = sum(map(len, islice(io.BytesIO(text), first_line - 1)))
    head, between = text[start : start + (1 << 16)], delimiter.encode()
    if re.search(_LOOSE_SPACES if delimiter == " " else _LOOSE_QUOTES % re.escape(between), head):
        return None
    quotes = text.count(b'"', start) if text.find(b'"', start) >= 0 else 0
    if quotes % 2:
        return None
    for typed in (True, False) if pl.Float64 in types else (False,):
        try:
            frame = pl.read_csv(
                text,
                has_header=False,
                separator=delimiter,
                skip_lines=first_line - 1,
                schema={f"c{j}": kind if typed else pl.String for j, kind in enumerate(types)},
                null_values=_GAPS if typed else None,
                decimal_comma=typed and mark == "comma",
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            continue
        if typed and mark != "point" and text.count(b".", start) > _count_in_words(frame, "."):
            continue  # polars reads 1.500 as one and a half, even beside decimal commas
        empty = int(empty_rows(frame).sum())
        if typed and empty:
            continue  # a row of NA is data, and a blank line is not
        if quotes and frame.height != text.count(b"\n", start) + (not text.endswith(b"\n")):
            return None
        if delimiter == " " and not typed and frame.null_count().sum_horizontal()[0]:
            return None
        if not frame[:, -1].has_nulls():
            return frame
        # polars pads a short row in silence. If there is one, separators are lacking.
        separators = text.count(between, start) - _count_in_words(frame, delimiter)
        whole = ((frame.width - 1) * (frame.height - blank) for blank in (0, empty))
        return frame if separators in whole else None
    return None


def _count_in_words(frame: pl.DataFrame, character: str) -> int:
    counts = frame.select(pl.col(pl.String).str.count_matches(character, literal=True).sum())
    return sum(column.item() for column in counts)


def _types(
    sample: Sequence[Row], width: int, delimiter: str, decimal: str
) -> tuple[list[type[pl.DataType]], str | None]:
    """Float64 for columns of plain numbers, and their decimal mark, if it is known."""
    if not delimiter.isascii() or any(len(row.cells) != width for row in sample):
        return [], None
    columns = ["\n".join(cells) for cells in zip(*(row.cells for row in sample), strict=True)]
    commas = [column for column in columns if re.search(r"\d,\d", column)]
    comma = decimal == "comma" or (decimal == "auto" and any(_plain(c, ",") for c in commas))
    if (commas and not comma and decimal == "auto" and delimiter != ",") or (
        comma and delimiter == ","
    ):
        return [pl.String] * len(columns), None
    plain = [_plain(column, "," if comma else ".") for column in columns]
    points = any(number and "." in column for number, column in zip(plain, columns, strict=True))
    mark = "comma" if comma else "point" if points or delimiter != ";" else None
    return [pl.Float64 if number else pl.String for number in plain], mark


def _plain(column: str, mark: str) -> bool:
    """No cell is a word or a padded code, and the mark, if there is one, must be a decimal mark."""
    cells = set(column.split("\n")) - {"", *_GAPS}
    other = "," if mark == "." else "."
    if other in column or re.search(PADDED_CODE, column, re.MULTILINE):
        return False
    try:
        list(map(float, (cell.replace(",", ".") for cell in cells)))
    except ValueError:
        return False
    grouped = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}").fullmatch
    return mark not in column or any(mark in cell and not grouped(cell) for cell in cells)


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

"""The quick way through delimited text: polars, where each line is one whole row or is blank."""

import io
import re
from collections.abc import Sequence
from itertools import compress, islice

import numpy as np
import polars as pl

from ..arrays import Indices
from .layout import Row
from .spelling import PADDED_CODE
from .table import empty_rows

_LOOSE_SPACES = rb"(^|\s) |\t| \r?\n"
_LOOSE_QUOTES = rb'(^|[\n%b]) +"'
_HEAD_BYTES = 1 << 16
_GAPS = ["NA", "?", " ", "N/A", "NULL"]
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def read_regular(
    text: bytes, delimiter: str, sample: Sequence[Row], width: int, decimal: str
) -> tuple[pl.DataFrame, str | None] | None:
    """A row for each line from the sample's first, and the decimal mark of the parsed columns."""
    if not delimiter.isascii() or any(len(row.cells) != width for row in sample):
        return None
    first_line = sample[0].line
    start = _offset(text, first_line)
    head = text[start : start + _HEAD_BYTES]
    if delimiter == " ":
        text = _single_spaced(text) if re.search(_LOOSE_SPACES, head) else text
    elif re.search(_LOOSE_QUOTES % re.escape(delimiter.encode()), head):
        return None
    plain, mark = _plain_columns(sample, delimiter, decimal)
    frame = _parsed(text, delimiter, first_line, plain, mark) if any(plain) else None
    if frame is None:
        frame = _parsed(text, delimiter, first_line, [False] * width, None)
    return None if frame is None else (frame, mark)


def lines_at(text: bytes, numbers: Indices) -> list[bytes]:
    """Lines are counted from 1, and come in the text's order."""
    return list(compress(io.BytesIO(text), np.bincount(numbers)[1:].tolist()))


def is_empty(line: bytes, delimiter: str) -> bool:
    return not line.strip(f'{delimiter} "\r\n'.encode())


def _offset(text: bytes, line: int) -> int:
    return sum(map(len, islice(io.BytesIO(text), line - 1)))


def _single_spaced(text: bytes) -> bytes:
    spaced = io.BytesIO()
    spaced.writelines(b" ".join(line.split()) + b"\n" for line in io.BytesIO(text))
    return spaced.getvalue()


def _parsed(
    text: bytes, delimiter: str, first_line: int, plain: list[bool], mark: str | None
) -> pl.DataFrame | None:
    """With the `plain` columns as numbers. None wherever polars may have misread the text."""
    start, typed = _offset(text, first_line), any(plain)
    quotes = text.count(b'"', start) if text.find(b'"', start) >= 0 else 0
    if quotes % 2:
        return None
    if delimiter == " " and (text.find(b"\\", start) >= 0 or text.find(b"\n#", start) >= 0):
        return None  # R's \", or a comment that is as wide as a row
    try:
        frame = pl.read_csv(
            text,
            has_header=False,
            separator=delimiter,
            skip_lines=first_line - 1,
            schema={f"c{j}": pl.Float64 if number else pl.String for j, number in enumerate(plain)},
            null_values=_GAPS if typed else None,
            decimal_comma=mark == "comma",
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    if typed and mark != "point" and text.count(b".", start) > _count_in_words(frame, "."):
        return None  # polars reads 1.500 as one and a half, even beside decimal commas
    if quotes and frame.height != text.count(b"\n", start) + (not text.endswith(b"\n")):
        return None  # a cell spans lines
    empty = lines_at(text, np.flatnonzero(empty_rows(frame)) + first_line)
    if not all(is_empty(line, delimiter) for line in set(empty)):
        return None  # a row of NA is data, and a blank line is not
    gaps = np.array(frame.null_count().row(0)) - len(empty)
    if delimiter == " " and not typed and gaps.any():
        return None  # two spaces are one separator
    if gaps[-1]:
        # polars pads a short row in silence. If there is one, separators are lacking.
        between = delimiter.encode()
        elsewhere = _count_in_words(frame, delimiter) + b"".join(empty).count(between)
        if text.count(between, start) - elsewhere != (frame.width - 1) * (
            frame.height - len(empty)
        ):
            return None
    return frame


def _count_in_words(frame: pl.DataFrame, character: str) -> int:
    counts = frame.select(pl.col(pl.String).str.count_matches(character, literal=True).sum())
    return sum(column.item() for column in counts)


def _plain_columns(
    sample: Sequence[Row], delimiter: str, decimal: str
) -> tuple[list[bool], str | None]:
    """Which columns hold plain numbers, and their decimal mark, if it is known."""
    columns = ["\n".join(cells) for cells in zip(*(row.cells for row in sample), strict=True)]
    commas = [column for column in columns if re.search(r"\d,\d", column)]
    comma = decimal == "comma" or (decimal == "auto" and any(_plain(c, ",") for c in commas))
    in_doubt = commas and not comma and decimal == "auto"
    if comma if delimiter == "," else in_doubt:
        return [False] * len(columns), None
    plain = [_plain(column, "," if comma else ".") for column in columns]
    points = any("." in column for column in compress(columns, plain))
    return plain, "comma" if comma else "point" if points or delimiter != ";" else None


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
    marked = [cell for cell in cells if mark in cell]
    return not marked or not all(map(_MAYBE_THOUSANDS.fullmatch, marked))

"""A workbook shows 25% and stores 0.25. Such cells are given the sign that its CSV would have."""

import io
import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from xml.etree import ElementTree

import polars as pl

from .files import ZIP

_BOOK, _STYLES = "xl/workbook.xml", "xl/styles.xml"
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|\\.')
_NOT_SHOWN = re.compile(r"[_*].|\[[^]]*]")
# The style, column and row of a cell that holds a number and has one of these styles.
_CELL = rb'<(?:\w+:)?c(?=[^>]* s="(%b)")(?![^>]* t="[^n])[^>]* r="([A-Z]{1,3})(\d{1,9})"'


def column_index(letters: bytes) -> int:
    """A is 0."""
    return int(sum((letter - 64) * 26**i for i, letter in enumerate(letters[::-1]))) - 1


def is_xlsx(workbook: bytes) -> bool:
    """No other kind of workbook has its formats read."""
    if not workbook.startswith(ZIP):
        return False
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        return _BOOK in archive.namelist()


def with_percent_signs(
    frame: pl.DataFrame, places: Sequence[int], skip: int, xlsx: bytes, sheet: str, mark: str
) -> pl.DataFrame:
    """`frame` holds the sheet's columns `places`, without the first `skip` rows."""
    found = _percent_cells(xlsx, sheet)
    for name, place in zip(frame.columns, places, strict=True):
        if place in found:
            cells = frame[name].cast(pl.String).to_list()
            for row, power in found[place]:
                if 0 <= (i := row - 1 - skip) < len(cells) and cells[i] is not None:
                    cells[i] = _as_percent(cells[i], power).replace(".", mark)
            frame = frame.with_columns(pl.Series(name, cells, pl.String))
    return frame


def _as_percent(number: str, power: int) -> str:
    """With every digit, and never three after the point, which could be a group of thousands."""
    digits = f"{Decimal(number).scaleb(power).normalize():f}"
    return digits + ("0%" if digits[-4:-3] == "." else "%")


def _percent_cells(xlsx: bytes, sheet: str) -> dict[int, list[tuple[int, int]]]:
    """By column: each cell's row, and the power of ten between what it stores and what it shows."""
    found = defaultdict(list)
    with zipfile.ZipFile(io.BytesIO(xlsx)) as archive:
        if _STYLES in archive.namelist() and (powers := _percent_styles(archive)):
            xml = archive.read(_sheet_path(archive, sheet))
            for cell in re.finditer(_CELL % b"|".join(powers), xml):
                found[column_index(cell[2])].append((int(cell[3]), powers[cell[1]]))
    return found


def _percent_styles(archive: zipfile.ZipFile) -> dict[bytes, int]:
    """A sign in quotes is only shown: the cell stores 25."""
    styles = ElementTree.fromstring(archive.read(_STYLES))
    formats = _BUILT_IN_FORMATS | {
        custom.get("numFmtId", ""): _NOT_SHOWN.sub("", custom.get("formatCode", ""))
        for custom in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = [formats.get(xf.get("numFmtId", ""), "") for xf in styles.iterfind("{*}cellXfs/{*}xf")]
    return {
        b"%d" % style: 2 if "%" in _LITERAL.sub("", code) else 0
        for style, code in enumerate(used)
        if "%" in code
    }


def _sheet_path(archive: zipfile.ZipFile, name: str) -> str:
    book = ElementTree.fromstring(archive.read(_BOOK))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    sheets = {sheet.get("name"): sheet.attrib for sheet in book.iterfind("{*}sheets/{*}sheet")}
    (link,) = (value for key, value in sheets[name].items() if key.endswith("}id"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    return posixpath.normpath(posixpath.join("/xl", targets[link]))[1:]

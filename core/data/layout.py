"""Where the header and the data start, judged from a sheet's first rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from statistics import median_high, mode

from ..errors import InputError
from .spelling import MISSING_NUMBER, is_number
from .wording import counted, folded, squeezed

SAMPLE_ROWS = 200
# Enough columns to tell a header by; a file may have thousands.
_JUDGED_COLUMNS = 40
_RULE = re.compile(r"[-+=:| ]*(---|===)[-+=:| ]*")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def is_comment(self) -> bool:
        first = self.cells[0]
        return first.startswith(("#", "//", "% ")) and first.lower() not in MISSING_NUMBER


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    body: Sequence[Row]
    notes: tuple[str, ...]


def find_layout(name: str, rows: Sequence[Row], header: str, known: Collection[str]) -> Layout:
    """`rows` are stripped and not empty. `known`: names that the header is expected to hold."""
    if not rows:
        raise InputError(f"{name} is empty.")
    start, has_header = _start(name, rows, header, {folded(name) for name in known})
    notes: tuple[str, ...] = (f"Skipped {counted(start, 'line')} above the data.",) if start else ()
    if not has_header:
        return Layout(None, rows[start:], notes)
    body = rows[start + 1 :]
    while len(body) > 1 and len(rows) - start - len(body) <= 3 and _is_caption(body[0], body[1:]):
        body = body[1:]
    if not body:
        raise InputError(f"{name} has a header but no rows of data.")
    if captions := len(rows) - start - 1 - len(body):
        notes += (f"Skipped {counted(captions, 'line')} between the header and the data.",)
    names = [re.sub(r"^'(.+)'$", r"\1", squeezed(cell)) for cell in rows[start].cells]
    names[0] = names[0].removeprefix("# ")
    return Layout(names, body, notes)


def _is_caption(row: Row, below: Sequence[Row]) -> bool:
    """A ruled line, or units or questions: different words, above columns of numbers."""
    if _RULE.fullmatch("".join(row.cells)) and any("---" in c or "===" in c for c in row.cells):
        return True
    over_numbers = set()
    for j, cell in enumerate(row.cells[:_JUDGED_COLUMNS]):
        if cell.lower() in MISSING_NUMBER:
            continue
        column = [other.cells[j] for other in below if j < len(other.cells) and other.cells[j]]
        if is_number(cell) or cell in column:
            return False
        if 10 * sum(map(is_number, column)) > 8 * len(column) and not cell[0].isdigit():
            over_numbers.add(cell)
    return len(over_numbers) > 1


def _start(name: str, rows: Sequence[Row], header: str, known: set[str]) -> tuple[int, bool]:
    later = rows[len(rows) // 2 :]
    typical = median_high(row.filled for row in later)
    width = mode(max(j for j, cell in enumerate(row.cells) if cell) + 1 for row in later)
    full = [
        index
        for index, row in enumerate(rows)
        if len(row.cells) >= width - 1 and 2 * row.filled > typical and not _remark(row, later)
    ] or [0]

    @cache
    def verdict(index: int) -> bool | None:
        return _is_header(rows[index].cells, [rows[i].cells for i in full if i > index], known)

    # A title with a few separators in it passes for a header, until a fuller one follows.
    start = full[0]
    for index in full[1:6] if header != "no" else ():
        if verdict(start) is False or any(map(is_number, rows[index].cells)) or not verdict(index):
            break
        if _merit(rows[index], known) > _merit(rows[start], known):
            start = index
    if verdict(start) is False:
        # Above the first full row of data may stand rows with many gaps, or a header like "# a,b".
        while start and _belongs(rows[start - 1], width):
            start -= 1
            if rows[start].is_comment:
                return (start + 1, False) if header == "no" else (start, True)
            if verdict(start):
                break
    found = verdict(start) if header == "auto" else header == "yes"
    if found is None:
        raise InputError(
            f"{name}, line {rows[start].line}: cannot tell whether this is a header or data: "
            f"{', '.join(rows[start].cells[:6])[:100]}. Say which with --header yes or --header no."
        )
    return start, found


def _remark(row: Row, later: Sequence[Row]) -> bool:
    """A comment, unless the data's own cells start that way, as "#12" does."""
    return row.is_comment and not later[len(later) // 2].is_comment and row.cells[0] != "#"


def _merit(row: Row, known: set[str]) -> tuple[bool, int]:
    names = [cell for cell in row.cells if cell]
    return any(folded(cell) in known for cell in names), len(names) - any(map(is_number, names))


def _belongs(row: Row, width: int) -> bool:
    if row.is_comment:
        return row.filled == width > 1 and not any(map(is_number, row.cells))
    titled = row.filled == 1 and row.cells[0] != "" and not is_number(row.cells[0])
    return len(row.cells) >= width and not titled


def _is_header(first: list[str], below: list[list[str]], known: set[str]) -> bool | None:
    """Whether a row differs in kind from the rows below it. None: it does and it does not."""
    if any(folded(cell) in known and not is_number(cell) for cell in first):
        return True
    below = [row for row in below if row != first] or below
    if not below:
        return not known and not any(map(is_number, first))
    words = novel = recurring = 0
    numbers, strange = [], False
    for j, cell in enumerate(first):
        if cell.lower() in MISSING_NUMBER or _JUDGED_COLUMNS <= j < len(first) - 2:
            continue
        column = [row[j] for row in below if j < len(row) and row[j].lower() not in MISSING_NUMBER]
        distinct = set(map(folded, set(column)))
        recurs, repeats = folded(cell) in distinct, 2 * len(distinct) <= len(column)
        if is_number(cell):
            numbers.append(cell)
            whole = cell.isdigit() and len(column) > 9 and not any(map(str.isdigit, distinct))
            strange |= (repeats and not recurs) or whole
        elif recurs:
            recurring += 1
        elif 2 * sum(map(is_number, column)) > len(column):
            words += 1
        else:
            novel += repeats
    if not numbers:
        if words or not recurring or novel > recurring:
            return True
        return False if novel < recurring else None
    # Numbers can be names: pandas' 0, 1, 2, or years, or wavelengths.
    steps = _steps(numbers)
    if words:
        rising = all(step > 0 for step in steps) and not recurring
        return True if (rising and len(numbers) > 1) or words + novel > len(numbers) else None
    counting = len(numbers) > 1 and all(step == 1 for step in steps) and not recurring
    return counting and (strange or novel > 0)


def _steps(cells: list[str]) -> list[float]:
    try:
        return [float(after) - float(before) for before, after in pairwise(cells)]
    except ValueError:
        return [0]

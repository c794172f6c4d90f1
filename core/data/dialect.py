"""Which character separates the cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from statistics import mode

from ..errors import InputError
from .layout import SAMPLE_ROWS
from .spelling import is_number
from .wording import folded, position

DELIMITERS = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", " ": "space"}
_UNUSED = "\x1f"
_NON_BREAKING = "[\u00a0\u2007\u202f]"
_PADDING = rf"(?<![^ \t\n]){_NON_BREAKING}+|{_NON_BREAKING}+(?![^ \t\r\n])"


def cells_of(lines: Iterable[str], delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    """A space stands for any run of spaces and tabs, and allows R's \\" inside quotes."""
    lines = (line.replace("\r\n", "\n").replace("\r", " ") for line in lines)
    if delimiter == " ":
        lines = (line.replace("\t", " ").replace('\\"', '""').strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def find_delimiter(lines: Sequence[str], given: str | None, known: Collection[str]) -> str:
    if given is not None:
        spelled = {word: mark for mark, word in DELIMITERS.items()} | {"\\t": "\t"}
        if len(given := spelled.get(given, given)) != 1 or given in '"\r\n':
            raise InputError(f"--delimiter must be one character, tab or space; not {given!r}.")
        return given
    lines = [re.sub(_NON_BREAKING, " ", line) for line in lines if line.strip()]
    if _one_column(lines, known):
        return _UNUSED
    lines = [line for line in lines if not line.startswith("#")] or lines
    lines = lines[: max(20, (1 << 18) // len(lines[-1]))] if lines else lines
    # Titles come first, so later rows are the better witnesses.
    cut = {mark: _rows(lines, mark) for mark in DELIMITERS}
    rows = {mark: found[len(found) // 4 :] for mark, found in cut.items()}
    shapes = {mark: Counter(map(len, found)).most_common(1) for mark, found in rows.items()}
    votes = {
        mark: shape[0][1] / len(rows[mark])
        for mark, shape in shapes.items()
        if shape and shape[0][0] > 1
    }
    # Tabs that were doubled to line the columns up.
    widths = {mark: set(map(len, cut[mark])) for mark in "\t "}
    if " " in votes and "\t" in votes and widths[" "] == {min(widths["\t"])} != widths["\t"]:
        return " "
    if " " in votes and _spaces_separate(rows[" "], votes, shapes):
        return " "
    votes.pop(" ", None)
    rivals = [mark for mark, share in votes.items() if share >= 0.8 * max(votes.values())]
    if len(rivals) > 1:
        # Only a contest needs CleverCSV, which is slow to import.
        from clevercsv import Detector

        dialect = Detector().detect("".join(lines[-20:]), delimiters=rivals)
        if dialect is not None and dialect.delimiter in rivals:
            return str(dialect.delimiter)
    return rivals[0] if rivals else ","


def with_plain_spaces(text: bytes) -> bytes:
    """In space-separated text, a non-breaking space beside a plain one only lines columns up.

    One that stands alone may separate cells, or be inside one, as in 1 234: the rows' widths tell.
    """
    if not any(space.encode() in text for space in _NON_BREAKING.strip("[]")):
        return text
    sample = b"".join(islice(io.BytesIO(text), SAMPLE_ROWS)).decode()

    def disorder(spaces: str) -> tuple[int, bool]:
        lines = re.sub(spaces, " ", sample).split("\n")
        widths = [len(row) for row in _rows(lines, " ") if row] or [1]
        usual = mode(widths)
        return sum(abs(width - usual) for width in widths), usual == 1

    spaces = min(_PADDING, _NON_BREAKING, key=disorder)
    return re.sub(spaces, " ", text.decode()).encode()


def _one_column(lines: Sequence[str], known: Collection[str]) -> bool:
    """The first line is an expected name, and is not a title above a header that has one too."""
    if not lines or position(lines[0].strip().strip('"'), list(known)) is None:
        return False
    cells = {folded(cell) for line in lines[1:10] for cell in re.split('[,;|\t"]', line)}
    words = {word for cell in cells for word in cell.split()}
    return (cells | words).isdisjoint(map(folded, known))


def _rows(lines: Sequence[str], mark: str) -> list[list[str]]:
    try:
        return list(cells_of(lines, mark))
    except csv.Error:
        return []


def _spaces_separate(
    rows: list[list[str]], votes: dict[str, float], shapes: dict[str, list[tuple[int, int]]]
) -> bool:
    """Spaces are common inside cells, so they win only where no other mark explains the rows."""
    if "\t" in votes and (votes["\t"] >= votes[" "] or shapes["\t"][0][0] > shapes[" "][0][0]):
        return False
    others = "".join(votes.keys() - {" ", "\t"})
    numeric = re.compile(r"[^,;|]*\d,\d[^,;|]*").fullmatch
    return not any(
        not (numeric(cell) and is_number(cell))
        for row in rows
        for cell in row
        if any(mark in cell for mark in others)
    )

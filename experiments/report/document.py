"""One description of a result, which the terminal, the page and the CSV files all render.

Every string is plain text: each renderer escapes it. This file imports nothing heavy.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

if TYPE_CHECKING:
    import polars as pl

Tone: TypeAlias = Literal["good", "warning", "bad", "quiet"]
Medium: TypeAlias = Literal["terminal", "page"]

# Control characters other than a newline, and the marks that reorder text.
UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
VERDICT_TONES: dict[str, Tone] = {
    "optimal": "good",
    "close": "warning",
    "unsupported": "quiet",
    "unavailable": "quiet",
}


@dataclass(frozen=True)
class Number:
    """Readers see it rounded; its CSV cell has every digit."""

    value: float | None
    form: str | Callable[[Any], str] = ".4g"
    """A format, or a function that words the value."""

    def __str__(self) -> str:
        if callable(self.form):
            return self.form(self.value)
        return number(self.value, self.form)


@dataclass(frozen=True)
class Status:
    """A word in colour, such as a verdict."""

    text: str
    tone: Tone

    @classmethod
    def of_verdict(cls, verdict: str) -> "Status":
        return cls(str(verdict), VERDICT_TONES.get(verdict, "bad"))

    def __str__(self) -> str:
        return self.text


Cell: TypeAlias = str | Number | Status


@dataclass(frozen=True)
class Paragraph:
    text: str
    title: str = ""


@dataclass(frozen=True)
class Lines:
    """Paragraphs, each beside its label."""

    pairs: Sequence[tuple[str, Cell]]
    title: str = ""


@dataclass(frozen=True)
class Table:
    name: str
    """It is saved as NAME.csv; not at all if the name is empty."""
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    left: int = 1
    """How many of the first columns are words; the rest are numbers."""
    title: str = ""


@dataclass(frozen=True)
class Sheet:
    """A table too long to show, which is only saved, as NAME.csv."""

    name: str
    build: "Callable[[], pl.DataFrame]"


@dataclass(frozen=True)
class Chart:
    """On the page only. Charts that follow each other stand two abreast where there is room."""

    title: str
    build: Callable[[], Any]
    """Returns an Altair chart, single or layered, with no width: the page sets that."""
    caption: str = ""
    wide: bool = False
    """Whether it takes a row to itself."""


@dataclass(frozen=True)
class Code:
    text: str
    title: str = ""
    folded: bool = False
    """On the page, it opens on a click."""


@dataclass(frozen=True)
class Only:
    """Blocks for one medium, built only for it. Tables for the page are saved as CSV too."""

    medium: Medium
    build: "Callable[[], Sequence[Block | None]]"


Block: TypeAlias = Paragraph | Lines | Table | Sheet | Chart | Code | Only


@dataclass(frozen=True)
class Section:
    title: str
    """A heading on the page. The terminal prints only the blocks' own titles."""
    blocks: Sequence[Block | None]
    """None, and lines or tables without content, are skipped."""
    rank: int = 0
    """The page puts lower ranks first. The terminal, read from the bottom, keeps the order."""

    def shown(self, medium: Medium) -> list[Block]:
        return list(_shown(self.blocks, medium))


@dataclass(frozen=True)
class Document:
    title: str
    answer: str
    """A sentence, which opens the page and closes the terminal's output."""
    sections: Sequence[Section]
    tone: Tone = "quiet"
    """Whether the answer is good news."""

    def blocks(self, medium: Medium) -> list[Block]:
        return [block for section in self.sections for block in section.shown(medium)]


def drawn_by(module: str, function: str, *arguments: Any) -> Callable[[], Any]:
    """A chart's `build`. Its module, and so Altair, is imported only when a page is drawn."""
    return lambda: resolve_name(f"{module}:{function}")(*arguments)


def number(value: float | None, form: str = ".4g") -> str:
    if value is None:
        return "–"
    if not math.isfinite(value):
        return "n/a"  # infinity and NaN alike, as a saved run cannot tell them apart
    huge = abs(value) >= 1e9 and isinstance(value, float)
    return f"{value:.2e}" if huge else format(value + 0, form).removesuffix(".")


def roughly(value: float | None) -> str:
    """For an error, whose order of magnitude is what matters."""
    if value is None or not math.isfinite(value):
        return number(None)
    return format(value, ".2g" if value == 0 or 0.01 <= value < 99 else ".0e")


def printable(content: str) -> str:
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], content)


def _shown(blocks: Sequence[Block | None], medium: Medium) -> Iterator[Block]:
    for block in blocks:
        match block:
            case Only():
                yield from _shown(block.build(), medium) if block.medium == medium else ()
            case None | Lines(pairs=[]) | Table(rows=[]):
                pass
            case _:
                yield block

"""A result whose JSON cannot rebuild it, such as a check of code, is saved with what it showed."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from ...core.serial import decode, plain
from .document import (
    Block,
    Cell,
    Code,
    Document,
    Lines,
    Number,
    Paragraph,
    Section,
    Status,
    Table,
    Tone,
)
from .showing import Shown


@dataclass(frozen=True)
class _Cell:
    text: str
    value: float | None = None
    tone: Tone | None = None

    @classmethod
    def of(cls, cell: Cell) -> Self:
        return cls(str(cell), getattr(cell, "value", None), getattr(cell, "tone", None))

    def restored(self) -> Cell:
        if self.value is not None:
            return Number(self.value, lambda _: self.text)
        return Status(self.text, self.tone) if self.tone else self.text


@dataclass(frozen=True)
class _Block:
    kind: Literal["Paragraph", "Code", "Lines", "Table"]
    title: str
    text: str = ""
    """A table's name; or the whole of a paragraph or of code."""
    rows: tuple[tuple[_Cell, ...], ...] = ()
    left: int = 1

    def restored(self) -> Block:
        rows = [[cell.restored() for cell in row] for row in self.rows]
        if self.kind == "Table":
            return Table(self.text, list(map(str, rows[0])), rows[1:], self.left, self.title)
        if self.kind == "Lines":
            return Lines([(str(label), content) for label, content in rows], self.title)
        return (Code if self.kind == "Code" else Paragraph)(self.text, self.title)


@dataclass(frozen=True)
class _Section:
    title: str
    rank: int
    blocks: tuple[_Block, ...]


@dataclass(frozen=True)
class _Document:
    title: str
    answer: str
    tone: Tone
    sections: tuple[_Section, ...]


@dataclass(frozen=True, repr=False)
class Transcript(Shown):
    record: dict[str, Any]
    """What `--json` printed, and under "shown" the words and tables."""

    @staticmethod
    def of(record: dict[str, Any], document: Document) -> "Transcript":
        sections = tuple(
            _Section(part.title, part.rank, tuple(filter(None, map(_kept, part.shown("page")))))
            for part in document.sections
        )
        shown = _Document(document.title, document.answer, document.tone, sections)
        return Transcript(record | {"shown": plain(shown)})

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(record)

    def to_json(self) -> dict[str, Any]:
        return self.record

    @property
    def conclusion(self) -> str:
        return self.document().answer

    def document(self) -> Document:
        shown = decode(_Document, self.record["shown"])
        sections = [
            Section(part.title, [block.restored() for block in part.blocks], part.rank)
            for part in shown.sections
        ]
        return Document(shown.title, shown.answer, sections, shown.tone)


def _kept(block: Block) -> _Block | None:
    def cells(*rows: Any) -> tuple[tuple[_Cell, ...], ...]:
        return tuple(tuple(map(_Cell.of, row)) for row in rows)

    match block:
        case Table():
            rows = cells(block.headers, *block.rows)
            return _Block("Table", block.title, block.name, rows, block.left)
        case Lines():
            return _Block("Lines", block.title, rows=cells(*block.pairs))
        case Paragraph() | Code():
            return _Block("Code" if type(block) is Code else "Paragraph", block.title, block.text)
    return None

"""Text and tables for a terminal. What users wrote stays text: no markup, no escape codes."""

import io
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from .report import document as parts
from .report.document import number as number
from .report.document import printable as printable

Cell = Text | parts.Cell
TONES = {"good": "green", "warning": "yellow", "bad": "red", "quiet": "dim"}


def text(content: Cell, style: str = "") -> Text:
    if isinstance(content, Text):
        return content
    style = TONES[content.tone] if isinstance(content, parts.Status) else style
    return Text(printable(str(content)), style)


def verdict(name: str) -> Text:
    return text(parts.Status.of_verdict(name))


def table(headers: Sequence[str], rows: Iterable[Sequence[Cell]], left: int = 1) -> Table:
    """The first `left` columns are words, which may fold; the rest are numbers, which never do."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        words = index < left
        grid.add_column(
            text(header), justify="left" if words else "right", overflow="fold", no_wrap=not words
        )
    for row in rows:
        grid.add_row(*map(text, row))
    return grid


def labelled(pairs: Iterable[tuple[str, Cell]]) -> Table:
    """Paragraphs, each beside its label."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True, max_width=20)
    grid.add_column(overflow="fold")
    for label, content in pairs:
        grid.add_row(text(label), text(content))
    return grid


def section(title: str, *body: RenderableType) -> RenderableType:
    return Group(text(title, "bold"), *body)


def page(*pieces: RenderableType | None) -> RenderableType:
    """The pieces that exist, with an empty line between them."""
    first, *others = [part for part in pieces if part is not None]
    return Group(first, *(Padding(part, (1, 0, 0, 0), expand=False) for part in others))


def rendered(document: parts.Document) -> RenderableType:
    answer = text(document.answer, "bold") if document.answer_on_terminal else None
    return page(*map(_block, document.blocks("terminal")), answer)


def _block(block: parts.Block) -> RenderableType | None:
    body: RenderableType
    match block:
        case parts.Paragraph():
            body = text(block.text, "bold" if block.strong else "")
        case parts.Code():
            body = text(block.text)
        case parts.Lines():
            body = labelled(block.pairs)
        case parts.Table():
            body = table(block.headers, block.rows, block.left)
        case _:
            return None
    return section(block.title, body) if block.title else body


def as_text(view: RenderableType, width: int = 80, *, colour: bool = False) -> str:
    buffer = io.StringIO()
    console = Console(file=buffer, width=width, force_terminal=colour, force_jupyter=False)
    console.print(view)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())

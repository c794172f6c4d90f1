"""Text and tables for a terminal. What users wrote stays text: no markup, no escape codes."""

import io
import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from .report import document as parts
from .report.columns import Columns, on_their_points
from .report.document import printable

Cell = Text | parts.Cell
TONES = {"good": "green", "warning": "yellow", "bad": "red", "quiet": "dim"}
# An option stays beside its value, and p beside its bound. Rich breaks at any space, not at GLUE.
UNBROKEN = re.compile(r"--[\w-]+ (?=[0-9]|inf\b)|\bp [<=] ")
GLUE = "\N{BRAILLE PATTERN BLANK}"


def text(content: Cell, style: str = "") -> Text:
    if isinstance(content, Text):
        return content
    style = TONES[content.tone] if isinstance(content, parts.Status) else style
    return Text(printable(str(content)), style)


def _prose(content: Cell, style: str = "") -> Text:
    if isinstance(content, str):
        content = UNBROKEN.sub(lambda found: found[0].replace(" ", GLUE), content)
    return text(content, style)


def table(headers: Sequence[str], rows: Iterable[Sequence[Cell]], left: int = 1) -> RenderableType:
    """The first `left` columns are words; the rest are numbers. A table of words alone may fold."""
    if left < len(headers):
        return Columns(
            [_column(*cells) for cells in zip_longest(headers, *rows, fillvalue="")], left
        )
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        grid.add_column(text(header), overflow="fold")
    for row in rows:
        grid.add_row(*map(text, row))
    return grid


def _column(header: Cell, *cells: Cell) -> list[Text]:
    numbers = iter(on_their_points([str(c) for c in cells if isinstance(c, parts.Number)]))
    body = (text(next(numbers) if isinstance(cell, parts.Number) else cell) for cell in cells)
    return [
        Text("\\n").join(cell.split(allow_blank=True)) for cell in (text(header, "bold"), *body)
    ]


def labelled(pairs: Iterable[tuple[str, Cell]]) -> Table:
    """Paragraphs, each beside its label."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", overflow="fold", max_width=20)
    grid.add_column(overflow="fold")
    for label, content in pairs:
        grid.add_row(text(label), _prose(content))
    return grid


def section(title: str, *body: RenderableType) -> RenderableType:
    return Group(text(title, "bold"), *body)


def page(*pieces: RenderableType | None) -> RenderableType:
    """The pieces that exist, with an empty line between them."""
    first, *others = [part for part in pieces if part is not None]
    return Group(first, *(Group(Text(), part) for part in others))


def rendered(document: parts.Document) -> RenderableType:
    return page(*map(_block, document.blocks("terminal")), _prose(document.answer, "bold"))


def _block(block: parts.Block) -> RenderableType | None:
    body: RenderableType
    match block:
        case parts.Paragraph():
            body = _prose(block.text)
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
    return "\n".join(line.rstrip() for line in buffer.getvalue().replace(GLUE, " ").splitlines())

"""Text and tables for a terminal. What users wrote stays text: no markup, no escape codes."""

import io
import math
import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

Cell = str | Text
# Control characters other than a newline, and the marks that reorder text.
UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
VERDICT_STYLES = {"optimal": "green", "close": "yellow", "unsupported": "dim", "unavailable": "dim"}


def text(content: Cell, style: str = "") -> Text:
    if isinstance(content, Text):
        return content
    return Text(UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], content), style)


def verdict(name: str) -> Text:
    return text(str(name), VERDICT_STYLES.get(name, "red"))


def number(value: float | None, form: str = ".4g") -> str:
    if value is None:
        return "–"
    return (
        format(value + 0, form) if abs(value) < 1e9 or not math.isfinite(value) else f"{value:.2e}"
    )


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


def page(*parts: RenderableType | None) -> RenderableType:
    """The parts that exist, with an empty line between them."""
    first, *others = [part for part in parts if part is not None]
    return Group(first, *(Padding(part, (1, 0, 0, 0), expand=False) for part in others))


def as_text(view: RenderableType, width: int = 80, *, colour: bool = False) -> str:
    buffer = io.StringIO()
    console = Console(file=buffer, width=width, force_terminal=colour, force_jupyter=False)
    console.print(view)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())

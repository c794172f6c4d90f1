"""A table of numbers in a narrow terminal, with no name broken and no digit cut off."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

GAP, NARROWEST_NAMES = 2, 10
AFTER_WHOLE_PART = re.compile("[0-9,]+(.*)")


@dataclass(frozen=True)
class Columns:
    """A name too long for its column gets a line to itself. Columns that do not fit go on below."""

    columns: Sequence[Sequence[Text]]
    """Each from its header down. The first holds the rows' names."""
    left: int

    def __rich_console__(self, _: Console, options: ConsoleOptions) -> RenderResult:
        names, *others = self.columns
        padded = [_padded(column, at < self.left) for at, column in enumerate(others, 1)]
        lengths = [name.cell_len for name in names]
        panels = _panels(padded, options.max_width - min(max(lengths), NARROWEST_NAMES))
        for order, panel in enumerate(panels):
            used = sum(GAP + column[0].cell_len for column in panel)
            width = max((n for n in lengths if n + used <= options.max_width), default=0)
            if order:
                yield Text()
            for row, name in enumerate(names):
                if name.cell_len > width:
                    yield name
                    name = Text()
                first = name + " " * (width - name.cell_len)
                yield Text(" " * GAP).join([first, *(column[row] for column in panel)])
                if row == 0:
                    yield Text("─" * min(width + used, options.max_width), "dim")


def on_their_points(numbers: Sequence[str]) -> list[str]:
    """Padded on the right, so that the decimal points line up when the ends do."""
    tails = {n: len(found[1]) for n in numbers if (found := AFTER_WHOLE_PART.search(n))}
    longest = max(tails.values(), default=0)
    return [number + " " * (longest - tails.get(number, longest)) for number in numbers]


def _padded(column: Sequence[Text], words: bool) -> list[Text]:
    width = max(cell.cell_len for cell in column)
    spaces = (Text(" " * (width - cell.cell_len)) for cell in column)
    return [c + space if words else space + c for c, space in zip(column, spaces, strict=True)]


def _panels(columns: Sequence[list[Text]], room: int) -> Iterator[list[list[Text]]]:
    panel: list[list[Text]] = []
    for column in columns:
        if panel and sum(GAP + own[0].cell_len for own in (*panel, column)) > room:
            yield panel
            panel = []
        panel.append(column)
    yield panel

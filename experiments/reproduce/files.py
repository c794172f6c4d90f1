"""What `reproduce --out` adds to a saved run: its text as Markdown, and its charts as pictures."""

import re
from collections.abc import Iterator, Sequence

from ..report.document import Chart, Document, Lines, Paragraph, Table


def publishable(document: Document) -> dict[str, str | bytes]:
    from ..report.charts import as_image, built

    charts = [block for block in document.blocks("page") if isinstance(block, Chart)]
    pictures = {_picture(chart): as_image(built(chart)) for chart in charts}
    return {"README.md": "\n\n".join(_markdown(document)) + "\n", **pictures}


def _picture(chart: Chart) -> str:
    return re.sub(r"\W+", "-", chart.title.lower().replace(".txt", "")) + ".png"


def _markdown(document: Document) -> Iterator[str]:
    yield from (f"# {document.title}", document.answer)
    for block in document.blocks("page"):
        if title := getattr(block, "title", ""):
            yield f"{'##' if isinstance(block, Paragraph) else '###'} {title}"
        match block:
            case Paragraph():
                yield block.text
            case Lines():
                yield from (f"**{label}.** {text}" for label, text in block.pairs)
            case Table():
                rule = ["---" if at < block.left else "--:" for at in range(len(block.headers))]
                yield "\n".join(map(_row, (block.headers, rule, *block.rows)))
            case Chart():
                yield from (f"![{block.title}]({_picture(block)})", block.caption)


def _row(cells: Sequence[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"

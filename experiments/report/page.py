"""A document as one HTML file that works offline, or as a fragment for a notebook."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from .document import Block, Chart, Document, Section, Sheet, Table, printable
from .theme import STYLES


def as_page(document: Document, files: Sequence[str] = ()) -> str:
    """`files` are those that are saved beside the page."""
    sections = [
        (section.title, _grouped(blocks))
        for section in _by_rank(document)
        if (blocks := [block for block in section.shown("page") if not isinstance(block, Sheet)])
    ]
    drawn = any(kind == "Chart" for _, groups in sections for kind, _ in groups)
    return (
        _templates()
        .get_template("page.jinja")
        .render(document=document, sections=sections, files=files, vega=_vega() if drawn else "")
    )


def as_fragment(document: Document) -> str:
    """The answer, and the page's sections up to the first with a table, less their charts."""
    blocks: list[Block] = []
    for section in _by_rank(document):
        if not any(isinstance(block, Table) for block in blocks):
            blocks += [b for b in section.shown("page") if not isinstance(b, Chart | Sheet)]
    template = _templates().get_template("fragment.jinja")
    return template.render(document=document, groups=_grouped(blocks))


def _by_rank(document: Document) -> list[Section]:
    return sorted(document.sections, key=lambda section: section.rank)


def _grouped(blocks: Sequence[Block]) -> list[tuple[str, list[Block]]]:
    return [(kind.__name__, list(group)) for kind, group in groupby(blocks, type)]


def _specification(block: Chart) -> dict[str, Any]:
    from .charts import built, specification

    return specification(built(block), "container")


@cache
def _vega() -> Markup:
    import vl_convert

    bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub lacks the default
    return Markup(bundle.replace("</script", r"<\/script"))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(str(__package__), ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
    )
    templates.filters["specification"] = _specification
    templates.globals["styles"] = STYLES
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return templates

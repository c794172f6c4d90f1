"""Charts that any command can use. Import this inside a `Chart`'s `build`: Altair loads slowly.

Users' text goes into data values and axis titles, never into a field's name or an expression.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import altair as alt
import numpy as np
from altair.utils.schemapi import debug_mode

from ...core.errors import InputError
from ...core.serial import plain
from .document import Chart, Document, printable
from .theme import CONFIG, GUIDE, MUTED, STACKED_LEGENDS, styles

HEIGHT, WIDTH = 250, 420
MOST_POINTS = 150
STYLING_CHANNELS = ("color", "fill", "shape", "size", "strokeDash", "strokeWidth")
# Altair would merge like selections when charts are put together.
_NAMES = map("selection_{}".format, count())
Series = Mapping[str, tuple[Any, Any]]
"""The x and y values of each named line."""


def data(rows: Iterable[Mapping[str, Any]]) -> Any:
    """Rows as a chart's inline data."""
    values = [{k: label(v) if isinstance(v, str) else v for k, v in row.items()} for row in rows]
    return {"values": plain(values)}


def label(text: str) -> str:
    """Vega keeps marks in JavaScript objects by their labels, and one name is not a key there."""
    return printable(text) + " " * (text == "__proto__")


def by_name(names: Iterable[str], *, lines: bool = True) -> tuple[dict[str, Any], Any]:
    """Encodings that style marks by their `name` field, and the parameter of their legend.

    A click on the legend brings a name forward, and a second click lets it go.
    """
    style = styles(names)

    def scale(part: str) -> Any:
        values = [getattr(own, part) for own in style.values()]
        return alt.Scale(type="ordinal", domain=list(style), range=values)

    chosen = alt.selection_point(next(_NAMES), fields=["name"], bind="legend", toggle="true")
    symbol: dict[str, Any] = {"symbolSize": 600, "clipHeight": 12} if lines else {}
    legend = alt.Legend(title=None, symbolOpacity=1, **symbol)
    encodings = {
        "color": alt.Color("name:N", scale=scale("colour"), legend=legend),
        "opacity": alt.when(chosen).then(alt.value(1)).otherwise(alt.value(0.06)),
    }
    if lines:
        encodings["strokeDash"] = alt.StrokeDash("name:N", scale=scale("dash"), legend=legend)
        encodings["strokeWidth"] = alt.StrokeWidth("name:O", scale=scale("width"), legend=legend)
    else:
        # Nested, as the lines are: dots that coincide make rings.
        areas = [(5 + 4.4 * rank) ** 2 for rank in range(len(style))][::-1]
        sizes = alt.Scale(type="ordinal", domain=list(style), range=areas if areas[1:] else [70])
        encodings["size"] = alt.Size("name:O", scale=sizes, legend=legend)
    return encodings, chosen


def line_chart(
    series: Series,
    x_title: str,
    y_title: str,
    *,
    x_scale: str = "linear",
    y_scale: str = "linear",
    diagonal: bool = False,
    dots: bool = False,
) -> Any:
    """A line per name, with tooltips and a legend that toggles.

    A scale is linear, log, or symlog (log, with room for 0). Points that cannot be drawn are left
    out, and long lines are thinned. The titles must be logitlab's own words.
    """
    rows: list[dict[str, Any]] = [
        {"name": name, "x": float(f"{x:.7g}"), "y": float(f"{y:.10g}"), "order": order}
        for name, line in series.items()
        for order, (x, y) in enumerate(_drawable(line, x_scale, y_scale))
    ]
    base = alt.Chart(data(rows)).encode(
        x=alt.X("x:Q", **scaled(x_title, x_scale, [row["x"] for row in rows])),
        y=alt.Y("y:Q", **scaled(y_title, y_scale, [row["y"] for row in rows])),
    )
    encodings, chosen = by_name(series)
    lines = base.mark_line(strokeJoin="round")
    hover = alt.selection_point(next(_NAMES), on="pointerover", clear="pointerout")
    targets = base.mark_circle(size=160).encode(
        fill=alt.value(MUTED),
        fillOpacity=alt.when(hover, empty=False).then(alt.value(0.5)).otherwise(alt.value(0)),
        tooltip=[
            alt.Tooltip("name:N", title="line"),
            alt.Tooltip("x:Q", title=x_title, format=",.7~g"),
            alt.Tooltip("y:Q", title=y_title, format=".7~g"),
        ],
    )
    layers = [
        lines.encode(order="order:Q", **encodings).add_params(chosen),
        targets.add_params(hover),
    ]
    if dots:
        # Coloured without a scale, which keeps the dots out of the lines' legend.
        colours = styles(series)
        marks = base.properties(data=data(r | {"ink": colours[r["name"]].colour} for r in rows))
        shared = {"fill": alt.Fill("ink:N", scale=None), "opacity": encodings["opacity"]}
        layers.insert(1, marks.mark_circle(size=36).encode(**shared))
    if diagonal:
        guide = alt.Chart(data({"x": end, "y": end} for end in (0, 1)))
        layers.insert(0, guide.mark_line(color=GUIDE, size=1).encode(x="x:Q", y="y:Q"))
    return alt.layer(*layers).properties(height=HEIGHT)


def scaled(title: str, kind: Any, values: Sequence[Any]) -> dict[str, Any]:
    """The scale and the axis of a position; a logarithmic axis is marked at powers of ten."""
    if kind == "linear" or not (positive := [value for value in values if value > 0]):
        return {"scale": alt.Scale(zero=False), "axis": alt.Axis(title=title, tickCount=5)}
    low, high = min(positive), max(positive)
    first = 0 if kind == "symlog" else math.floor(math.log10(low))
    last = max(math.ceil(math.log10(high)), first + 1)
    stride = math.ceil((last - first) / 7)
    ticks = [float(f"1e{power}") for power in range(first, last + 1) if power % stride == 0]
    if kind == "symlog":
        scale, ticks = alt.Scale(type=kind, nice=False), [0, *ticks]
    else:
        scale = alt.Scale(type=kind, domain=[10.0**first, 10.0**last], nice=False)
    form = ",~f" if first >= -4 and last <= 7 else ".0e"
    return {"scale": scale, "axis": alt.Axis(title=title, values=ticks, format=form)}


def _drawable(line: tuple[Any, Any], x_scale: str, y_scale: str) -> Any:
    points = np.array(line, dtype=np.float64).T.reshape(-1, 2)
    floors = [1e-300 if scale == "log" else -np.inf for scale in (x_scale, y_scale)]
    points = points[((np.abs(points) < 1e300) & (points > floors)).all(axis=1)]
    if len(points) <= MOST_POINTS:
        return points
    spaced = np.linspace if x_scale == "linear" else np.geomspace
    kept = np.rint(spaced(1, len(points), MOST_POINTS)).astype(np.intp) - 1
    return points[np.union1d(kept, points[:, 1].argmax())]


def built(block: Chart) -> Any:
    with debug_mode(False):  # Altair would check every part against its schema, which is slow
        return block.build()


def specification(chart: Any, width: int | str = WIDTH) -> dict[str, Any]:
    """The chart as themed Vega-Lite, whatever theme or data transformer the user has enabled."""
    with debug_mode(False), alt.data_transformers.enable("default", max_rows=None):
        spec: dict[str, Any] = chart.to_dict(validate=False)
    if "mark" in spec or "layer" in spec:
        spec.setdefault("width", width)
    return spec | {"config": CONFIG | {"legend": CONFIG["legend"] | STACKED_LEGENDS}}


def gallery(document: Document, words: Sequence[str] = ()) -> Any:
    """A document's charts as one, for a notebook; with `words`, those whose titles hold one."""
    blocks = [block for block in document.blocks("page") if isinstance(block, Chart)]
    wanted = [b for b in blocks if not words or any(w.lower() in b.title.lower() for w in words)]
    if not wanted:
        titles = "; ".join(block.title for block in blocks)
        raise InputError(f"No such chart. There are: {titles}." if blocks else "Nothing to plot.")
    with debug_mode(False):
        charts = [built(block).properties(title=block.title, width=WIDTH) for block in wanted]
        apart: dict[str, Any] = dict.fromkeys(STYLING_CHANNELS, "independent")
        return _side_by_side(charts).resolve_scale(**apart).configure(**CONFIG)


def _side_by_side(charts: Sequence[Any]) -> Any:
    """Altair spreads a layer's selection over its sibling layers, which Vega refuses: undo that."""
    homes = {
        selection.name: (place, depth)
        for place, chart in enumerate(charts)
        if isinstance(chart, alt.LayerChart)
        for selection in _selections(chart)
        for depth, layer in enumerate(chart.layer)
        if layer.name in selection.views
    }
    whole = alt.concat(*charts, columns=2, spacing=36)
    for selection in _selections(whole):
        if selection.name in homes:
            place, depth = homes[selection.name]
            selection.views = [whole.concat[place].layer[depth].name]
    return whole


def _selections(chart: Any) -> Any:
    return [] if chart.params is alt.Undefined else chart.params


def as_image(chart: Any, kind: str = "png", width: int = 560) -> bytes:
    """The chart as a png or an svg, drawn without a browser or the network."""
    import vl_convert

    spec = specification(chart, width)
    if kind == "svg":
        return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
    if kind == "png":
        return vl_convert.vegalite_to_png(spec, scale=2, allowed_base_urls=[])
    raise InputError(f"A chart can be written as png or svg, not {kind!r}.")

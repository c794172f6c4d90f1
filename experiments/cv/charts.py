"""The charts of a cross-validation's page."""

from typing import Any

import altair as alt

from ..report.charts import HEIGHT, data, line_chart
from ..report.theme import INK, MUTED, STYLES
from .result import CrossValidation
from .scores import METRICS
from .view import largest, term_name
from .wording import penalty_name

BAND = STYLES["numpy"].colour
MOST_MARKS, MOST_PATHS, MOST_RANGES = 1000, 6, 20
LOOSE = alt.Scale(zero=False)


def by_split(result: CrossValidation, metric: str) -> Any:
    title = METRICS[metric].title
    fits = [f for f in result.fits if f.backend == "reference" and f.chosen and metric in f.metrics]
    scores = alt.Chart(data({"split": f.split, "y": f.metrics[metric]} for f in fits[:MOST_MARKS]))
    whole = alt.Chart(data([vars(result.runs["reference"].metrics[metric])]))
    return alt.layer(
        whole.mark_rect(color=BAND, opacity=0.25).encode(_y("low", title), y2="high:Q"),
        whole.mark_rule(color=INK).encode(_y("mean", title)),
        scores.mark_circle(color=MUTED).encode(
            alt.X("split:Q", axis=alt.Axis(tickMinStep=1)),
            _y("y", title),
            tooltip=["split:Q", alt.Tooltip("y:Q", title=title, format=".4f")],
        ),
    ).properties(height=HEIGHT)


def validation_curve(result: CrossValidation) -> Any:
    """C is an ordered name here, so that no penalty has a place on the axis."""
    points = data(
        {"C": penalty_name(point.C), **vars(point.metrics["log_loss"])}
        for point in result.curve
        if "log_loss" in point.metrics
    )
    base = alt.Chart(points).encode(alt.X("C:O", sort=None, axis=alt.Axis(labelAngle=0)))
    title = "test log loss"
    return alt.layer(
        base.mark_area(color=BAND, opacity=0.25).encode(_y("low", title), y2="high:Q"),
        base.mark_line(color=INK, point={"color": INK}).encode(
            _y("mean", title), tooltip=["C:O", alt.Tooltip("mean:Q", title=title, format=".4f")]
        ),
    ).properties(height=HEIGHT)


def path(result: CrossValidation) -> Any:
    series = {}
    for at in largest(result, MOST_PATHS):
        weight = result.weights[at]
        known = [(p.C, value) for p in result.curve if p.C and (value := p.path[at]) is not None]
        line = [C for C, _ in known], [value * weight.scale for _, value in known]
        series[term_name(result, weight)] = line
    return line_chart(series, "C", "standardised weight", x_scale="log")


def stability(result: CrossValidation) -> Any:
    weights = [result.weights[at] for at in largest(result, MOST_RANGES)]
    rows = data(
        {"term": term_name(result, weight)}
        | {end: getattr(weight, end) * weight.scale for end in ("low", "mean", "high")}
        for weight in weights
    )
    axis = alt.Axis(title=None, labelLimit=240)
    base = alt.Chart(rows).encode(alt.Y("term:N", sort=None, axis=axis))
    title = "standardised weight"
    return alt.layer(
        alt.Chart(data([{"zero": 0}])).mark_rule(color=MUTED).encode(alt.X("zero:Q", title=title)),
        base.mark_rule(color=BAND, size=5).encode(alt.X("low:Q", title=title), x2="high:Q"),
        base.mark_circle(color=INK, opacity=1).encode(
            alt.X("mean:Q", title=title), tooltip=["term:N", alt.Tooltip("mean:Q", format=".4g")]
        ),
    ).properties(height=max(20 * len(weights), 60))


def _y(field: str, title: str) -> Any:
    return alt.Y(f"{field}:Q", title=title, scale=LOOSE)

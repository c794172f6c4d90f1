"""The charts of a comparison."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np

from ...core.curves import Curve
from ...core.messages import Verdict
from ...core.metrics import Z_95
from ...core.statistics.inference import Inference
from ..inference_view import by_class
from ..results import Comparison
from .boundaries import boundary_chart
from .charts import HEIGHT, by_name, data, line_chart, scaled
from .document import roughly
from .evidence import Evidence, Scatter
from .theme import GUIDE, INK, styles
from .weights import flat_weights, term_name, worth_a_look

LARGEST_DRAWN, DISPUTED_DRAWN, MOST_ODDS = 12, 3, 25
ROUNDING = 1e-16


def objective(curves: Mapping[str, Curve]) -> Any:
    """On a log axis if one run would flatten the others."""
    series = {name: (curve.step, curve.objective) for name, curve in curves.items()}
    values = [value for _, line in series.values() for value in line if 0 < value < math.inf]
    y_scale = "log" if values and max(values) > 100 * min(values) else "linear"
    return line_chart(series, "step", "objective", x_scale="symlog", y_scale=y_scale)


def class_loss(curves: Mapping[str, Curve], label: int) -> Any:
    series = {name: (c.step, c.class_loss[label]) for name, c in curves.items() if c.class_loss}
    chart = line_chart(series, "step", "mean loss", x_scale="symlog", y_scale="log")
    return chart.properties(height=180)


def accuracy(curves: Mapping[str, Curve]) -> Any:
    series = {
        name: (curve.step, np.where(np.isfinite(curve.objective), curve.accuracy, np.nan))
        for name, curve in curves.items()
    }
    return line_chart(series, "step", "training accuracy", x_scale="symlog")


def gap(curves: Mapping[str, Curve], best: float, by: str) -> Any:
    with np.errstate(all="ignore"):
        series = {
            name: (getattr(c, by), np.maximum((np.array(c.objective) - best) / best, ROUNDING))
            for name, c in curves.items()
        }
    x_scale = "symlog" if by == "step" else "log"
    return line_chart(series, by, "relative gap", x_scale=x_scale, y_scale="log")


def weights(result: Comparison) -> Any:
    steady = [run.verdict != Verdict.DIVERGED for run in result.fitted]
    names = [run.backend for run, kept in zip(result.fitted, steady, strict=True) if kept]
    standard = flat_weights(result, standardised=True)[steady]
    own = flat_weights(result)[steady]
    n_features = len(result.data.features)
    shown = worth_a_look(standard, n_features, LARGEST_DRAWN, DISPUTED_DRAWN)
    shown = shown[shown % (n_features + 1) < n_features]  # an intercept has no standardised form
    rows = [
        {"name": name, "term": term_name(result, at), "x": standard[i, at], "weight": own[i, at]}
        for i, name in enumerate(names)
        for at in shown[np.argsort(-standard[-1, shown], kind="stable")]
    ]
    encodings, chosen = by_name(names, lines=False)
    dots = (
        alt.Chart(data(rows))
        .mark_circle()
        .encode(
            x=alt.X("x:Q", axis=alt.Axis(title="standardised weight", tickCount=5)),
            y=_terms_axis(),
            tooltip=[
                alt.Tooltip("name:N", title="backend"),
                "term:N",
                alt.Tooltip("weight:Q", format=".8~g"),
                alt.Tooltip("x:Q", title="standardised", format=".5~g"),
            ],
            **encodings,
        )
    )
    return alt.layer(_rule(0), dots.add_params(chosen)).properties(height=_height(len(shown)))


def distance(distances: Mapping[str, float]) -> Any:
    rows = [
        {"term": name, "x": min(max(value, ROUNDING), 1e300), "text": roughly(value)}
        if math.isfinite(value)
        else {"term": name, "x": 1.0, "text": "not finite"}
        for name, value in distances.items()
    ]
    values = [float(row["x"]) for row in rows]  # type: ignore[arg-type]
    floor = 10.0 ** math.floor(math.log10(min(*values, 1e-5)) - 0.5)
    longest = max(*values, 1.0)
    ceiling = longest * (longest / floor) ** min(0.2, 1 / math.log10(1 / floor))  # room for text
    colours = {name: style.colour for name, style in styles(distances).items()}
    base = alt.Chart(data(rows)).encode(
        x=alt.X("x:Q", **scaled("relative distance", "log", (floor, min(ceiling, 1e306)))),
        y=_terms_axis(),
        tooltip=[alt.Tooltip("term:N", title="backend"), alt.Tooltip("text:N", title="distance")],
    )
    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    bars = base.mark_bar(size=14).encode(
        x2=alt.X2Datum(floor), color=alt.Color("term:N", scale=scale, legend=None)
    )
    labels = base.mark_text(align="left", dx=5, color=INK).encode(text="text:N")
    return alt.layer(bars, labels).properties(height=36 * len(rows))


def odds(inference: Inference) -> Any:
    rows = []
    for label, terms in by_class(inference).items():
        for term, row in terms.items():
            if (ratio := row["odds_ratio_per_sd"] or 0) > 0 and row["z"]:
                # The interval is 1.96 standard errors each way, and the estimate z of them.
                reach = abs(math.log(ratio) / row["z"]) * Z_95
                low, high = np.exp(np.clip(math.log(ratio) + np.array([-reach, reach]), -12, 12))
                name = f"{label}: {term}" if label else term
                rows.append({"term": name, "x": ratio, "low": low, "high": high, "p": row["p"]})
    rows = sorted(
        sorted(rows, key=lambda row: row["p"] or 0)[:MOST_ODDS], key=lambda row: -row["x"]
    )
    base = alt.Chart(data(rows)).encode(
        y=_terms_axis(),
        tooltip=[
            "term:N",
            alt.Tooltip("x:Q", title="odds ratio", format=".4~g"),
            *(alt.Tooltip(f"{field}:Q", format=".3~g") for field in ("low", "high", "p")),
        ],
    )
    axis = alt.Axis(title="odds ratio", format=",~g", tickCount=8)
    x = alt.X("low:Q", scale=alt.Scale(type="log", nice=False, padding=16), axis=axis)
    intervals = base.mark_rule(size=2, color=INK).encode(x=x, x2="high:Q")
    dots = base.mark_circle(size=70, color=INK, opacity=1).encode(x="x:Q")
    return alt.layer(intervals, dots, _rule(1)).properties(height=_height(len(rows)))


def roc(evidence: Evidence) -> Any:
    series = {name: (points.x, points.y) for name, points in evidence.roc.items()}
    return line_chart(series, "false positive rate", "true positive rate", diagonal=True)


def calibration(evidence: Evidence) -> Any:
    series = {name: (points.x, points.y) for name, points in evidence.calibration.items()}
    return line_chart(series, "predicted", "observed", diagonal=True, dots=True)


def confusion(matrix: Sequence[Sequence[float]], classes: Sequence[str]) -> Any:
    rows = [
        {"actual": actual, "predicted": predicted, "rows": n, "share": n / (sum(row) or 1)}
        for actual, row in zip(classes, matrix, strict=True)
        for predicted, n in zip(classes, row, strict=True)
    ]
    level = len(classes) * max(map(len, classes)) <= 40
    below = alt.Axis(title="predicted class", labelAngle=0 if level else -40, labelLimit=100)
    base = alt.Chart(data(rows)).encode(
        x=alt.X("predicted:N", sort=None, axis=below),
        y=alt.Y("actual:N", sort=None, axis=alt.Axis(title="true class", labelLimit=100)),
        tooltip=["actual:N", "predicted:N", "rows:Q", alt.Tooltip("share:Q", format=".1%")],
    )
    shades = alt.Scale(domain=[0, 1], range=["#f3f6f9", "#1d4f82"], interpolate="rgb")
    cells = base.mark_rect(stroke="white", strokeWidth=2, cornerRadius=3)
    counts = base.mark_text(fontSize=13 if len(classes) <= 6 else 10).encode(
        text=alt.Text("rows:Q", format=",.7~r" if len(classes) <= 6 else ".3~s"),
        color=alt.when(alt.datum.share > 0.55).then(alt.value("white")).otherwise(alt.value(INK)),
    )
    shaded = cells.encode(fill=alt.Fill("share:Q", scale=shades, legend=None))
    return alt.layer(shaded, counts).properties(height=max(HEIGHT, 24 * len(classes)))


def decision_boundaries(result: Comparison, scatter: Scatter) -> Any:
    return boundary_chart(
        np.column_stack([scatter.centres.x, scatter.centres.y]),
        scatter.labels,
        {run.backend: run.model.theta for run in result.fitted if run.model},
        result.data.features,
        result.data.classes,
        scatter.counts,
    )


def _terms_axis() -> Any:
    axis = alt.Axis(
        title=None, grid=True, ticks=False, domain=False, labelLimit=150, labelPadding=8
    )
    return alt.Y("term:N", sort=None, axis=axis)


def _rule(at: float) -> Any:
    return alt.Chart(data([{"x": at}])).mark_rule(color=GUIDE).encode(x="x:Q")


def _height(n_terms: int) -> int:
    return max(26 * n_terms, 110)

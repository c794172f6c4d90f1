"""Rows of two features, and where each model changes its mind between them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, cycle, islice
from typing import Any

import altair as alt
import numpy as np

from ...core.arrays import Matrix, Theta
from .charts import by_name, data, label
from .theme import CLASS_COLOURS, CLASS_SHAPES

HEIGHT = 340


def boundary_chart(
    points: Any,
    labels: Sequence[int],
    models: Mapping[str, Theta],
    features: Sequence[str],
    classes: Sequence[str],
    counts: Sequence[float] | None = None,
) -> Any:
    """`points` is (n, 2) and `labels` index `classes`; each model is (3, k), in the same units.

    With `counts`, each point stands for so many rows, and is drawn to that size.
    """
    features, classes = list(map(label, features)), list(map(label, classes))
    points = np.asarray(points, dtype=np.float64)
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.where(high > low, (high - low) * 0.05, 0.5)
    box = np.array([low - margin, high + margin])
    x, y = (
        channel(
            f"{field}:Q",
            scale=alt.Scale(domain=limits.tolist(), nice=False, zero=False),
            axis=alt.Axis(title=title, tickCount=6, titleLimit=280),
        )
        for channel, field, title, limits in zip((alt.X, alt.Y), "xy", features, box.T, strict=True)
    )
    sizes = np.ones(len(points)) if counts is None else np.asarray(counts)
    rows = (
        {"x": a, "y": b, "class": classes[own], "rows": size}
        for (a, b), own, size in zip(points.tolist(), labels, sizes.tolist(), strict=True)
    )

    def per_class(choices: Sequence[str]) -> dict[str, Any]:
        scale = alt.Scale(domain=list(classes), range=list(islice(cycle(choices), len(classes))))
        return {"scale": scale, "legend": alt.Legend(title=None) if len(classes) <= 12 else None}

    areas = alt.Scale(domain=[0, float(sizes.max())], range=[12, 45 if np.ptp(sizes) == 0 else 130])
    dots = (
        alt.Chart(data(rows))
        .mark_point(filled=True, opacity=0.6)
        .encode(
            x=x,
            y=y,
            fill=alt.Fill("class:N", **per_class(CLASS_COLOURS)),
            shape=alt.Shape("class:N", **per_class(CLASS_SHAPES)),
            size=alt.Size("rows:Q", scale=areas, legend=None),
            tooltip=["class:N", "x:Q", "y:Q", *["rows:Q"] * (counts is not None)],
        )
    )
    if not models:
        return dots.properties(height=HEIGHT)
    ends = (
        {"name": name, "piece": piece, "x": a, "y": b}
        for name, theta in models.items()
        for piece, segment in enumerate(boundaries(theta, box))
        for a, b in segment.tolist()
    )
    encodings, chosen = by_name(models)
    lines = alt.Chart(data(ends)).mark_line(clip=True)
    lines = lines.encode(x=x, y=y, detail="piece:N", tooltip="name:N", **encodings)
    return alt.layer(dots, lines.add_params(chosen)).properties(height=HEIGHT)


def boundaries(theta: Theta, box: Matrix) -> Iterator[Matrix]:
    """The ends of each piece of line on which two classes tie for the lead, inside the box."""
    if not np.isfinite(theta).all() or not theta.any():
        return
    theta = np.hstack([np.zeros_like(theta), theta]) if theta.shape[1] == 1 else theta
    theta = theta / np.abs(theta).max()
    # In the unit square, where the features' own scales cost no digits.
    corner, span = box[0], box[1] - box[0]
    scores = np.vstack([theta[:2] * span[:, None], theta[2] + corner @ theta[:2]]).T
    walls = np.array([[1, 0, 0], [-1, 0, 1], [0, 1, 0], [0, -1, 1]])
    for first, second in combinations(range(len(scores)), 2):
        *normal, offset = scores[first] - scores[second]
        if (length := np.hypot(*normal)) == 0:
            continue
        unit = np.array(normal) / length
        start, along = -offset / length * unit, np.array([-unit[1], unit[0]])
        # Each row (a, b, c) asks that a x + b y + c >= 0.
        limits = np.vstack([walls, scores[first] - np.delete(scores, [first, second], axis=0)])
        slope, slack = limits[:, :2] @ along, limits[:, :2] @ start + limits[:, 2]
        low = (-slack[slope > 0] / slope[slope > 0]).max()
        high = (-slack[slope < 0] / slope[slope < 0]).min()
        if low < high and (slack[slope == 0] >= 0).all():
            yield corner + span * (start + np.outer([low, high], along))

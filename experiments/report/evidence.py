"""What the charts need from the rows, small enough to save: ROC, calibration and a scatter."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal
from zlib import crc32

import numpy as np

from ...core.arrays import Indices, Matrix, Theta, Vector
from ...core.losses import sigmoid
from ...core.metrics import ranked_scores, roc_curve
from ...core.problem import Link
from ...core.rows import Rows, RowSource, Sparse

# Of more rows than this, a sample is scored. Its ROC is right to about the width of a line.
MOST_ROWS = 40_000
ROC_POINTS, MOST_BINS, ROWS_PER_BIN = 120, 10, 5
FINEST_GRID, MOST_CELLS, MOST_SCATTER_CLASSES = 128, 1200, 30


@dataclass(frozen=True)
class Points:
    x: list[float]
    y: list[float]

    def __post_init__(self) -> None:
        if len(self.x) != len(self.y):
            raise ValueError("a curve has more of one coordinate than of the other")

    @classmethod
    def rounded(cls, x: Vector, y: Vector) -> "Points":
        return cls(x.round(6).tolist(), y.round(6).tolist())


@dataclass(frozen=True)
class Scatter:
    """How many training rows of each class lie in each cell of a grid over two features."""

    centres: Points
    labels: list[int]
    counts: list[int]
    grid: int


@dataclass(frozen=True)
class Evidence:
    part: Literal["train", "test"]
    """The rows that were scored."""
    sample: int | None
    """How many of them, if not all."""
    roc: dict[str, Points]
    """By backend: false and true positive rates, averaged over the classes if there are several."""
    calibration: dict[str, Points]
    """By backend: each bin's mean probability, and how often the thing came true."""
    scatter: Scatter | None


def gather_evidence(
    train: RowSource,
    test: RowSource | None,
    link: Link,
    n_classes: int,
    thetas: Mapping[str, Theta],
) -> Evidence:
    """The rows and the weights are in the file's units."""
    rows, sample = train if test is None else test, None
    if rows.shape[0] > MOST_ROWS:
        counts = rows.sum(_class_counts, n_classes)
        rows = rows.map(_sampled, np.minimum(MOST_ROWS / n_classes / np.maximum(counts, 1), 1))
        sample = int(np.sum(rows.gather(_class_counts, n_classes)))  # cut as they are to be scored
    roc, calibration = {}, {}
    for name, theta in thetas.items():
        with np.errstate(all="ignore"):
            score, y, weights = ranked_scores(rows, link, theta)
        usable = np.isfinite(score).all(axis=1) & (weights > 0)
        score, y, weights = score[usable], y[usable], weights[usable]
        if len(present := np.flatnonzero(np.bincount(y))) > 1:
            roc[name] = _roc(score, y, weights, present)
            calibration[name] = _calibration(score, y, weights)
    drawable = train.shape[1] == 2 and n_classes <= MOST_SCATTER_CLASSES
    scatter = _scatter(train, n_classes) if drawable else None
    return Evidence("train" if test is None else "test", sample, roc, calibration, scatter)


def _class_counts(rows: Rows, n_classes: int) -> Indices:
    return np.bincount(rows.y, minlength=n_classes)


def _sampled(rows: Rows, rates: Vector) -> Rows:
    """Each class at its own rate, so that a rare one keeps its rows; weights make up for it."""
    # Seeded by the rows, or all of a cluster's partitions would give the same positions, or none.
    first = rows.X[:1] @ np.ones((rows.shape[1], 1))
    draws = np.random.default_rng(crc32(first.tobytes() + rows.y.tobytes())).random(len(rows.y))
    kept = rows[np.flatnonzero(draws < rates[rows.y])]
    return Rows(kept.X, kept.y, kept.weighted(1 / rates[kept.y]))


def _roc(score: Matrix, y: Indices, weights: Vector, present: Indices) -> Points:
    if score.shape[1] == 1:
        false, true = roc_curve(score[:, 0], y == 1, weights)
    else:
        # Two points at each rate, a hair apart, keep a class's vertical steps vertical.
        curves = [roc_curve(score[:, label], y == label, weights) for label in present]
        rates = np.sort(np.concatenate([false for false, _ in curves]))
        rates = np.append(rates[:: len(rates) // 2000 + 1], 1.0)
        false = np.sort(np.concatenate([rates - 1e-9, rates]))
        true = np.mean([np.interp(false, *curve, left=0) for curve in curves], axis=0)
        false = false.clip(0, 1)
    kept = np.arange(len(false))
    if len(false) > ROC_POINTS:
        kept = np.searchsorted(false + true, np.linspace(0, 2, ROC_POINTS)).clip(max=kept[-1])
        kept = kept[np.diff(kept, prepend=-1) > 0]
    return Points.rounded(false[kept], true[kept])


def _calibration(score: Matrix, y: Indices, weights: Vector) -> Points:
    """For two classes, of the positive one; for more, of whichever is predicted."""
    if score.shape[1] == 1:
        said, happened = sigmoid(score[:, 0]), y == 1
    else:
        said, happened = np.exp(score.max(axis=1)), score.argmax(axis=1) == y
    order = np.argsort(said)
    reached = np.cumsum(weights[order]) / weights.sum()
    n_bins = min(max(len(y) // ROWS_PER_BIN, 2), MOST_BINS)
    edges = said[order][np.searchsorted(reached, np.arange(1, n_bins) / n_bins - 1e-9)]
    bins = np.searchsorted(edges, said)  # equal probabilities share a bin
    total, predicted, observed = (np.bincount(bins, weights * v) for v in (1, said, happened))
    filled = total > 0
    return Points.rounded(predicted[filled] / total[filled], observed[filled] / total[filled])


def _scatter(rows: RowSource, n_classes: int) -> Scatter:
    corners = np.concatenate(rows.gather(_corners))
    low, span = corners.min(axis=0), np.ptp(corners, axis=0)
    counts = rows.sum(_grid_counts, low, np.where(span > 0, span, 1), n_classes)
    while np.count_nonzero(counts) > MOST_CELLS:
        half = len(counts) // 2
        counts = counts.reshape(half, 2, half, 2, n_classes).sum(axis=(1, 3))
    *cell, labels = np.nonzero(counts)
    x, y = (low + span * (np.column_stack(cell) + 0.5) / len(counts)).T.tolist()
    return Scatter(Points(x, y), labels.tolist(), counts[counts > 0].tolist(), len(counts))


def _columns(rows: Rows) -> Matrix:
    X = rows.X @ np.eye(2) if isinstance(rows.X, Sparse) else rows.X
    return np.ascontiguousarray(X.T)


def _corners(rows: Rows) -> Matrix:
    columns = _columns(rows)
    return np.array([columns.min(axis=1), columns.max(axis=1)]) if rows.shape[0] else columns.T


def _grid_counts(rows: Rows, low: Vector, span: Vector, n_classes: int) -> Indices:
    cells = ((_columns(rows) - low[:, None]) / span[:, None] * FINEST_GRID).astype(np.intp)
    shape = (FINEST_GRID, FINEST_GRID, n_classes)
    flat = np.ravel_multi_index((*cells, rows.y), shape, mode="clip")
    return np.bincount(flat, minlength=int(np.prod(shape))).reshape(shape)

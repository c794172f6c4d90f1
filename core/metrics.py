"""How well weights predict. Rows count by their sample weights, never by class weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import losses
from .arrays import Indices, Matrix, Theta, Vector
from .problem import Link
from .rows import Rows, RowSource

Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Metrics:
    accuracy: float
    accuracy_interval: tuple[float, float]
    """Wilson's 95% interval."""
    balanced_accuracy: float
    log_loss: float
    auc: float | None
    """With several classes, the mean of each against the rest. None if the rows are one class."""
    brier: float
    confusion: list[list[float]]
    """A row per true class, a column per predicted class."""


def evaluate(
    rows: RowSource, link: Link, theta: Theta, auc: Callable[..., float | None] | None = None
) -> Metrics:
    """`auc` stands in for the exact one, which brings every row's scores into this process."""
    confusion, log_loss, brier, squared_weights = rows.sum(_sums, link, theta)
    total, per_class = float(confusion.sum()), confusion.sum(axis=1)
    accuracy = float(confusion.trace()) / total
    present = per_class > 0
    return Metrics(
        accuracy=accuracy,
        accuracy_interval=wilson_interval(accuracy, total**2 / squared_weights),
        balanced_accuracy=float((confusion.diagonal()[present] / per_class[present]).mean()),
        log_loss=log_loss / total,
        auc=(auc or _mean_auc)(rows, link, theta, present),
        brier=brier / total,
        confusion=[[int(n) if n.is_integer() else n for n in row] for row in confusion.tolist()],
    )


def wilson_interval(share: float, n: float) -> tuple[float, float]:
    spread = Z_95**2 / n
    middle = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * max(share * (1 - share), 0) + spread**2 / 4) / (1 + spread)
    return max(middle - half, 0.0), min(middle + half, 1.0)


def roc_curve(score: Vector, positive: np.ndarray, weights: Vector) -> tuple[Vector, Vector]:
    """False and true positive rates, at each distinct score from the highest down."""
    order = np.argsort(-score)
    ends = np.append(np.diff(score[order]) != 0, True)
    false, true = (
        np.append(0.0, np.cumsum((weights * side)[order])[ends]) for side in (~positive, positive)
    )
    return false / false[-1], true / true[-1]


def ranked_scores(rows: RowSource, link: Link, theta: Theta) -> tuple[Matrix, Indices, Vector]:
    """Every row's (n, k) scores, ordered as its probabilities are; its label; and its weight."""
    blocks = rows.gather(_ranked_scores, link, theta)
    score, y, weights = (np.concatenate(column) for column in zip(*blocks, strict=True))
    return score, y, weights


def _mean_auc(rows: RowSource, link: Link, theta: Theta, present: np.ndarray) -> float | None:
    if present.sum() < 2:
        return None
    score, y, weights = ranked_scores(rows, link, theta)
    pairs = [(0, 1)] if link == "binary" else [(label, label) for label in np.flatnonzero(present)]
    return float(np.mean([_auc(score[:, column], y == label, weights) for column, label in pairs]))


def _auc(score: Vector, positive: np.ndarray, weights: Vector) -> float:
    """The share of pairs in which the positive row scores higher. A tie counts a half."""
    high, high_weights = _in_order(score.compress(positive), weights.compress(positive))
    low, low_weights = _in_order(score.compress(~positive), weights.compress(~positive))
    reached = np.append(0.0, np.cumsum(low_weights))
    below = np.searchsorted(low, high)
    beaten = reached[below]
    tied = low.take(below, mode="clip") == high
    beaten[tied] = (beaten[tied] + reached[np.searchsorted(low, high[tied], side="right")]) / 2
    return float((high_weights * (beaten / reached[-1])).sum() / high_weights.sum())


def _in_order(score: Vector, weights: Vector) -> tuple[Vector, Vector]:
    if (weights == weights[0]).all():  # sorting is several times as quick as finding the order
        return np.sort(score), weights
    order = np.argsort(score)
    return score[order], weights[order]


def _ranked_scores(rows: Rows, link: Link, theta: Theta) -> tuple[Matrix, Indices, Vector]:
    z = losses.scores(rows.X, theta)
    score = z if link == "binary" else losses.log_class_probabilities(link, z)
    return score, rows.y, rows.weighted(np.ones(len(z)))


def _sums(rows: Rows, link: Link, theta: Theta) -> tuple[Matrix, float, float, float]:
    z = losses.scores(rows.X, theta)
    classes, weights = max(z.shape[1], 2), rows.weighted(np.ones(len(z)))
    confusion = np.bincount(rows.y * classes + losses.predictions(z), weights, classes**2)
    if link == "ovr":  # its probabilities, once normalised, are a softmax of their logarithms
        link, z = "multinomial", -losses.softplus(-z)
    loss, errors = losses.losses_and_residuals(link, z, rows.y)
    return (
        confusion.reshape(classes, classes).astype(np.float64),
        float(weights @ loss),
        float(weights @ np.square(errors).sum(axis=1)),
        float(weights @ weights),
    )

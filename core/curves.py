"""Scores a fit's snapshots, all in one pass over the rows."""

from dataclasses import dataclass

import numpy as np

from . import losses
from .arrays import Matrix, Vector
from .fit import Fit
from .objective import penalty
from .posing import Posed
from .problem import Link
from .rows import Rows

# Scores held at once, so that thousands of snapshots need no more memory than a few.
CELLS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Curve:
    """One entry per snapshot. The objective is not finite where the weights were not."""

    step: list[int]
    seconds: list[float]
    objective: list[float]
    accuracy: list[float]
    """On the training rows."""
    class_loss: list[list[float]] | None
    """For one-vs-rest: per class, its mean loss at each snapshot."""


def curve_of(posed: Posed, fit: Fit) -> Curve:
    problem = posed.problem
    with np.errstate(all="ignore"):
        sums = problem.rows.sum(_sums, problem.link, fit.path, posed.class_weights)
        mean_losses, (correct, total) = sums[0] / problem.total_weight, sums[1:]
        objective = mean_losses.sum(axis=1) + [penalty(problem, theta) for theta in fit.path]
    return Curve(
        step=fit.steps.tolist(),
        seconds=fit.seconds.tolist(),
        objective=objective.tolist(),
        accuracy=(correct / total).tolist(),
        class_loss=mean_losses.T.tolist() if problem.link == "ovr" else None,
    )


def _sums(
    rows: Rows, link: Link, path: Matrix, class_weights: Vector | None
) -> tuple[Matrix, Vector, float]:
    n, (_, width, k) = rows.shape[0], path.shape
    weights = rows.weighted(np.ones(n))
    sample_weights = weights if class_weights is None else weights / class_weights[rows.y]
    at_once = max(CELLS_AT_ONCE // max(n * k, 1), 1)
    terms = k if link == "ovr" else 1
    loss_sums, correct = [], []
    for start in range(0, len(path), at_once):
        thetas = path[start : start + at_once]
        m = len(thetas)
        # One snapshot's rows after another's, as if they were m times as many rows.
        z = losses.scores(rows.X, thetas.transpose(1, 2, 0).reshape(width, k * m))
        z, y = z.reshape(m * n, k, order="F"), np.tile(rows.y, m)
        each = losses.sigmoid_losses(z, y) if link == "ovr" else losses.row_losses(link, z, y)
        loss_sums.append((each.T.reshape(terms, m, n) @ weights).T)
        correct.append((losses.predictions(z) == y).reshape(m, n) @ sample_weights)
    return np.concatenate(loss_sums), np.concatenate(correct), float(sample_weights.sum())

"""The objective at one set of weights, and the search for a lower one along a step."""

import math
from dataclasses import dataclass

import numpy as np

from .. import losses
from ..arrays import Theta, Vector
from ..objective import loss_and_gradient_sums, penalty, pull_back
from ..problem import Link, Problem
from ..rows import Features, Rows, RowSource, Sparse
from .threads import compiled

EPS = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Point:
    theta: Theta
    loss: float
    value: float
    """The loss and the penalty."""
    gradient: Theta
    """Of the smooth part: the loss and the L2 term."""

    def rounding(self, sizes: Vector) -> float:
        """How far rounding may have moved `value`, given the size of each column's entries."""
        score_size = float((sizes @ np.abs(self.theta)).max())
        return EPS * (16 * self.value + 2 * score_size * min(self.loss, 1))


def evaluate(problem: Problem, theta: Theta) -> Point:
    """One pass over the rows."""
    return point_on(problem, problem.rows, problem.total_weight, theta)


def point_on(problem: Problem, rows: RowSource, weight: float, theta: Theta) -> Point:
    """With the loss of `rows`, per `weight`, standing in for the problem's own."""
    if compiled(rows):
        from . import fused

        loss, gradient = rows.sum(fused.loss_and_gradient_sums, theta)
    else:
        loss, gradient = rows.sum(loss_and_gradient_sums, problem.link, theta)
    loss /= weight
    gradient /= weight
    gradient[:-1] += problem.l2 * theta[:-1]
    if not problem.intercept:
        gradient[-1] = 0
    return Point(theta, loss, loss + penalty(problem, theta), gradient)


def gradient_rounding(problem: Problem, theta: Theta) -> Theta:
    """How far rounding may move each entry of the gradient. One pass."""
    return 8 * EPS * problem.rows.sum(_magnitudes, problem.link, theta) / problem.total_weight


def _magnitudes(rows: Rows, link: Link, theta: Theta) -> Theta:
    """The gradient's sum, with every term taken as positive."""
    residuals = losses.residuals(link, losses.scores(rows.X, theta), rows.y)
    return pull_back(_absolute(rows.X), rows.weighted(np.abs(residuals)))


def _absolute(X: Features) -> Features:
    return Sparse(abs(X.matrix), -np.abs(X.offset)) if isinstance(X, Sparse) else np.abs(X)


def predicted_fall(problem: Problem, point: Point, step: Theta) -> float:
    """What a step gains to first order. For Newton's step that is twice the gap, or close to it."""
    return -float(np.vdot(point.gradient, step)) - _l1_change(problem, point.theta, step)


def line_search(
    problem: Problem, point: Point, step: Theta, fall: float, noise: float, share: float
) -> tuple[Point | None, float]:
    """A lower point, or None if there is none, and the share of the step that leads to it."""
    for _ in range(40 if fall > noise else 3):
        move = share * step
        trial = evaluate(problem, point.theta + move)
        change = trial.value - point.value
        if abs(change) <= noise:  # the values cannot be told apart, but their gradients can
            change = float(np.vdot(point.gradient + trial.gradient, move)) / 2
            change += _l1_change(problem, point.theta, move)
        if change <= -1e-4 * share * fall:
            return trial, share
        parabola = share * fall / (2 * (change + share * fall)) if math.isfinite(change) else 0
        share *= min(max(parabola, 0.1), 0.5)
    return None, 0.0


def _l1_change(problem: Problem, theta: Theta, step: Theta) -> float:
    if not problem.l1:
        return 0.0
    W, move = theta[:-1], step[:-1]
    after = W + move
    # Where the sign stays, the change is the move itself, which rounding `after` would blur.
    change = np.where(W * after > 0, np.sign(W) * move, np.abs(after) - np.abs(W))
    return problem.l1 * float(change.sum())

"""Newton's model of the objective: the Hessian of some rows and columns, at some earlier point."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import losses
from ..arrays import Indices, Matrix, Theta, Vector
from ..objective import gram, hessian_sum
from ..problem import Link, Problem
from ..rows import Rows, Sparse
from .active_set import lasso_step
from .cholesky import Cholesky
from .points import Point
from .sampling import Sample
from .shifts import best_shifted, centred
from .threads import compiled


@dataclass(frozen=True)
class Hessian:
    sample: Sample
    anchor: Theta
    """Where the curvature was measured."""
    columns: Indices | None
    free: Indices
    """The entries of `theta.ravel()` that a step may move."""
    matrix: Matrix
    """The smooth part's Hessian in those entries."""

    name = "Newton"
    true_to_scale = True

    @classmethod
    def at(cls, sample: Sample, theta: Theta, columns: Indices | None = None) -> "Hessian":
        """Over the intercepts and the weights of `columns`, by default all."""
        problem, (width, k) = sample.problem, theta.shape
        matrix = _summed(problem, theta, columns)
        matrix /= problem.total_weight
        rows = np.arange(width) if columns is None else np.append(columns, width - 1)
        if k > 1:
            return cls(sample, theta, columns, *_over_classes(problem, matrix, rows))
        matrix.flat[: -1 : len(rows) + 1] += problem.l2
        moved = slice(None if problem.intercept else -1)
        return cls(sample, theta, columns, rows[moved], matrix[moved, moved])

    @cached_property
    def factor(self) -> Cholesky:
        return Cholesky.of(self.matrix)

    def solve(self, gradient: Theta) -> Theta:
        return self._spread(self.factor.solve(gradient.ravel()[self.free]))

    def step(self, point: Point) -> Theta:
        """To the minimum of the model."""
        problem, theta = self.sample.problem, point.theta
        if not problem.l1:
            return self.solve(-point.gradient)
        l1 = np.where(self.free < theta[:-1].size, problem.l1, 0.0)
        gradient, weights = point.gradient.ravel()[self.free], theta.ravel()[self.free]
        return best_shifted(
            problem, theta, self._spread(lasso_step(self.matrix, gradient, weights, l1))
        )

    def _spread(self, moves: Vector) -> Theta:
        step = np.zeros(self.anchor.shape)
        step.ravel()[self.free] = moves
        return centred(self.sample.problem, step)


def _over_classes(problem: Problem, matrix: Matrix, rows: Indices) -> tuple[Indices, Matrix]:
    """The free entries of those `rows` of theta, and the loss's `matrix` in them with the L2 term.

    Adding the same to every class changes no probability, so one class is held still: the most
    curved, since the others' small curvatures would be lost in its own.
    """
    k = problem.n_outputs
    free = np.ones((len(rows), k), dtype=bool)
    free[-1] = problem.intercept
    free[-1 if problem.l1 else slice(None), np.argmax(matrix.diagonal()[-k:])] = False
    # Without an L1 term, the step is centred over the classes afterwards.
    ridge = np.eye(k) - (0 if problem.l1 else 1 / k)
    features = np.arange(len(rows) - 1)
    matrix.reshape(len(rows), k, len(rows), k)[features, :, features] += problem.l2 * ridge
    kept = np.flatnonzero(free)
    return rows[kept // k] * k + kept % k, matrix[kept][:, kept]


def _summed(problem: Problem, theta: Theta, columns: Indices | None) -> Matrix:
    rows = problem.rows
    if columns is None and compiled(rows):
        from . import fused

        if fused.has_hessian(rows.X, theta):
            return rows.sum(fused.hessian_sum, theta)
    return rows.sum(_column_hessian, problem.link, theta, columns)


def _column_hessian(rows: Rows, link: Link, theta: Theta, columns: Indices | None) -> Matrix:
    X = rows.X
    if columns is not None:
        X = (
            Sparse(X.matrix[:, columns], X.offset[columns])
            if isinstance(X, Sparse)
            else X[:, columns]
        )
    chosen = Rows(X, rows.y, rows.weights)
    if theta.shape[1] > 1 and not theta[:-1].any():  # as at the start: all rows curve alike
        one_row = Rows(np.empty((1, 0)), rows.y[:1])
        between = hessian_sum(one_row, link, theta[-1:])
        size = (chosen.shape[1] + 1) * len(between)
        return (gram(chosen)[:, None, :, None] * between[:, None]).reshape(size, size)
    return hessian_sum(chosen, link, losses.scores(rows.X, theta))

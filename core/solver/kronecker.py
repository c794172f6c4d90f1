"""The model for many classes: the features' covariance times the classes' mean curvature.

A row's curvature depends on the row only through its scores. So that product is poor along the few
directions that set the scores, which get the true Hessian, and good across them.
"""

from dataclasses import dataclass

import numpy as np

from .. import losses
from ..arrays import Matrix, Theta
from ..objective import gram, hessian_sum
from ..rows import Rows
from .cholesky import Cholesky
from .sampling import Sample, draw


def leading_directions(width: int, k: int) -> int:
    """How many get the true Hessian."""
    return min(width, k, max(400 // k, 1))


def rows_wanted(width: int) -> int:
    """More would mend less than the model's own error."""
    return max(60 * width, 4000)


@dataclass(frozen=True)
class Kronecker:
    sample: Sample
    classes: Matrix
    """(k, k - 1), each summing to zero."""
    leading: Matrix
    leading_hessian: Cholesky
    others: Matrix
    """Along these and `classes` the model is diagonal, penalty included."""
    curvatures: Matrix

    name = "L-BFGS"
    true_to_scale = True

    @classmethod
    def at(cls, sample: Sample, theta: Theta) -> "Kronecker":
        problem, (width, k) = sample.problem, theta.shape
        if (share := rows_wanted(width) / problem.n_rows) < 0.5 and not problem.sparse:
            problem = draw(problem, share).problem
        moments, between = problem.rows.sum(_factors, theta)
        moments /= max(moments[-1, -1], 1e-300)
        contrasts = np.linalg.qr(np.eye(k)[:, 1:] - 1 / k)[0]
        levels, turn = np.linalg.eigh(contrasts.T @ between @ contrasts / problem.total_weight)
        classes, levels = contrasts @ turn, np.maximum(levels, 1e-12 * levels[-1] + 1e-300)

        # Whitening first keeps the directions accurate, whatever the columns' units.
        free = width if problem.intercept else width - 1
        ridge = problem.l2 / levels.mean() * (np.arange(free) < width - 1)
        factor = Cholesky.of(moments[:free, :free] + np.diag(ridge))
        scoring = np.column_stack([theta, np.arange(width) == width - 1])[:free]
        directions = np.zeros((width, free))
        directions[:free] = factor.inverse().T @ np.linalg.svd(factor.lower.T @ scoring)[0]
        leading, others = np.hsplit(directions, [leading_directions(free, k)])

        hessian = problem.rows.sum(_hessian_along, theta, leading) / problem.total_weight
        spread = np.kron(np.eye(leading.shape[1]), classes)
        hessian = spread.T @ hessian @ spread
        hessian += problem.l2 * np.kron(leading[:-1].T @ leading[:-1], np.eye(k - 1))
        penalty, axes = np.linalg.eigh(problem.l2 * others[:-1].T @ others[:-1])
        penalty = penalty.clip(0, levels.mean())[:, None]
        curvatures = (1 - penalty / levels.mean()) * levels + penalty
        return cls(sample, classes, leading, Cholesky.of(hessian), others @ axes, curvatures)

    def solve(self, gradient: Theta) -> Theta:
        slopes = gradient @ self.classes
        along = self.leading.T @ slopes
        moves = self.leading @ self.leading_hessian.solve(along.ravel()).reshape(along.shape)
        moves += self.others @ (self.others.T @ slopes / self.curvatures)
        return np.asarray(moves @ self.classes.T)


def _factors(rows: Rows, theta: Theta) -> tuple[Matrix, Matrix]:
    p = losses.outputs("multinomial", losses.scores(rows.X, theta))
    between = -p.T @ rows.weighted(p)
    np.fill_diagonal(between, 0)
    np.fill_diagonal(between, -between.sum(axis=1))
    return gram(rows, np.maximum(1 - np.einsum("ik,ik->i", p, p), 0)), between


def _hessian_along(rows: Rows, theta: Theta, directions: Matrix) -> Matrix:
    k = theta.shape[1]
    z, along = np.hsplit(losses.scores(rows.X, np.hstack([theta, directions])), [k])
    return hessian_sum(Rows(along, rows.y, rows.weights), "multinomial", z)[:-k, :-k]

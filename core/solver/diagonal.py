"""The model for many columns: the Hessian's diagonal, about each column's own centre."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .. import losses
from ..arrays import Matrix, Theta, Vector
from ..objective import pull_back
from ..problem import Link, Problem
from ..rows import Features, Rows, Sparse
from .points import EPS, Point
from .sampling import Sample
from .shifts import centred


@dataclass(frozen=True)
class Diagonal:
    sample: Sample
    means: Matrix
    """(d, k). Measured from these, the columns do not pull against the intercept."""
    inverse: Theta

    name = "L-BFGS"
    true_to_scale = False

    @classmethod
    def at(cls, sample: Sample, theta: Theta) -> "Diagonal":
        problem = sample.problem
        return cls.of(sample, *problem.rows.sum(_moments, problem.link, theta))

    @classmethod
    def even(cls, sample: Sample, sizes: Vector) -> Callable[[Point], "Diagonal"]:
        """As if all rows had one curvature, which follows the loss. Renewing it takes no pass."""
        problem = sample.problem
        sums, squares = problem.rows.sum(_column_sums), sizes[:-1, None] ** 2 * problem.total_weight
        shares = problem.class_totals / problem.total_weight
        parts = (shares * (1 - shares) / (1 - shares @ shares))[-problem.n_outputs :]
        return lambda point: cls.of(
            sample, sums * (point.loss * parts), squares * (point.loss * parts)
        )

    @classmethod
    def of(cls, sample: Sample, sums: Theta, squares: Matrix) -> "Diagonal":
        """From the sums of [x, 1] and of x², weighted by the curvature."""
        problem = sample.problem
        means = sums[:-1] / np.maximum(sums[-1], 1e-300) * problem.intercept
        spread = np.maximum(squares - means * sums[:-1], EPS * squares)
        diagonal = np.vstack([spread, sums[-1]]) / problem.total_weight
        diagonal[:-1] += problem.l2
        inverse = np.divide(1, diagonal, out=np.zeros_like(diagonal), where=diagonal > 0)
        inverse[-1] *= problem.intercept
        return cls(sample, means, inverse)

    def solve(self, gradient: Theta) -> Theta:
        step = gradient.copy()
        step[:-1] -= self.means * gradient[-1]
        step *= self.inverse
        step[-1] -= np.einsum("jk,jk->k", self.means, step[:-1])
        return centred(self.sample.problem, step)


def column_sizes(problem: Problem) -> Vector:
    """(d + 1,): each column's root mean square, then 1 for the intercept."""
    return np.append(np.sqrt(problem.rows.sum(_square_sums) / problem.total_weight), 1.0)


def _column_sums(rows: Rows) -> Theta:
    return pull_back(rows.X, rows.weighted(np.ones((rows.shape[0], 1))))


def _square_sums(rows: Rows) -> Vector:
    if rows.weights is None and not isinstance(rows.X, Sparse):
        return np.asarray(np.einsum("ij,ij->j", rows.X, rows.X))
    return _squares(rows.X, rows.weighted(np.ones((rows.shape[0], 1))))[:, 0]


def _moments(rows: Rows, link: Link, theta: Theta) -> tuple[Theta, Matrix]:
    z = losses.scores(rows.X, theta)
    if link == "multinomial":
        p = losses.outputs(link, z)
        variances = rows.weighted(p * np.maximum(1 - p, EPS))
    else:
        variances = rows.weighted(losses.sigmoid_slopes(z))
    return pull_back(rows.X, variances), _squares(rows.X, variances)


def _squares(X: Features, factors: Matrix) -> Matrix:
    if not isinstance(X, Sparse):
        return np.asarray((factors.T @ np.square(X)).T)
    matrix, offset = X.matrix, X.offset[:, None]
    squared = type(matrix)((matrix.data**2, matrix.indices, matrix.indptr), shape=matrix.shape)
    squares = np.asarray(squared.T @ factors)
    if offset.any():
        squares += offset * (offset * factors.sum(axis=0) - 2 * (matrix.T @ factors))
    return squares.clip(min=0)

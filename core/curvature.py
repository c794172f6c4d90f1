"""How sharply the objective curves: this sets the step size, the momentum and the forecast."""

from dataclasses import dataclass

import numpy as np

from .arrays import Matrix, Theta, Vector
from .objective import gram, loss_hessian
from .problem import Problem
from .rows import Rows, Sparse
from .solver.diagonal import Diagonal
from .solver.sampling import Sample

# Past these sizes a Hessian costs more than it tells.
LARGEST_EXACT_SIZE = 2500
LARGEST_EXACT_WORK = 2e11
# With nothing better to go on, the condition number is taken to be this.
ASSUMED_CONDITION = 1e6


@dataclass(frozen=True)
class Curvature:
    largest: float
    """L: no curvature anywhere is larger."""
    smallest: float
    """μ: the smallest at the optimum, over the directions that training has to travel."""
    largest_at_optimum: float

    @property
    def condition(self) -> float:
        return max(self.largest / self.smallest, 1.0)


def loss_curvature_bound(problem: Problem) -> float:
    """The most that one row's loss can curve in its scores."""
    return 0.5 if problem.link == "multinomial" else 0.25


def measure(
    problem: Problem, optimum: Theta | None, null_space: Matrix | None, *, from_zero: bool
) -> Curvature:
    largest = loss_curvature_bound(problem) * _top_eigenvalue(problem) + problem.l2
    largest = largest or 1.0  # all features are zero, and there is no intercept
    if optimum is None:
        return Curvature(largest, largest / ASSUMED_CONDITION, 0.0)
    # The penalty spares the intercept, so it does pull along a direction that trades the two.
    if problem.l2 and null_space is not None and np.abs(null_space[-1]).max(initial=0) > 1e-8:
        null_space = np.zeros((len(optimum), 0))
    parts = problem.parts()
    optima = list(zip(parts, np.split(optimum, len(parts), axis=1), strict=True))
    size = optimum.size // len(parts)
    if size > LARGEST_EXACT_SIZE or problem.n_rows * size**2 > LARGEST_EXACT_WORK:
        if not problem.l2:
            return Curvature(largest, largest / ASSUMED_CONDITION, 0.0)
        return Curvature(largest, min(_least_from_penalty(*pair) for pair in optima), 0.0)
    values = np.concatenate([_spectrum(*pair, null_space) for pair in optima])
    smallest = float(values.min(initial=largest))
    # Only the penalty pulls back along directions that change no probability.
    loose = problem.link == "multinomial" or null_space is None or null_space.shape[1] > 0
    if problem.l2 and loose and (problem.l1 or not from_zero):
        smallest = min(smallest, problem.l2)
    return Curvature(largest, max(smallest, largest * 1e-16), float(values.max(initial=0.0)))


def mean_squared_row(problem: Problem) -> float:
    return problem.rows.sum(_squares) / problem.total_weight + problem.intercept


def _least_from_penalty(problem: Problem, optimum: Theta) -> float:
    """A lower bound that takes one pass. λ is not one: the intercept, which the penalty spares,
    can make up for a change in the weights along the columns' means."""
    model = Diagonal.at(Sample.whole(problem), optimum)
    made_up = np.square(model.means).sum(axis=0).max()
    return float(1 / ((1 + made_up) / problem.l2 + model.inverse[-1].max()))


def _spectrum(problem: Problem, optimum: Theta, null_space: Matrix | None) -> Vector:
    """The Hessian's eigenvalues, over the directions that change the model."""
    size, k = optimum.size, problem.n_outputs
    hessian = loss_hessian(problem, optimum)
    hessian[np.diag_indices(size - k)] += problem.l2
    free = optimum != 0 if problem.l1 else np.ones_like(optimum, dtype=bool)
    free[-1] = problem.intercept
    if problem.l1:
        values = np.linalg.eigvalsh(hessian[np.ix_(free.ravel(), free.ravel())])
        return np.asarray(values[values > 1e-12 * values.max(initial=0.0)])
    rows = np.eye(len(optimum))[:, free[:, 0]]
    if null_space is not None and null_space.shape[1]:
        rows = rows @ _complement(rows.T @ null_space)
    basis = np.kron(rows, _complement(np.ones((k, 1))) if k > 1 else np.ones((1, 1)))
    return np.asarray(np.linalg.eigvalsh(basis.T @ hessian @ basis))


def _complement(directions: Matrix) -> Matrix:
    return np.asarray(np.linalg.qr(directions, mode="complete").Q[:, directions.shape[1] :])


def _top_eigenvalue(problem: Problem) -> float:
    """Of the weighted mean of [x, 1]ᵀ[x, 1]."""
    size = problem.n_features + problem.intercept
    if size <= 300:
        matrix = problem.rows.sum(gram)[:size, :size]
        return float(np.linalg.eigvalsh(matrix)[-1]) / problem.total_weight
    from scipy.sparse.linalg import LinearOperator, eigsh

    def product(vector: Vector) -> Vector:
        padded = np.append(vector, 0.0)[: problem.n_features + 1]
        return problem.rows.sum(_gram_product, padded)[:size]

    start, tolerance = np.random.default_rng(0).normal(size=size), 1e-3
    if not product(start).any():
        return 0.0
    operator = LinearOperator((size, size), product, dtype=np.float64)
    (value,) = eigsh(operator, k=1, v0=start, ncv=10, tol=tolerance, return_eigenvectors=False)
    return float(value) * (1 + tolerance) / problem.total_weight


def _gram_product(rows: Rows, vector: Vector) -> Vector:
    scores = rows.weighted(rows.X @ vector[:-1] + vector[-1])
    return np.append(rows.X.T @ scores, scores.sum())


def _squares(rows: Rows) -> float:
    X = rows.X
    if isinstance(X, Sparse):
        norms = X.matrix.power(2).sum(axis=1) - 2 * (X.matrix @ X.offset) + X.offset @ X.offset
    else:
        norms = np.einsum("ij,ij->i", X, X)
    return float(rows.weighted(norms).sum())

"""The same problem in coordinates that suit float64: centred, and without dependent columns."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Matrix, Theta, Vector
from ..objective import gram
from ..problem import Problem
from ..rows import Rows, Sparse
from .cholesky import Cholesky
from .points import EPS, Point, evaluate, gradient_rounding
from .threads import Threaded

# With no penalty, a column is dependent if others make it up to this share of its spread.
DEPENDENT = 1e-11
PROBE_ROWS = 33


@dataclass(frozen=True)
class Frame:
    problem: Problem
    """Its features are (x - centre) @ basis."""
    centre: Vector
    basis: Matrix | None = None
    inverse: Matrix | None = None
    """From weights on x to weights on the basis that give the same scores."""
    source: Problem | None = None
    """The problem on x, where there is a basis."""

    def inward(self, theta: Theta) -> Theta:
        W = theta[:-1] if self.inverse is None else self.inverse @ theta[:-1]
        return np.vstack([W, theta[-1] + self.centre @ theta[:-1]])

    def outward(self, theta: Theta) -> Theta:
        W = theta[:-1] if self.basis is None else self.basis @ theta[:-1]
        intercepts = theta[-1] - self.centre.astype(np.longdouble) @ W
        return np.vstack([W, intercepts.astype(np.float64)])

    def rounding(self, point: Point) -> float:
        """How far rounding on the way in and out may move the objective at `point`."""
        theta, centre = self.outward(point.theta), self.centre.astype(np.longdouble)
        shifts = np.abs(theta[-1] + centre @ theta[:-1] - point.theta[-1])
        shifts += 4 * np.finfo(np.longdouble).eps * (np.abs(centre) @ np.abs(theta[:-1]))
        # A row's curvature is at most its loss, and grows no faster than the exponential.
        reach = float(shifts.max()) * min(len(shifts), 2)
        curvature = min(point.loss * np.exp(reach), 0.25)
        moved = float(np.abs(point.gradient[-1]) @ shifts + curvature * reach**2 / 2)
        if self.basis is None or self.source is None:
            return moved
        if self.source.l2:  # what the directions that were left out could still gain
            slope = evaluate(self.source, theta).gradient
            left_out = slope[:-1] - np.outer(self.centre, slope[-1])
            left_out -= self.basis @ (self.basis.T @ left_out)
            moved += float(np.vdot(left_out, left_out)) / (2 * self.source.l2)
        doubt = np.abs(self.basis) @ np.abs(point.theta[:-1])
        doubt = np.vstack([doubt, np.abs(self.centre) @ doubt])
        return moved + float(np.vdot(gradient_rounding(self.source, theta), doubt))


def centring(problem: Problem) -> Frame | None:
    """Move the columns, such as timestamps, that lie far from zero for their spread, if any do."""
    if not problem.intercept or not problem.n_features:
        return None
    if problem.in_memory:
        probe = _probe(problem.local_rows)
    else:
        probe = np.concatenate(problem.rows.gather(_probe))
    probe = np.sort(probe, axis=0)
    median = probe[len(probe) // 2]
    far = np.abs(median) > 64 * (probe[-1] - probe[0])
    if not far.any():
        return None
    centre, rows = np.where(far, median, 0), problem.rows
    if isinstance(rows, Threaded) and not problem.sparse:
        return Frame(replace(problem, rows=replace(rows, centre=centre)), centre)
    return Frame(replace(problem, rows=rows.map(_shifted, centre)), centre)


def _probe(rows: Rows) -> Matrix:
    X = rows.X[:: max(rows.shape[0] // PROBE_ROWS, 1)]
    if not isinstance(X, Sparse):
        return X
    # A column with any zero is not far from zero: two rows stand for the extremes of the others.
    low, high = (end(axis=0).toarray().ravel() for end in (X.matrix.min, X.matrix.max))
    return np.stack([low, high])


def _shifted(rows: Rows, centre: Vector) -> Rows:
    if not isinstance(rows.X, Sparse):
        return replace(rows, X=rows.X - centre)
    # Only columns that are nearly full are shifted, so the matrix stays sparse.
    matrix = rows.X.matrix
    repeated = type(matrix)(np.ones((rows.shape[0], 1))) @ type(matrix)(centre[None])
    return replace(rows, X=Sparse((matrix - repeated).tocsr(), rows.X.offset))


def independent(problem: Problem, l2: float) -> bool:
    """Whether the columns, with the penalty, are far enough from dependent for Newton's method."""
    matrix = problem.rows.sum(gram) / problem.total_weight
    matrix[np.diag_indices(problem.n_features)] += l2
    if not problem.intercept:
        matrix = matrix[:-1, :-1]
    factor = Cholesky.of(matrix)
    return not factor.damped and (matrix.diagonal() * factor.inverse_diagonal() < 1e8).all().item()


def row_space(problem: Problem, offsets: Vector) -> Frame:
    """Keep the directions that the rows span. An L2 optimum has no others; with no penalty, leaving
    them out picks the optimum of least norm in standardised units. `offsets` were taken from the
    columns earlier: the rounding that they brought is still there."""
    from scipy.linalg import qr, solve_triangular

    R = _triangle(np.concatenate(problem.rows.gather(_block_triangle, problem.intercept)))
    R /= np.sqrt(problem.total_weight)
    centre = np.zeros(problem.n_features)
    if problem.intercept:
        centre, R = R[0, 1:] / R[0, 0], R[1:, 1:]
    spread = np.linalg.norm(R, axis=0)
    noise = 8 * EPS * (np.abs(centre) + 4 * spread) + 1e-300
    if not problem.penalised:  # a penalty gives a definite weight even to a column of rounding
        noise += DEPENDENT * spread + 8 * EPS * np.abs(offsets)
    pivoted, order = qr(R / noise, mode="r", pivoting=True)
    rank = int((np.abs(pivoted.diagonal()) > 1).sum())
    # Each dependent column in terms of the others. Traces of rounding are cleared, since in the
    # columns' own units they may outweigh real terms.
    recipes = solve_triangular(pivoted[:rank, :rank], pivoted[:rank, rank:])
    recipes[np.abs(recipes * pivoted.diagonal()[:rank, None]) < 1] = 0
    unit = np.ones_like(spread) if problem.penalised else np.maximum(spread, noise)
    span = np.zeros((problem.n_features, rank))
    span[order] = np.vstack([np.eye(rank), recipes.T])
    basis = _orthonormal(span * (noise / unit)[:, None])
    # A rotation that pulls nearly dependent columns apart. It leaves the L2 penalty as it is.
    if rank:
        mixed, order = qr(R / unit @ basis, mode="r", pivoting=True)
        basis = basis[:, order] @ np.linalg.qr(mixed[:rank].T)[0]
    basis, inverse = basis / unit[:, None], basis.T * unit
    rows = problem.rows.map(_rotated, centre, basis)
    return Frame(replace(problem, rows=rows), centre, basis, inverse, problem)


def _orthonormal(span: Matrix) -> Matrix:
    """Through the Gram matrix where that is safe, because it keeps unrelated columns unmixed."""
    span = span / np.linalg.norm(span, axis=0)
    for _ in range(2):
        factor = Cholesky.of(span.T @ span)
        if factor.damped:
            return np.linalg.qr(span)[0]
        span = np.linalg.solve(factor.lower, span.T).T
    return span


def dense(rows: Rows) -> Rows:
    X = rows.X
    return replace(rows, X=X.matrix.toarray() - X.offset) if isinstance(X, Sparse) else rows


def _triangle(matrix: Matrix) -> Matrix:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _block_triangle(rows: Rows, intercept: bool) -> Matrix:
    """A few rows with the same Gram matrix as these, without squaring their condition number."""
    (n, d), triangle = rows.shape, np.zeros((0, rows.shape[1] + intercept))
    size = max(4 * d, 4096)
    for start in range(0, n, size):
        block = dense(rows[start : start + size])
        ones = np.ones((block.shape[0], 1))
        design = np.hstack([ones[:, :intercept], np.asarray(block.X)]) * np.sqrt(
            block.weighted(ones)
        )
        triangle = _triangle(np.vstack([triangle, design]))
    return triangle


def _rotated(rows: Rows, centre: Vector, basis: Matrix) -> Rows:
    X = rows.X
    moved = Sparse(X.matrix, X.offset + centre) if isinstance(X, Sparse) else X - centre
    return replace(rows, X=moved @ basis)

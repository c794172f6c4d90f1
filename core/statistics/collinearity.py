"""Exact dependence among the columns: the changes to the weights that change no training score."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Indices, Matrix, Vector
from ..losses import scores
from ..objective import gram
from ..problem import Problem
from ..rows import Features, Rows, RowSource, Sparse
from .sampling import pieces, unweighted
from .whitening import ONE_PASS, Whitening, whiten

MAX_FEATURES = 2000
"""Beyond this the cubic cost of factorising a Gram matrix outgrows that of training."""

MAX_FEATURES_BEYOND_THE_ROWS = 500
"""The limit with no more rows than features, where training is cheap and dependence is certain."""

TOLERANCE = 1e-11
"""A combination of columns is zero when it is this much smaller than they are, as in R's glm."""

ROUNDING = 4 * float(np.finfo(np.float64).eps)
_SAMPLE_ROWS_PER_COLUMN = 200


@dataclass(frozen=True)
class Dependence:
    """What the rows span. Both matrices hold weights for (x - shift, 1), one set a column."""

    shift: Vector
    identified: Matrix
    """(d + 1, rank): weights whose scores are roughly orthonormal."""
    relations: Matrix
    """(d + 1, m): weights whose scores are zero, each on as few columns as it needs."""
    redundant: Indices
    """(m,): for each relation a column that is in no other. Without them none would hold."""
    unit: Vector
    """(d + 1,): the size of each column of (x - shift, 1)."""
    ill_conditioned: bool
    """Whether a Gram matrix of the columns as they are would lose too many digits."""

    @property
    def rank(self) -> int:
        return int(self.identified.shape[1])

    @property
    def inflation(self) -> Vector:
        """(d,): each column's size over that of the part which the others do not determine."""
        return np.asarray(np.linalg.norm(self.identified * self.unit[:, None], axis=1)[:-1])

    def relations_about(self, origin: Vector) -> Matrix:
        """The relations as weights for (x - origin, 1)."""
        W, centred = self.relations[:-1], self.relations[-1]
        constant = centred + (origin - self.shift) @ W
        noise = 8 * ROUNDING * (np.abs(origin) + np.abs(self.shift)) + TOLERANCE * self.unit[:-1]
        return np.vstack([W, np.where(np.abs(constant) > noise @ np.abs(W), constant, 0)])

    def null_space(self) -> Matrix:
        basis = self.relations_about(np.zeros_like(self.shift))
        # Householder's own Q would smear the rounding of large weights over the small ones.
        for _ in range(2 if basis.size else 0):
            basis = basis / np.linalg.norm(basis, axis=0)
            basis = basis @ np.linalg.inv(np.linalg.qr(basis, mode="r"))
        return basis


def null_space(problem: Problem) -> Matrix | None:
    """An orthonormal basis (d + 1, m) of the weights whose training scores are all zero.

    It is in the problem's units, with the intercept last. None past the two limits above.
    """
    found = dependence(problem)
    return None if found is None else found.null_space()


def dependence(problem: Problem) -> Dependence | None:
    limit = min(MAX_FEATURES, max(problem.n_rows - 1, MAX_FEATURES_BEYOND_THE_ROWS))
    if problem.n_features > limit:
        return None
    # Columns that are independent on some of the rows are independent on all.
    stride = problem.n_rows // (_SAMPLE_ROWS_PER_COLUMN * (problem.n_features + 1))
    if stride >= 4:
        quick = _dependence(problem.rows, problem.intercept, stride)
        if quick is not None and not quick.relations.size and not quick.ill_conditioned:
            return quick
    return _dependence(problem.rows, problem.intercept, 1)


def shifted(X: Features, shift: Vector) -> Features:
    if not isinstance(X, Sparse):
        return X - shift
    matrix, offset = X.matrix, X.offset + shift
    offset[np.abs(offset) <= ROUNDING * np.abs(shift)] = 0  # or an empty column would not be zero
    if (folded := offset * _without_zeros(X)).any():  # subtract before squaring, where that is free
        matrix = matrix.copy()
        matrix.data -= folded[matrix.indices]
    return Sparse(matrix, offset - folded)


def _without_zeros(X: Sparse) -> np.ndarray:
    return np.asarray(np.bincount(X.matrix.indices, minlength=X.shape[1]) == X.shape[0])


def _dependence(rows: RowSource, intercept: bool, stride: int) -> Dependence | None:
    d = rows.shape[1]
    with np.errstate(over="ignore", invalid="ignore"):
        count, sums = rows.sum(_centre_sum, stride)
        shift = sums / max(count, 1) if intercept else np.zeros(d)
        products = rows.sum(_gram_sum, stride, shift) / max(count, 1)
    if not count or not np.isfinite(products).all():
        return None
    # A column far from zero, such as a timestamp, is known only to the rounding of its size.
    unit = np.maximum(np.sqrt(np.diag(products)), np.abs([*shift, 0]) * (ROUNDING / TOLERANCE))
    unit[~(unit > 0)] = 1
    if unit.min() < 1e-150:  # the squares have underflowed
        return None
    free = d + intercept

    def as_weights(directions: Matrix) -> Matrix:
        return np.pad(directions, ((0, d + 1 - free), (0, 0))) / unit[:, None]

    def measure(directions: Matrix) -> tuple[Matrix, Matrix]:
        own, cross = rows.sum(_score_products, stride, shift, as_weights(directions))
        return own / count, (cross / unit[:, None])[:free] / count

    found = whiten((products / np.outer(unit, unit))[:free, :free], measure, TOLERANCE)
    redundant, relations = _sparse_basis(found, unit[:free], d)
    ill_conditioned = found.smallest < ONE_PASS
    return Dependence(
        shift, as_weights(found.range), as_weights(relations), redundant, unit, ill_conditioned
    )


def _sparse_basis(found: Whitening, unit: Vector, d: int) -> tuple[Indices, Matrix]:
    """The null space in reduced echelon form, with the entries that are only rounding removed."""
    null = found.null
    size, m = null.shape
    projector, factor = null @ null.T, np.zeros((m, size))
    left, pivots = np.diag(projector).copy(), np.zeros(m, dtype=np.intp)
    # Small columns have large weights: as pivots they keep the basis far from parallel. Among
    # columns of like size the last goes, as in R.
    preference = np.arange(size) / size - np.round(np.log10(unit) / 3)
    preference[d:] = -1000  # the intercept is not a column that a user could drop
    for step in range(m):
        pivots[step] = pivot = np.argmax(np.where(left >= 1e-4 * left.max(), preference, -np.inf))
        factor[step] = projector[pivot] - factor[:step, pivot] @ factor[:step]
        factor[step] /= np.sqrt(factor[step, pivot])
        left -= factor[step] ** 2
    pivots.sort()
    relations = np.asarray(np.linalg.solve(null[pivots].T, null.T).T, dtype=np.float64)
    noise = np.clip(TOLERANCE * np.linalg.norm(found.range, axis=1), TOLERANCE, 1e-6)
    relations[np.abs(relations) < np.outer(noise, np.linalg.norm(relations, axis=0))] = 0
    relations[pivots] = np.eye(m)
    return pivots, relations


def _thinned(rows: Rows, stride: int) -> Rows:
    return unweighted(rows[::stride] if stride > 1 else rows)


def _centre_sum(rows: Rows, stride: int) -> tuple[int, Vector]:
    """Sparse columns are shifted back to their zeros if they have any; the rest, to their means."""
    X = _thinned(rows, stride).X
    n, sums = X.shape[0], X.T @ np.ones(X.shape[0])
    return n, np.where(_without_zeros(X), sums, -n * X.offset) if isinstance(X, Sparse) else sums


def _gram_sum(rows: Rows, stride: int, shift: Vector) -> Matrix:
    rows = _thinned(rows, stride)
    return gram(Rows(shifted(rows.X, shift), rows.y))


def _score_products(
    rows: Rows, stride: int, shift: Vector, weights: Matrix
) -> tuple[Matrix, Matrix]:
    own, cross = np.zeros((weights.shape[1],) * 2), np.zeros_like(weights)
    for piece in pieces(_thinned(rows, stride), weights.shape[1]):
        X = shifted(piece.X, shift)
        z = scores(X, weights)
        own += z.T @ z
        cross += np.vstack([X.T @ z, z.sum(axis=0)])
    return own, cross

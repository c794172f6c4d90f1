"""The weights' standard errors, from the inverse of the information matrix."""

import numpy as np

from .. import losses
from ..arrays import Matrix, Theta
from ..objective import gram
from ..posing import Posed
from ..problem import Link
from ..rows import Rows
from .collinearity import Dependence, shifted
from .sampling import pieces


def standard_errors(posed: Posed, theta: Theta, spanned: Dependence) -> tuple[Matrix, Matrix]:
    """In the file's units: of `theta` itself, and of the columns that the tables show.

    The two differ for a multinomial model, where `theta` sums to zero over the classes and the
    tables hold each class less the first. NaN marks a weight that the rows do not determine.
    """
    problem, scaling = posed.problem, posed.scaling
    origin = -scaling.offset / scaling.scale  # where the file's zeros lie, in the problem's units
    W, centred = spanned.identified[:-1], spanned.identified[-1]
    to_file = np.vstack([W / scaling.scale[:, None], centred + (origin - spanned.shift) @ W])
    to_file[spanned.relations_about(origin).any(axis=1)] = np.nan
    parts = problem.parts()
    factors = [
        _inverse_factor(part.rows.sum(_information, part.link, weights, spanned))
        for part, weights in zip(parts, np.hsplit(theta, len(parts)), strict=True)
    ]
    if problem.link != "multinomial":
        errors = np.column_stack([_lengths(to_file @ factor) for factor in factors])
        return errors, errors
    against_first = np.vsplit(factors[0], problem.n_classes - 1)
    mean = sum(against_first) / problem.n_classes
    summing_to_zero = [-mean, *(factor - mean for factor in against_first)]
    return (
        np.column_stack([_lengths(to_file @ factor) for factor in summing_to_zero]),
        np.column_stack([_lengths(to_file @ factor) for factor in against_first]),
    )


def _lengths(matrix: Matrix) -> Matrix:
    return np.asarray(np.hypot.reduce(matrix, axis=1, initial=0))


def _inverse_factor(information: Matrix) -> Matrix:
    """F, such that F Fᵀ is the covariance; NaN if rounding has left none."""
    try:
        return np.asarray(np.linalg.inv(np.linalg.cholesky(information)).T, dtype=np.float64)
    except np.linalg.LinAlgError:
        return np.full_like(information, np.nan)


def _information(rows: Rows, link: Link, theta: Theta, spanned: Dependence) -> Matrix:
    """Over the identified directions of every class but the first."""
    basis, rank, k = spanned.identified, spanned.rank, max(theta.shape[1] - 1, 1)
    total = np.zeros((k, rank, k, rank))
    for piece in pieces(rows, rank) if spanned.ill_conditioned else [rows]:
        p = losses.class_probabilities(link, losses.scores(piece.X, theta))
        X, after = shifted(piece.X, spanned.shift), basis
        if spanned.ill_conditioned:  # change the basis before squaring, which doubles digits lost
            X, after = losses.scores(X, basis), np.eye(rank + 1, rank)
        design = Rows(X, piece.y, piece.weights)
        for i in range(k):
            for j in range(i + 1):
                other = np.delete(p, i + 1, axis=1).sum(axis=1) if i == j else -p[:, j + 1]
                total[i, :, j] += after.T @ gram(design, p[:, i + 1] * other) @ after
    return total.reshape(k * rank, k * rank)  # Cholesky reads the lower triangle alone

"""The weights' standard errors, from the inverse of the information matrix."""

from dataclasses import replace
from functools import reduce

import numpy as np

from .. import losses
from ..arrays import Matrix, Theta
from ..objective import hessian_sum
from ..posing import Posed
from ..problem import Link, Problem
from ..rows import Rows, add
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
        _inverse_factor(_information(part, weights, spanned))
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


def _information(problem: Problem, theta: Theta, spanned: Dependence) -> Matrix:
    """Over the identified directions of every class but the first, class by class."""
    rank, k = spanned.rank, theta.shape[1]
    basis = np.eye(rank + 1, rank) if spanned.ill_conditioned else spanned.identified
    hessian = problem.rows.sum(_hessian_sum, problem.link, theta, spanned)
    blocks = hessian.reshape(len(basis), k, len(basis), k).transpose(1, 3, 0, 2)
    blocks = blocks[1:, 1:] if k > 1 else blocks
    return np.block([[basis.T @ block @ basis for block in row] for row in blocks])


def _hessian_sum(rows: Rows, link: Link, theta: Theta, spanned: Dependence) -> Matrix:
    def of(piece: Rows) -> Matrix:
        X = shifted(piece.X, spanned.shift)
        if spanned.ill_conditioned:  # change the basis before squaring, which doubles digits lost
            X = losses.scores(X, spanned.identified)
        return hessian_sum(replace(piece, X=X), link, losses.scores(piece.X, theta))

    return reduce(add, map(of, pieces(rows, spanned.rank) if spanned.ill_conditioned else [rows]))

"""The objective's value, gradient and Hessian, in float64."""

import numpy as np

from . import losses
from .arrays import Matrix, Theta, Vector
from .problem import Link, Problem
from .rows import Rows, Sparse


def penalty(problem: Problem, theta: Theta) -> float:
    W = theta[:-1]
    if not problem.penalised:
        return 0.0
    return float(problem.l2 / 2 * np.vdot(W, W) + problem.l1 * np.abs(W).sum())


def objective(problem: Problem, theta: Theta) -> float:
    loss = problem.rows.sum(_loss_sum, problem.link, theta)
    return loss / problem.total_weight + penalty(problem, theta)


def gradient(problem: Problem, theta: Theta) -> Theta:
    """The gradient of the smooth part: the loss and the L2 term."""
    total = problem.rows.sum(_gradient_sum, problem.link, theta) / problem.total_weight
    total[:-1] += problem.l2 * theta[:-1]
    if not problem.intercept:
        total[-1] = 0
    return total


def stationarity(problem: Problem, theta: Theta) -> Theta:
    """The shortest subgradient of the whole objective. It is zero at the optimum alone."""
    slope = gradient(problem, theta)
    if problem.l1:
        W, smooth = theta[:-1], slope[:-1]
        at_zero = smooth - np.clip(smooth, -problem.l1, problem.l1)
        slope[:-1] = np.where(W == 0, at_zero, smooth + problem.l1 * np.sign(W))
    return slope


def loss_hessian(problem: Problem, theta: Theta) -> Matrix:
    """The mean loss's Hessian, without the penalty, in the order of `theta.ravel()`."""
    return problem.rows.sum(_hessian_sum, problem.link, theta) / problem.total_weight


def gram(rows: Rows, factors: Vector | None = None) -> Matrix:
    """(d + 1, d + 1): the sum over rows of weight × factor × [x, 1]ᵀ[x, 1]."""
    n, d = rows.shape
    weights = rows.weighted(np.ones(n) if factors is None else factors)
    result = np.empty((d + 1, d + 1))
    X = rows.X
    result[-1, :-1] = result[:-1, -1] = sums = X.T @ weights
    result[-1, -1] = total = weights.sum()
    if isinstance(X, Sparse):
        cross = np.outer(sums + total / 2 * X.offset, X.offset)
        uncentred = X.matrix.T @ X.matrix.multiply(weights[:, None])
        result[:-1, :-1] = uncentred.toarray() - cross - cross.T
    else:
        result[:-1, :-1] = X.T @ (X * weights[:, None])
    return result


def _loss_sum(rows: Rows, link: Link, theta: Theta) -> float:
    z = losses.scores(rows.X, theta)
    return float(rows.weighted(losses.row_losses(link, z, rows.y)).sum())


def _gradient_sum(rows: Rows, link: Link, theta: Theta) -> Theta:
    residuals = rows.weighted(losses.residuals(link, losses.scores(rows.X, theta), rows.y))
    return np.vstack([rows.X.T @ residuals, residuals.sum(axis=0)])


def _hessian_sum(rows: Rows, link: Link, theta: Theta) -> Matrix:
    p = losses.outputs(link, losses.scores(rows.X, theta))
    width, k = theta.shape
    hessian = np.zeros((width, k, width, k))
    for i in range(k):
        hessian[:, i, :, i] = gram(rows, p[:, i] * (1 - p[:, i]))
        for j in range(i if link == "multinomial" else 0):
            hessian[:, i, :, j] = hessian[:, j, :, i] = gram(rows, -p[:, i] * p[:, j])
    return hessian.reshape(theta.size, theta.size)

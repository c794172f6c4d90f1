"""The objective's value, gradient and Hessian, in float64."""

from itertools import combinations

import numpy as np

from . import losses
from .arrays import Matrix, Theta, Vector
from .problem import Link, Problem
from .rows import BLOCK_CELLS, Features, Rows, Sparse


def penalty(problem: Problem, theta: Theta) -> float:
    W = theta[:-1]
    if not problem.penalised:
        return 0.0
    ridge = problem.l2 / 2 * float(np.vdot(W, W))
    return ridge + problem.l1 * float(np.abs(W).sum()) if problem.l1 else ridge


def objective(problem: Problem, theta: Theta) -> float:
    loss = problem.rows.sum(_loss_sum, problem.link, theta)
    return loss / problem.total_weight + penalty(problem, theta)


def gradient(problem: Problem, theta: Theta) -> Theta:
    """The gradient of the smooth part: the loss and the L2 term."""
    total = problem.rows.sum(loss_and_gradient_sums, problem.link, theta)[1] / problem.total_weight
    total[:-1] += problem.l2 * theta[:-1]
    if not problem.intercept:
        total[-1] = 0
    return total


def stationarity(problem: Problem, theta: Theta) -> Theta:
    """The shortest subgradient of the whole objective. It is zero at the optimum alone."""
    return shortest_subgradient(problem, theta, gradient(problem, theta))


def shortest_subgradient(problem: Problem, theta: Theta, smooth_gradient: Theta) -> Theta:
    if not problem.l1:
        return smooth_gradient
    W, smooth = theta[:-1], smooth_gradient[:-1]
    pull = np.where(W == 0, -np.clip(smooth, -problem.l1, problem.l1), problem.l1 * np.sign(W))
    return np.vstack([smooth + pull, smooth_gradient[-1]])


def loss_hessian(problem: Problem, theta: Theta) -> Matrix:
    """The mean loss's Hessian, without the penalty, in the order of `theta.ravel()`."""
    return problem.rows.sum(_hessian_at, problem.link, theta) / problem.total_weight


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
    elif weights.min(initial=0) < 0:
        result[:-1, :-1] = X.T @ (X * weights[:, None])
    else:  # BLAS does half the work for a matrix times itself
        scaled = X * np.sqrt(weights)[:, None]
        result[:-1, :-1] = scaled.T @ scaled
    return result


def _loss_sum(rows: Rows, link: Link, theta: Theta) -> float:
    z = losses.scores(rows.X, theta)
    return float(rows.weighted(losses.row_losses(link, z, rows.y)).sum())


def loss_and_gradient_sums(rows: Rows, link: Link, theta: Theta) -> tuple[float, Theta]:
    loss, residuals = losses.losses_and_residuals(link, losses.scores(rows.X, theta), rows.y)
    return float(rows.weighted(loss).sum()), pull_back(rows.X, rows.weighted(residuals))


def pull_back(X: Features, slopes: Matrix) -> Theta:
    """[X, 1]ᵀ slopes: from derivatives in the scores to derivatives in the weights."""
    result = np.empty((X.shape[1] + 1, slopes.shape[1]))
    result[:-1] = (slopes.T @ X).T if isinstance(X, np.ndarray) else X.T @ slopes
    result[-1] = slopes.sum(axis=0)
    return result


def hessian_sum(rows: Rows, link: Link, z: Matrix) -> Matrix:
    """The summed loss's Hessian where the rows' scores are `z`."""
    width, k = rows.shape[1] + 1, z.shape[1]
    if k == 1:
        return gram(rows, losses.sigmoid_slopes(z[:, 0]))
    classes = np.arange(k)
    if link == "ovr":
        hessian = np.zeros((width, k, width, k))
        hessian[:, classes, :, classes] = [gram(rows, own) for own in losses.sigmoid_slopes(z).T]
    else:
        hessian = -_between_classes(rows, losses.outputs(link, z))
        # p (1 - p) is the sum of p's products with the others, and so no digits cancel near p = 1.
        hessian[:, classes, :, classes] = 0
        hessian[:, classes, :, classes] = -hessian.sum(axis=3).transpose(1, 0, 2)
    return hessian.reshape(width * k, width * k)


def _hessian_at(rows: Rows, link: Link, theta: Theta) -> Matrix:
    return hessian_sum(rows, link, losses.scores(rows.X, theta))


def _between_classes(rows: Rows, p: Matrix) -> Matrix:
    """(d + 1, k, d + 1, k): `gram` with the factors p_i p_j, for each pair of unequal classes."""
    (n, d), k = rows.shape, p.shape[1]
    result = np.zeros((d + 1, k, d + 1, k))
    if isinstance(rows.X, Sparse):
        for i, j in combinations(range(k), 2):
            result[:, i, :, j] = result[:, j, :, i] = gram(rows, p[:, i] * p[:, j])
        return result
    if rows.weights is not None:
        p = p * np.sqrt(rows.weights)[:, None]
    size = max(BLOCK_CELLS // 4 // ((d + 1) * k), 512)
    for start in range(0, n, size):
        X, shares = rows.X[start : start + size], p[start : start + size].T
        products = np.empty((d + 1, k, len(X)))
        np.multiply(np.ascontiguousarray(X.T)[:, None], shares, out=products[:-1])
        products[-1] = shares
        flat = products.reshape(-1, len(X))
        result += (flat @ flat.T).reshape(result.shape)
    return result

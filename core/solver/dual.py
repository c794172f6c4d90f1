"""A start for dense data with far more columns than rows, from conjugate gradients on the dual.

There the classes are separable, and the curvature in the weights falls a thousandfold on the way
to the optimum. In each row's probabilities q, with residuals R = s (y - q), one minimises

    |Xᵀ R|² / (2 l2)  +  sum of s q log q

which is nearly quadratic. Each row of q sums to 1 and, with an intercept, each column of R to 0.
"""

from functools import reduce
from typing import Any

import numpy as np

from ..arrays import Matrix, Theta
from ..problem import Problem
from ..rows import BLOCK_CELLS, add
from .cholesky import Cholesky
from .threads import Threaded

FEWEST_STEPS, MAX_STEPS = 10, 500


def suits(problem: Problem) -> bool:
    n, d = problem.rows.shape
    dense = problem.in_memory and not problem.sparse
    return dense and d >= 3 * n and problem.l2 > 0 and not problem.l1


def dual_start(problem: Problem, gap: float) -> Theta:
    """Weights within a relative `gap` of the optimum, or as near as a few steps come."""
    rows, k = problem.local_rows, problem.n_classes
    # Two classes are solved as a softmax, whose weights are -w/2 and w/2.
    ridge = problem.l2 * problem.total_weight * (2 if k == 2 else 1)
    gram, s = _RowGram(problem), rows.weighted(np.ones((problem.n_rows, 1)))
    own, wanted = gram.rough_diagonal(centred=problem.intercept) / ridge, np.eye(k)[rows.y]
    shares = problem.class_totals / problem.total_weight if problem.intercept else 1 / k
    # Kept apart from q, since 1 - q has few digits where the fit is good.
    errors = (wanted - shares) * min(0.5, 5 / float(np.mean(s * own)))
    z, b = gram.times(s * errors) / ridge, np.zeros(k)
    direction, last_slope, last_size = np.zeros_like(z), z, np.inf
    for _ in range(MAX_STEPS):
        q = wanted - errors
        slope, inverse = np.log(q) - z, q / (1 + q * s * own)
        if problem.intercept:
            b = _intercepts(slope, inverse, s)
        slope = _level(slope - b, inverse)
        size = float(np.vdot(s * slope, inverse * slope))
        # The weights' gradient is this many times the dual's, in the norms that bound the gap.
        if not size * np.max(q * s * own * (1 - q) + 1) ** 2 > gap * np.vdot(s * errors, z):
            break
        kept = max(float(np.vdot(s * (slope - last_slope), inverse * slope)) / last_size, 0)
        direction, last_slope, last_size = kept * direction + inverse * slope, slope, size
        turn = gram.times(s * direction) / ridge
        share = _best_share(q, direction, s, slope, turn)
        errors, z = errors + share * direction, z + share * turn
    if k == 2:
        return np.vstack([gram.pulled_back(s * errors[:, 1:]) * 2 / ridge, b[1]])
    return np.vstack([gram.pulled_back(s * errors) / ridge, b])


def _level(values: Matrix, shares: Matrix) -> Matrix:
    """Less each row's mean under `shares`."""
    return np.asarray(values - np.average(values, axis=1, weights=shares, keepdims=True))


def _intercepts(slope: Matrix, inverse: Matrix, s: Matrix) -> Matrix:
    """Those with which a step keeps the sum of each class's residuals."""
    weighted = s * inverse
    matrix = np.diag(weighted.sum(axis=0)) - weighted.T @ (inverse / inverse.sum(axis=1)[:, None])
    right = (weighted * _level(slope, inverse)).sum(axis=0)
    return np.append(0, Cholesky.of(matrix[1:, 1:]).solve(right[1:]))


def _best_share(q: Matrix, direction: Matrix, s: Matrix, slope: Matrix, turn: Matrix) -> float:
    """Newton's method along the line on which q falls by `direction`, short of a zero in q."""
    pull, rates = s * direction, direction / q
    fall, curvature = np.vdot(pull, slope), np.vdot(pull, turn)
    share, furthest = 0.0, 0.99 / rates.max()
    for _ in range(4):
        derivative = share * curvature - fall - np.vdot(pull, np.log1p(-share * rates))
        share -= derivative / (curvature + np.vdot(pull, rates / (1 - share * rates)))
        share = min(share, furthest)
    return share


class _RowGram:
    """X Xᵀ. It is formed once its products would have cost as much as that does."""

    def __init__(self, problem: Problem) -> None:
        rows, (n, d) = problem.local_rows, problem.rows.shape
        self.X, width = np.asarray(rows.X), max(BLOCK_CELLS // n, 128)
        self.blocks = [self.X[:, first : first + width] for first in range(0, d, width)]
        self.map: Any = rows.team.map if isinstance(rows, Threaded) else map
        self.price = n / 25 / problem.n_outputs**0.7
        self.matrix: Matrix | None = None
        self.spent = FEWEST_STEPS

    def rough_diagonal(self, *, centred: bool) -> Matrix:
        """(n, 1), from some of the columns."""
        some = np.array(self.X[:, :: max(self.X.shape[1] // 256, 1)])
        some -= some.mean(axis=0) * centred
        return np.asarray(np.square(some).mean(axis=1, keepdims=True) * self.X.shape[1])

    def times(self, R: Matrix) -> Matrix:
        """Each row of R sums to zero, so one class follows from the others."""
        self.spent += 1
        if self.matrix is None and self.spent > self.price:
            parts = np.array_split(self.X, 4, axis=1)
            self.matrix = reduce(add, self.map(lambda part: part @ part.T, parts))
        others = np.ascontiguousarray(R[:, 1:].T)
        if self.matrix is None:
            products = reduce(add, self.map(lambda block: others @ block @ block.T, self.blocks))
        else:
            products = others @ self.matrix
        return np.vstack([-products.sum(axis=0), products]).T

    def pulled_back(self, R: Matrix) -> Matrix:
        """Xᵀ R."""
        return np.hstack(list(self.map(lambda block: R.T @ block, self.blocks))).T

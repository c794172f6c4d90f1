"""Which model of the curvature to use, and when a better one is worth its price."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ..arrays import Indices, Vector
from ..problem import Problem
from ..rows import Sparse
from .diagonal import Diagonal
from .hessian import Hessian
from .kronecker import Kronecker, leading_directions, rows_wanted
from .points import Point
from .sampling import Sample

Model: TypeAlias = Hessian | Kronecker | Diagonal

MAX_HESSIAN = 5000
"""Weights in the largest Hessian that is ever formed: 200 MB."""
UNEVEN_PRICE = 40
"""The true diagonal takes a few passes, but seldom beats the even one, so it is tried late."""


@dataclass(frozen=True)
class Rung:
    build: Callable[[Point], Model]
    price: float
    """In passes over the rows."""


class Ladder:
    """Models from cheap to exact. One is rebuilt, or the next is taken, only once as many passes
    have gone by as that costs, so about half the time at most is lost to a wrong choice."""

    def __init__(self, rungs: list[Rung], point: Point) -> None:
        self.rungs, self.passes, self.age, self.drift = rungs, 0, 0, 0.0
        self._build(point)

    @property
    def exact(self) -> bool:
        return isinstance(self.model, Hessian) and len(self.rungs) == 1

    def record_step(self, share: float, drift: float) -> None:
        passes = 1 if share >= 1 else 2 - int(math.log10(share))
        self.age, self.passes = self.age + passes, self.passes + passes
        self.drift += drift

    def renew_if_stale(self, point: Point) -> bool:
        """Rebuild once the scores have moved enough to change the curvature."""
        price = self.rungs[0].price
        wait = price if isinstance(self.model, Hessian) else max(price, self.passes / 2)
        return self.age >= max(wait, 1) and (self.drift > 0.5 or not price) and self._build(point)

    def renew_if_slow(self, point: Point, steps_left: float) -> bool:
        """Take a better model if the steps left at the present pace would cost more."""
        price = self.rungs[len(self.rungs) > 1].price
        if steps_left < price + 3:
            return False
        if len(self.rungs) > 1:
            return self.passes >= max(price, 1) and self._climb(point)
        return self.exact and self.age >= max(price, 1) and self._build(point)

    def renew_after_failure(self, point: Point) -> bool:
        """False if this is already the best model that there is."""
        return self._climb(point) if len(self.rungs) > 1 else self.age > 0 and self._build(point)

    def make_exact(self, point: Point) -> bool:
        """False if there are too many weights for that."""
        self.rungs, self.passes = self.rungs[-1:], 0
        return self._build(point) and self.exact

    def _climb(self, point: Point) -> bool:
        self.rungs, self.passes = self.rungs[1:], 0
        return self._build(point)

    def _build(self, point: Point) -> bool:
        self.model = self.rungs[0].build(point)
        self.age, self.drift = 0, 0.0
        return True


class WorkingSets(Ladder):
    """For an L1 penalty on many weights: the Hessian of the columns in use while it is cheap, and
    otherwise the diagonal, until as many passes have gone by as the Hessian would cost."""

    def __init__(self, problem: Problem, sizes: Vector, point: Point) -> None:
        self.whole, self.sizes, self.budget = Sample.whole(problem), sizes, 30.0
        super().__init__([Rung(self._best_affordable, 0)], point)

    @cached_property
    def diagonal(self) -> Callable[[Point], Diagonal]:
        return Diagonal.even(self.whole, self.sizes)

    def renew_after_failure(self, point: Point) -> bool:
        return super().renew_after_failure(point) if self.exact else self.make_exact(point)

    def make_exact(self, point: Point) -> bool:
        self.budget = math.inf
        return super().make_exact(point)

    def _best_affordable(self, point: Point) -> Model:
        problem, waited = self.whole.problem, self.passes > 0 and not self.exact
        columns = _working_set(problem, point, self.sizes)
        self.budget = max(self.budget, self.passes * waited)
        # It takes several Hessians to finish, and several factorings for each.
        price = 8 * _price(Hessian, problem, 0.25, len(columns))
        if price > self.budget or len(columns) * problem.n_outputs > MAX_HESSIAN:
            return self.diagonal(point)
        self.passes *= not waited
        return Hessian.at(self.whole, point.theta, columns)


def ladder_for(problem: Problem, sample: Sample, sizes: Vector, point: Point) -> Ladder:
    whole, weights = Sample.whole(problem), point.theta.size
    if problem.l1 and (weights > 1000 or problem.n_features > problem.n_rows):
        return WorkingSets(problem, sizes, point)

    def rung(kind: type[Hessian | Kronecker], rows: Sample) -> Rung:
        return Rung(
            lambda point: kind.at(rows, point.theta),
            _price(kind, problem, rows.share, problem.n_features),
        )

    rungs = []
    if weights <= MAX_HESSIAN:
        rungs = [rung(Hessian, rows) for rows in ([sample] * (sample.share < 1) + [whole])]
    # Only a Hessian can certify an optimum that has no penalty, or take a step with an L1 term.
    if not rungs or (problem.l2 and not problem.l1 and rungs[0].price > 12):
        if (kronecker := rung(Kronecker, sample)).price < 12:
            return Ladder([kronecker, *rungs], point)
        if not rungs or rungs[0].price > 2 * UNEVEN_PRICE:
            rungs.insert(0, Rung(lambda point: Diagonal.at(sample, point.theta), UNEVEN_PRICE))
        rungs.insert(0, Rung(Diagonal.even(sample, sizes), 0))
    return Ladder(rungs, point)


def _price(kind: type[Hessian | Kronecker], problem: Problem, share: float, columns: int) -> float:
    """In passes. The times are rough nanoseconds on one core; only their ratio matters."""
    (n, d), k = problem.rows.shape, problem.n_outputs
    size = (columns + 1) * (k if kind is Hessian else 1)
    if problem.in_memory and isinstance(problem.X, Sparse):
        filled, pairs = problem.X.matrix.nnz / n, k * (k + 1) / 2 if kind is Hessian else 1
        one_pass, forming = n * k * (2 * filled + 20), n * pairs * (8 * filled + 20) * filled
    else:
        one_pass, forming = n * (0.4 * d + k * (0.12 * d + 10)), n * size * (2 + size / 30)
    factoring = size**3 / 60 + 5 * size**2
    if kind is Kronecker:
        leading = leading_directions(d + 1, k) * k
        forming += n * (leading * (2 + leading / 30) + 40 * k)
        share = share if problem.sparse else min(share, rows_wanted(d + 1) / n)
        factoring = 20 * factoring if k > 1 else math.inf
    return float((share * forming + factoring) / (one_pass + 1e5))


def _working_set(problem: Problem, point: Point, sizes: Vector) -> Indices:
    """The columns in use, and as many again of those that the penalty holds at zero least well."""
    used = point.theta[:-1].any(axis=1)
    excess = (np.abs(point.gradient[:-1]).max(axis=1) - problem.l1) / (sizes[:-1] + 1e-300)
    excess[used] = np.inf
    count = min(int((excess > 0).sum()), max(2 * int(used.sum()), 64))
    return np.sort(np.argsort(-excess)[:count])

"""Which model of the curvature to use, and when a better one is worth its price."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from ..arrays import Indices, Vector
from ..problem import Problem
from ..rows import Sparse
from .diagonal import Diagonal
from .hessian import Hessian
from .points import Point
from .sampling import Sample

Model: TypeAlias = Hessian | Diagonal

MAX_HESSIAN = 5000
"""Weights in the largest Hessian that is ever formed: 200 MB."""


@dataclass(frozen=True)
class Rung:
    build: Callable[[Point], Model]
    price: float
    """In passes over the rows."""


class Ladder:
    """Models from cheap to exact. One is rebuilt, or the next is taken, once as many passes have
    gone by as that costs, so no more than about half the time is ever lost to the wrong choice."""

    def __init__(self, rungs: list[Rung], point: Point) -> None:
        self.rungs, self.passes = rungs, 0
        self._build(point)

    @property
    def exact(self) -> bool:
        return isinstance(self.model, Hessian) and len(self.rungs) == 1

    @property
    def patience(self) -> int:
        """Steps without progress that show that rounding has taken over."""
        return 3 if self.exact else 30

    def record_step(self, share: float, drift: float) -> None:
        passes = 1 if share == 1 else 2 - int(np.log10(share))
        self.age, self.passes = self.age + passes, self.passes + passes
        self.drift += drift

    def renew_if_stale(self, point: Point) -> bool:
        """Rebuild once the scores have moved enough to change the curvature."""
        price = self.rungs[0].price
        due = self.age >= max(price, 1) and (self.drift > 0.5 or price == 0)
        return due and self._build(point)

    def renew_if_slow(self, point: Point, contraction: float) -> bool:
        if contraction < 0.02 or not self.age:
            return False
        if len(self.rungs) == 1:
            due = isinstance(self.model, Hessian) and self.age >= self.rungs[0].price
            return due and self._build(point)
        return self.passes >= self.rungs[1].price and self._climb(point)

    def renew_after_failure(self, point: Point) -> bool:
        """False if this is already the best model that there is."""
        return self._climb(point) if len(self.rungs) > 1 else self.age > 0 and self._build(point)

    def _climb(self, point: Point) -> bool:
        self.rungs, self.passes = self.rungs[1:], 0
        return self._build(point)

    def _build(self, point: Point) -> bool:
        self.model = self.rungs[0].build(point)
        self.age, self.drift = 0, 0.0
        return True


def ladder_for(problem: Problem, sample: Sample, sizes: Vector, point: Point) -> Ladder:
    return Ladder(_rungs(problem, sample, sizes), point)


def _rungs(problem: Problem, sample: Sample, sizes: Vector) -> list[Rung]:
    whole = Sample.whole(problem)
    weights = (problem.n_features + 1) * problem.n_outputs
    if problem.l1 and (weights > 1000 or problem.n_features > problem.n_rows):
        return [
            Rung(
                lambda point: Hessian.at(whole, point.theta, _working_set(problem, point, sizes)), 0
            )
        ]
    rungs = []
    price = hessian_price(problem, sample.share)
    if not problem.l1 and (weights > MAX_HESSIAN or (price > 30 and problem.penalised)):
        rungs.append(Rung(lambda point: Diagonal.at(sample, point.theta), 3 * sample.share))
    if weights <= MAX_HESSIAN:
        for rows in [sample, whole] if sample.share < 1 else [whole]:
            rungs.append(Rung(partial(_hessian, rows), hessian_price(problem, rows.share)))
    return rungs


def _hessian(sample: Sample, point: Point) -> Hessian:
    return Hessian.at(sample, point.theta)


def hessian_price(problem: Problem, share: float) -> float:
    """In passes. The times are rough nanoseconds on one core; only their ratio matters."""
    (n, d), k = problem.rows.shape, problem.n_outputs
    weights = (d + 1) * k
    if problem.in_memory and isinstance(problem.X, Sparse):
        filled = problem.X.matrix.nnz / n
        one_pass, forming = n * k * (2 * filled + 20), n * k * (k + 1) * (4 * filled + 10) * filled
    else:
        one_pass, forming = n * (0.6 * d + k * (0.1 * d + 20)), n * weights * (2 + weights / 30)
    return (share * forming + weights**3 / 60 + 5 * weights**2) / (one_pass + 1e5)


def _working_set(problem: Problem, point: Point, sizes: Vector) -> Indices:
    """The columns in use, and as many again of those that the L1 penalty holds at zero least well."""
    used = point.theta[:-1].any(axis=1)
    excess = (np.abs(point.gradient[:-1]).max(axis=1) - problem.l1) / (sizes[:-1] + 1e-300)
    excess[used] = np.inf
    count = min(int((excess > 0).sum()), max(2 * int(used.sum()), 64))
    return np.sort(np.argsort(-excess)[:count])

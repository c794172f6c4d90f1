"""One binary or multinomial problem, from a start to a certified end."""

import math
from collections.abc import Callable
from itertools import islice

import numpy as np

from ..arrays import Theta, Vector
from ..problem import Problem
from ..rows import Rows
from .certificate import duality_gap, plain_gap
from .descent import Iterate, descend
from .hessian import Hessian
from .models import Ladder, rungs_for, sample_for
from .points import Point, evaluate
from .sampling import Sample
from .shifts import centred


def minimise(
    problem: Problem,
    sample: Sample,
    sizes: Vector,
    point: Point,
    gap: float | None,
    record: Callable[[Theta], None],
) -> tuple[Iterate, float]:
    """The last iterate, and a bound on its gap."""
    ladder = Ladder(rungs_for(problem, sample, sizes), point)
    separated = 0.0 if problem.penalised else _separating_loss(problem)
    next_try = math.inf
    for iterate in descend(problem, point, ladder, sizes):
        point = iterate.point
        record(point.theta)
        if point.loss < separated:
            return iterate, math.inf
        if gap is None and _settled(iterate, sizes):
            break
        if gap is not None and (hope := _expected_bound(problem, iterate)) <= min(
            gap * point.value, next_try
        ):
            if (bound := _bound(problem, iterate, sizes, gap)) <= gap * (point.value - bound):
                return iterate, bound
            next_try = hope / 4
        # Weights that still move by whole units for no gain are on their way to infinity.
        if (
            not problem.penalised
            and iterate.fall < 1e-22 * point.value
            and _moved(iterate.step, sizes) > 1e-3
        ):
            break
    return iterate, _bound(problem, iterate, sizes, gap or 0)


def first_point(problem: Problem, sample: Sample, sizes: Vector, start: Theta | None) -> Point:
    """The best of `start` or the sample's optimum, and the model that has only intercepts."""
    if start is None and sample.share < 1:
        start = _sample_optimum(sample.problem, sizes)
    theta, shares = problem.zeros(), problem.class_totals / problem.total_weight
    if problem.intercept:
        theta[-1] = np.log(shares[1] / shares[0] if problem.n_outputs == 1 else shares)
    else:
        shares = np.full(len(shares), 1 / len(shares))
    if start is not None:
        point = evaluate(problem, centred(problem, start.copy()))
        if point.value <= -shares @ np.log(shares):
            return point
    return evaluate(problem, centred(problem, theta))


def _sample_optimum(problem: Problem, sizes: Vector) -> Theta:
    """Only as near as the sample's optimum is to that of all rows: about weights / rows."""
    sample = sample_for(problem)
    point = first_point(problem, sample, sizes, None)
    ladder = Ladder(rungs_for(problem, sample, sizes), point)
    for iterate in islice(descend(problem, point, ladder, sizes), 30):
        if iterate.fall < 4 * point.theta.size / problem.n_rows * iterate.point.loss:
            break
    return iterate.point.theta + iterate.step


def _settled(iterate: Iterate, sizes: Vector) -> bool:
    point = iterate.point
    if iterate.fall > 1e-22 * point.value:
        return False
    return _moved(iterate.step[:-1], sizes[:-1]) <= 1e-11 * _moved(point.theta[:-1], sizes[:-1])


def _moved(step: Theta, sizes: Vector) -> float:
    """The most that one weight's change does to a typical score."""
    return float((np.abs(step) * sizes[:, None]).max(initial=0))


def _expected_bound(problem: Problem, iterate: Iterate) -> float:
    """What the certificate would say, without the pass that it takes."""
    model = iterate.model
    if isinstance(model, Hessian):
        return iterate.fall / 2 / model.sample.share
    gradient = iterate.point.gradient[:-1]
    return float(np.vdot(gradient, gradient)) / (2 * problem.l2) if problem.l2 else math.inf


def _bound(problem: Problem, iterate: Iterate, sizes: Vector, gap: float) -> float:
    point, model = iterate.point, iterate.model
    bound = duality_gap(problem, point, model, sizes) if isinstance(model, Hessian) else math.inf
    if bound > max(gap, 1e-12) * point.value:
        bound = min(bound, plain_gap(problem, point, model.sample, sizes))
    return bound


def _separating_loss(problem: Problem) -> float:
    """A mean loss below this puts every row on the right side, so that there is no optimum."""
    return min(problem.rows.gather(_least_weight)) * math.log(2) / 2 / problem.total_weight


def _least_weight(rows: Rows) -> float:
    return (
        1.0 if rows.weights is None else float(rows.weights[rows.weights > 0].min(initial=np.inf))
    )

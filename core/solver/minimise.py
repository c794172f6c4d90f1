"""One binary or multinomial problem, from a start to a certified end."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arrays import Indices, Theta, Vector
from ..objective import shortest_subgradient
from ..problem import Problem
from ..rows import Rows, in_one_piece
from .certificate import duality_gap, plain_gap
from .descent import FINEST_GAP, Iterate, descend
from .hessian import Hessian
from .models import Ladder
from .opening import opening
from .points import Point
from .sampling import Sample, draw
from .setting import Setting

DEFAULT_GAP = 1e-8
"""The relative gap that counts as certified when none is asked for."""


def minimise(
    setting: Setting, start: Theta | None, gap: float | None, record: Callable[[Theta], None]
) -> tuple[Iterate, float]:
    """The last iterate, and a bound on its gap. `record` sees the weights of each iterate."""
    problem = setting.problem
    point, ladder = opening(setting, start)
    last, bound = _run(setting, ladder, point, gap, record)
    short = problem.penalised and not meets(gap or DEFAULT_GAP, last.point.value, bound)
    if short and not ladder.exact and ladder.make_exact(last.point):
        return _run(setting, ladder, last.point, gap, record)
    return last, bound


def _run(
    setting: Setting,
    ladder: Ladder,
    point: Point,
    gap: float | None,
    record: Callable[[Theta], None],
) -> tuple[Iterate, float]:
    problem, sizes, next_try = setting.problem, setting.sizes, math.inf
    separated = 0.0 if problem.penalised else _separating_loss(problem)
    for iterate in descend(problem, point, ladder, sizes, gap or FINEST_GAP):
        point = iterate.point
        record(point.theta)
        if point.loss < separated:
            return iterate, math.inf
        if _settled(setting, iterate) or (not problem.penalised and _running_away(iterate, sizes)):
            break
        if gap and (hope := _expected_bound(problem, iterate)) <= min(gap * point.value, next_try):
            if iterate.model.true_to_scale and not _near(iterate, sizes, math.sqrt(gap) / 2):
                continue
            bound = _bound(setting, iterate)
            if meets(gap, point.value, bound):
                # One more step is worth two digits, and needs no pass if it cannot break the bound.
                if meets(gap, point.value, wider := bound + _most_lost(setting, iterate.step)):
                    record(point.theta + iterate.step)
                    return iterate, wider
                return iterate, bound
            next_try = hope * min(gap * point.value / bound, 1) / 2 or hope / 10
    return iterate, _best_bound(setting, iterate, gap or 1e-12)


def _most_lost(setting: Setting, step: Theta) -> float:
    """By a step downhill, were the curvature as large as it can be. That takes all rows' sizes."""
    if setting.sample.share < 1:
        return math.inf
    scores = setting.sizes @ np.abs(step)
    return float(scores @ scores / 4 + setting.problem.l2 * np.vdot(step, step) / 2)


def meets(gap: float, value: float, bound: float) -> bool:
    return bool(bound <= gap * (value - bound))


def pinned_down(setting: Setting, last: Iterate) -> bool:
    """False where the objective is too flat for float64 to fix the weights, however small the gap:
    so it is when one class is separable and the penalty is next to nothing."""
    if setting.problem.l1 or not last.model.true_to_scale:
        return not _may_hide_an_error(setting, last)
    if _near(last, setting.sizes, 1e-5):
        return True
    # L-BFGS's last step may be made of rounding, so a fresh model decides.
    fresh = type(last.model).at(last.model.sample, last.point.theta)
    last = replace(last, step=fresh.solve(-last.point.gradient))
    return _near(last, setting.sizes, 1e-5) or _moved(last.step, setting.sizes) < 1e-10


def _may_hide_an_error(setting: Setting, iterate: Iterate) -> bool:
    """With more columns than rows, some directions have no curvature but the penalty's. A diagonal
    model does not see them, so its short step proves nothing."""
    problem, point = setting.problem, iterate.point
    if iterate.model.true_to_scale or problem.l1 or problem.n_features <= problem.n_rows:
        return False
    slopes = np.delete(np.abs(point.gradient[:-1]), _largest_columns(setting), axis=0)
    return bool(slopes.max(initial=0) > 1e-5 * problem.l2 * np.abs(point.theta[:-1]).max() > 0)


def _largest_columns(setting: Setting) -> Indices:
    """A few, whose slopes may be far larger than their weights' errors."""
    return np.sort(np.argsort(-setting.sizes[:-1])[:16])


def _settled(setting: Setting, iterate: Iterate) -> bool:
    """Whether a step would change neither the objective nor the first 11 digits of the weights."""
    flat = iterate.fall <= FINEST_GAP * iterate.point.value
    return (
        flat and _near(iterate, setting.sizes, 1e-11) and not _may_hide_an_error(setting, iterate)
    )


def _near(iterate: Iterate, sizes: Vector, share: float) -> bool:
    """Whether the step is within this share of the largest weight. A small gap alone allows a
    large error along directions of little curvature."""
    step, W = iterate.step[:-1], iterate.point.theta[:-1]
    return _moved(step, sizes[:-1]) <= share * _moved(W, sizes[:-1])


def _running_away(iterate: Iterate, sizes: Vector) -> bool:
    """Weights that keep moving for no gain are on their way to infinity."""
    return iterate.fall < FINEST_GAP * iterate.point.value and _moved(iterate.step, sizes) > 1e-3


def _moved(step: Theta, sizes: Vector) -> float:
    """The most that one weight's change does to a typical score."""
    return float((np.abs(step) * sizes[:, None]).max(initial=0))


def _expected_bound(problem: Problem, iterate: Iterate) -> float:
    """What the certificate would say, without the pass that it takes."""
    if isinstance(iterate.model, Hessian):
        return iterate.fall / 2 / iterate.model.sample.share
    point = iterate.point
    slope = shortest_subgradient(problem, point.theta, point.gradient)[:-1]
    if problem.l2:
        return float(np.vdot(slope, slope)) / (2 * problem.l2)
    return float(np.abs(slope).max()) / problem.l1 * point.loss if problem.l1 else math.inf


def _bound(setting: Setting, iterate: Iterate) -> float:
    problem, model = setting.problem, iterate.model
    bound = math.inf
    if isinstance(model, Hessian):
        bound = duality_gap(problem, iterate.point, model, setting.sizes)
    if math.isinf(bound):
        bound = plain_gap(problem, iterate.point, _few_rows(model.sample), setting.sizes)
    return bound


def _few_rows(sample: Sample) -> Sample:
    """Enough to take up the intercepts' last small step."""
    problem = sample.problem
    if sample.share < 1 or not problem.in_memory or problem.n_rows < 1000:
        return sample
    return draw(problem, 1 / 16)


def _best_bound(setting: Setting, iterate: Iterate, gap: float) -> float:
    """If the iterate's own model does not reach `gap`, a fresh one of all the rows may."""
    problem, point, bound = setting.problem, iterate.point, _bound(setting, iterate)
    if meets(gap, point.value, bound):
        return bound
    whole = Sample.whole(problem)
    bound = min(bound, plain_gap(problem, point, whole, setting.sizes, careful=True))
    if meets(gap, point.value, bound):
        return bound
    model = iterate.model
    columns = model.columns if isinstance(model, Hessian) else _largest_columns(setting)
    fresh = Hessian.at(whole, point.theta, columns)
    return min(bound, duality_gap(problem, point, fresh, setting.sizes, careful=True))


def _separating_loss(problem: Problem) -> float:
    """A mean loss below this puts every row on the right side, so that there is no optimum."""
    return min(problem.rows.gather(_least_weight)) * math.log(2) / 2 / problem.total_weight


@in_one_piece
def _least_weight(rows: Rows) -> float:
    weights = np.ones(1) if rows.weights is None else rows.weights[rows.weights > 0]
    return float(weights.min(initial=np.inf))

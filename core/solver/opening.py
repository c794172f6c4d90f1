"""Where a run begins: from a sample's optimum, or from the intercepts alone."""

import math
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from ..arrays import Theta, Vector
from ..problem import Problem
from .descent import descend
from .hessian import Hessian
from .models import Ladder, Model, ladder_for
from .points import Point, evaluate, point_on
from .sampling import sample_for
from .setting import Setting, refuse_features
from .shifts import centred

STRETCHES = 8
# In fewer cells than this, a stretch is too short to be worth handing to the threads.
SWEPT_CELLS = 1 << 25


def opening(setting: Setting, start: Theta | None) -> tuple[Point, Ladder]:
    """The first point, and the models to go on with."""
    problem, ladder = setting.problem, None
    if start is None and setting.sample.share < 1:
        rough = _sample_optimum(setting.sample.problem, setting.sizes)
        start = rough.theta
        if problem.in_memory and math.prod(problem.rows.shape) >= SWEPT_CELLS and not problem.l1:
            ladder = ladder_for(problem, setting.sample, setting.sizes, rough)
            start = _swept(problem, ladder.model, start)
    point = _first_point(problem, start)
    if not np.isfinite(point.gradient).all():
        refuse_features(problem)
    return point, ladder or ladder_for(problem, setting.sample, setting.sizes, point)


def _first_point(problem: Problem, start: Theta | None) -> Point:
    """`start`, unless the model that has only intercepts is better."""
    theta, shares = problem.zeros(), problem.class_totals / problem.total_weight
    if problem.intercept:
        theta[-1] = np.log(shares[1] / shares[0] if problem.n_outputs == 1 else shares)
    else:
        shares = np.full(len(shares), 1 / len(shares))
    if start is not None:
        point = evaluate(problem, centred(problem, start))
        if point.value <= -shares @ np.log(shares):
            return point
    return evaluate(problem, centred(problem, theta))


def _sample_optimum(problem: Problem, sizes: Vector) -> Point:
    """Only as near as the sample's optimum is to that of all rows: about weights / rows. The last
    step is not evaluated, so the loss and the gradient are those before it."""
    fewer = sample_for(problem)
    start = _sample_optimum(fewer.problem, sizes).theta if fewer.share < 1 else None
    point = _first_point(problem, start)
    ladder = ladder_for(problem, fewer, sizes, point)
    goal = _chance(point.theta, problem)
    for iterate in islice(descend(problem, point, ladder, sizes, goal), 30):
        if iterate.fall < goal * iterate.point.loss:
            break
    return replace(iterate.point, theta=iterate.point.theta + iterate.step)


def _chance(theta: Theta, sample: Problem) -> float:
    """The most that a Newton step gains by chance alone, from one sample's optimum to another's."""
    return 4 * (theta.size + 3) / sample.n_rows


def _swept(problem: Problem, model: Model, start: Theta) -> Theta:
    """Passes that move the weights as they go, from the sample's optimum toward that of all rows.

    Each stretch of rows gives a Newton step, and the weights are the mean of where those lead. The
    model's error is in proportion to the distance still to go, so two such passes are worth three.
    It gives `start` back if the rows' order makes a stretch more unlike the rest than chance would.
    """
    if not isinstance(model, Hessian):
        return start
    theta, weight, targets = start, problem.total_weight / STRETCHES, {}
    chance = _chance(start, model.sample.problem)
    ends = np.linspace(0, problem.n_rows, STRETCHES + 1).astype(int)
    # After one pass, the gap's bound is about (chance / 4)².
    for first, last in [*pairwise(ends)] * (1 if chance < 3e-4 else 2):
        stretch = point_on(problem, problem.local_rows.take(slice(first, last)), weight, theta)
        step = model.solve(-stretch.gradient)
        if not -np.vdot(stretch.gradient, step) < min(chance, stretch.loss / 10):
            return start
        targets[first] = theta + step
        theta = np.mean([*targets.values()], axis=0)
    return theta

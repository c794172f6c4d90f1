"""The reference solver: the optimum, and a bound on its own error. See docs/solver.md."""

import math
from dataclasses import replace

import numpy as np

from ..arrays import Theta, Vector
from ..errors import InputError
from ..problem import Problem
from . import dual
from .descent import FINEST_GAP
from .diagonal import column_sizes
from .minimise import DEFAULT_GAP, meets, minimise, pinned_down
from .points import Point, evaluate
from .setting import Setting, check_features, preparations
from .solution import Path, Solution, side_by_side
from .threads import threaded

__all__ = ["DEFAULT_GAP", "Solution", "gap_bound", "solve"]


def solve(
    problem: Problem,
    *,
    gap: float | None = None,
    start: Theta | None = None,
    one_of_many: bool = False,
) -> Solution:
    """Minimise to a relative gap of `gap` or, by default, as far as float64 allows.

    With `one_of_many`, a middling problem gets the compiled kernels once earlier ones have paid for
    loading them. The rounding then depends on what the process did before.
    """
    if not problem.class_totals.all():
        raise InputError("Every class needs a training row with a weight above zero.")
    if problem.link == "ovr":
        starts = [None if start is None else start[:, [i]] for i in range(problem.n_classes)]
        parts = zip(problem.parts(), starts, strict=True)
        return side_by_side(
            [solve(part, gap=gap, start=own, one_of_many=one_of_many) for part, own in parts]
        )
    # A trial step may overflow; the line search then shortens it.
    with threaded(problem, one_of_many=one_of_many) as shared, np.errstate(all="ignore"):
        return _solve(shared, gap, start)


def gap_bound(problem: Problem, theta: Theta) -> float:
    """An upper bound on F(theta) - F* for any weights, from the best dual point there is."""
    with np.errstate(all="ignore"):
        point = evaluate(problem, theta)
    if not math.isfinite(point.value):
        return math.inf
    return _gap_to(point, column_sizes(problem), solve(problem, start=theta))


def _gap_to(point: Point, sizes: Vector, best: Solution) -> float:
    return point.value + point.rounding(sizes) - max(best.objective - best.gap_bound, 0)


def _solve(problem: Problem, gap: float | None, start: Theta | None) -> Solution:
    path = Path(problem.zeros() if start is None else start)
    for setting in preparations(problem):
        if (solution := _solve_in(setting, problem, gap, start, path)).certified:
            break
    return solution


def _solve_in(
    setting: Setting, problem: Problem, gap: float | None, start: Theta | None, path: Path
) -> Solution:
    if start is None and dual.suits(problem) and dual.suits(setting.problem):
        start = dual.dual_start(problem, gap or FINEST_GAP)
    start = None if start is None else setting.inward(start)
    last, bound = minimise(setting, start, gap, lambda theta: path.add(setting.outward(theta)))
    theta, value, lost = path.weights[-1], last.point.value, setting.rounding(last.point)
    if math.isinf(bound):
        check_features(problem)  # the sample of rows may have missed a value that overflows
    if problem.l1 and not meets(gap or DEFAULT_GAP, value, bound):
        smooth = _solve(_smoothed(problem, value), None, theta)
        bound = min(bound, _gap_to(last.point, setting.sizes, smooth))
    if gap and meets(gap, value, bound) and not meets(gap, value, bound + lost):
        finished = _solve(problem, None, theta)  # less is lost nearer the optimum
        return replace(finished, certified=meets(gap, finished.objective, finished.gap_bound))
    bound += lost
    certified = meets(gap or DEFAULT_GAP, value, bound) and bool(gap or pinned_down(setting, last))
    method = f"{last.model.name}, duality gap"
    return Solution(theta, value, bound, certified, (*path.weights,), (*path.seconds,), method)


def _smoothed(problem: Problem, value: float) -> Problem:
    """With an L2 term that is less than the L1 term wherever the objective is below `value`.
    Its optimum bounds that of an L1 term too weak to show in the gradient."""
    l2 = problem.l2 + 2 * problem.l1**2 / value + 1e-200
    return replace(problem, C=1 / (l2 * problem.total_weight), l1_ratio=0.0)

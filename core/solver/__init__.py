"""The reference solver: the optimum, and a bound on its own error."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Theta
from ..errors import InputError
from ..objective import objective
from ..problem import Problem
from . import frames
from .diagonal import column_sizes
from .hessian import Hessian
from .minimise import first_point, minimise
from .models import MAX_HESSIAN, sample_for
from .points import EPS

DEFAULT_GAP = 1e-8
"""The relative gap that counts as certified when none is asked for."""


@dataclass(frozen=True)
class Solution:
    theta: Theta
    """Sums to zero over the classes wherever that leaves the objective unchanged."""
    objective: float
    gap_bound: float
    """An upper bound on F(theta) - F*; inf where none can be given."""
    certified: bool
    """Whether the bound holds and meets the tolerance that was asked for."""
    path: tuple[Theta, ...]
    """The start, then the weights after each iteration; the last is `theta`."""
    path_seconds: tuple[float, ...]
    method: str
    """The algorithm and the kind of bound, in a few words for the user."""


def solve(problem: Problem, *, gap: float | None = None, start: Theta | None = None) -> Solution:
    """Minimise to a relative gap of `gap` or, by default, as far as float64 allows."""
    if not problem.class_totals.all():
        raise InputError("Every class needs a training row with a weight above zero.")
    with np.errstate(all="ignore"):  # trial steps may overflow; the line search then shortens them
        if problem.link != "ovr":
            return _solve_part(problem, gap, start)
        starts = [None if start is None else start[:, [i]] for i in range(problem.n_classes)]
        parts = zip(problem.parts(), starts, strict=True)
        return _side_by_side([_solve_part(part, gap, own) for part, own in parts])


def gap_bound(problem: Problem, theta: Theta) -> float:
    """An upper bound on F(theta) - F* for any weights: the gap to the best dual point there is."""
    with np.errstate(all="ignore"):
        value = objective(problem, theta)
    if not math.isfinite(value):
        return math.inf
    best = solve(problem, start=theta)
    return value * (1 + 16 * EPS) - max(best.objective - best.gap_bound, 0)


def _solve_part(problem: Problem, gap: float | None, start: Theta | None) -> Solution:
    began = time.perf_counter()
    path, seconds = [problem.zeros() if start is None else start], [0.0]
    given, stages, offsets = problem, [], np.zeros(problem.n_features)
    if problem.sparse and problem.n_rows * problem.n_features <= 1 << 20:
        problem = replace(problem, rows=problem.rows.map(frames.dense))
    if (centre := frames.far_centres(problem)) is not None:
        problem, offsets = replace(problem, rows=problem.rows.map(frames.shifted, centre)), centre
        stages.append(frames.Frame(problem, centre))
    sample = sample_for(problem)
    sizes = column_sizes(sample.problem)
    if not np.isfinite(sizes).all():
        _refuse(given)
    n, d = problem.rows.shape
    weak = problem.l2 < 1e-8 * sizes[:-1].max(initial=0) ** 2
    if (
        not problem.l1
        and min(n, d) <= MAX_HESSIAN
        and (
            (d > n and (weak or n * n * d < 1e8))
            or (
                weak
                and not frames.independent(sample)
                and not frames.independent(sample.whole(problem))
            )
        )
    ):
        stages.append(frames.row_space(problem, offsets))
        problem = stages[-1].problem
        sample = sample_for(problem)
        sizes = column_sizes(sample.problem)

    def record(theta: Theta) -> None:
        for stage in reversed(stages):
            theta = stage.outward(theta)
        path.append(theta)
        seconds.append(time.perf_counter() - began)

    if start is not None:
        start = start.astype(np.float64)
        start[-1] *= problem.intercept
        for stage in stages:
            start = stage.inward(start)
    point = first_point(problem, sample, sizes, start)
    if not np.isfinite(point.gradient).all():
        _refuse(given)
    last, bound = minimise(problem, sample, sizes, point, gap, record)
    value = last.point.value
    if problem.l1 and bound > (gap or DEFAULT_GAP) * value:
        # An L1 term too weak to see in the gradient changes the optimum's value by next to nothing.
        C = problem.C / (1 - problem.l1_ratio) if problem.l2 else math.inf
        relaxed = _solve_part(replace(given, C=C, l1_ratio=0.0), None, path[-1])
        bound = min(bound, value * (1 + 16 * EPS) - relaxed.objective + relaxed.gap_bound)
    certified = bound <= (gap or DEFAULT_GAP) * (value - bound)
    method = "Newton" if isinstance(last.model, Hessian) else "L-BFGS"
    return Solution(
        path[-1], value, bound, certified, tuple(path), tuple(seconds), method + ", duality gap"
    )


def _refuse(problem):
    raise InputError("A feature is NaN, infinite or too large to square in float64.")


def _side_by_side(parts: list[Solution]) -> Solution:
    """One-vs-rest as one run, in which a class that has finished waits for the others."""
    steps = range(max(len(part.path) for part in parts))
    path = [np.hstack([part.path[min(i, len(part.path) - 1)] for part in parts]) for i in steps]
    seconds = [sum(part.path_seconds[min(i, len(part.path) - 1)] for part in parts) for i in steps]
    return Solution(
        path[-1],
        sum(part.objective for part in parts),
        sum(part.gap_bound for part in parts),
        all(part.certified for part in parts),
        tuple(path),
        tuple(seconds),
        parts[0].method,
    )

"""The iteration: a step from a model of the curvature, a line search, and perhaps a new model."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Theta, Vector
from ..problem import Problem
from .diagonal import Diagonal
from .models import Ladder, Model
from .points import Point, line_search, predicted_fall
from .steps import Lesson, next_step

MEMORY = 12
MAX_STEPS = 5000
FINEST_GAP = 1e-22
"""Where a run with no gap of its own ends: the weights then have about 11 digits."""


@dataclass(frozen=True)
class Iterate:
    point: Point
    model: Model
    step: Theta
    fall: float
    """What the step would gain to first order: about twice the gap."""


def descend(
    problem: Problem, point: Point, ladder: Ladder, sizes: Vector, goal: float
) -> Iterator[Iterate]:
    """Ever lower points, until rounding leaves nothing to gain.

    The caller stops it sooner, at a relative gap near `goal`: that says what a model is worth.
    """
    memory: deque[Lesson] = deque(maxlen=MEMORY)
    last_fall = least_fall = math.inf
    idle = 0
    for _ in range(MAX_STEPS):
        if ladder.renew_if_stale(point) and ladder.model.true_to_scale:
            memory.clear()
        step = next_step(problem, point, ladder.model, memory)
        fall = predicted_fall(problem, point, step)
        # A caller that goes on past its goal is still waiting for a certificate.
        wanted = max(min(goal * point.value, fall / 100), FINEST_GAP * point.value)
        if ladder.renew_if_slow(point, _steps_left(fall, last_fall, wanted)):
            memory.clear()
            step = next_step(problem, point, ladder.model, memory)
            fall = predicted_fall(problem, point, step)
        yield Iterate(point, ladder.model, step, fall)

        noise = point.rounding(sizes)
        idle = 0 if fall < least_fall / 2 or fall > noise else idle + 1
        last_fall, least_fall = fall, min(fall, least_fall)
        if (
            not fall > 0
            or idle > (3 if ladder.exact else 30)
            or (ladder.exact and ladder.passes > 400)
        ):
            return
        lower, share = line_search(
            problem, point, step, fall, noise, _first_share(problem, point, ladder, fall)
        )
        if lower is None:
            if not ladder.renew_after_failure(point):
                return
            memory.clear()
            continue
        # The scores' root mean square change, since the mean curvature is about half the loss.
        ladder.record_step(share, drift=share * math.sqrt(2 * fall / max(point.loss, 1e-300)))
        move, turn = lower.theta - point.theta, lower.gradient - point.gradient
        if (curvature := float(np.vdot(move, turn))) > 1e-8 * share * fall:
            memory.append((move, turn, curvature))
        point = lower


def _first_share(problem: Problem, point: Point, ladder: Ladder, fall: float) -> float:
    """From W = 0, Newton's step is least squares and `fall` is its R², summed over the classes.
    Stretched by 1 / (1 - R²) it is the linear discriminant, which is much nearer the optimum."""
    if ladder.passes or isinstance(ladder.model, Diagonal) or point.theta[:-1].any():
        return 1.0
    return 1 / max(1 - fall / (problem.n_classes - 1), 0.2)


def _steps_left(fall: float, last_fall: float, wanted: float) -> float:
    if not 0 < wanted < fall or math.isinf(last_fall):
        return 0
    return math.log(fall / wanted) / math.log(last_fall / fall) if last_fall > fall else math.inf

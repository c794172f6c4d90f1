"""A model's step, corrected by what the latest moves have shown of the curvature."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from ..arrays import Theta
from ..objective import shortest_subgradient
from ..problem import Problem
from .diagonal import Diagonal
from .hessian import Hessian
from .models import Model
from .points import Point, predicted_fall
from .shifts import best_shifted

Lesson: TypeAlias = tuple[Theta, Theta, float]
"""A move, the change in the gradient that came of it, and their product."""


def next_step(problem: Problem, point: Point, model: Model, memory: Sequence[Lesson]) -> Theta:
    if problem.l1 and isinstance(model, Diagonal):
        return _within_orthant(problem, point, model, memory)
    if problem.l1 and isinstance(model, Hessian):
        return model.step(point)
    return _two_loops(point.gradient, model, memory)


def _two_loops(gradient: Theta, model: Model, memory: Sequence[Lesson]) -> Theta:
    """L-BFGS, around the model's own step."""
    slope, shares = -gradient, []
    for move, turn, curvature in reversed(memory):
        shares.append(np.vdot(move, slope) / curvature)
        slope -= shares[-1] * turn
    step = model.solve(slope)
    if memory and not model.true_to_scale:
        _, turn, curvature = memory[-1]
        step *= curvature / np.vdot(turn, model.solve(turn))
    for move, turn, curvature in memory:
        step += (shares.pop() - np.vdot(turn, step) / curvature) * move
    return step


def _within_orthant(
    problem: Problem, point: Point, model: Diagonal, memory: Sequence[Lesson]
) -> Theta:
    """L-BFGS on the weights that the L1 term does not hold at zero. None may change its sign."""
    W, slope = point.theta[:-1], shortest_subgradient(problem, point.theta, point.gradient)
    signs = np.sign(np.where(W == 0, -slope[:-1], W))
    free = np.vstack([signs != 0, np.ones(W.shape[1])])
    lessons = []
    for move, turn, whole in memory:
        own = move * free
        if (curvature := float(np.vdot(own, turn))) > whole / 10:
            lessons.append((own, turn * free, curvature))
    full = _two_loops(slope, replace(model, inverse=model.inverse * free), lessons)
    for _ in range(40):
        step = full.copy()
        step[:-1] = np.where((W + full[:-1]) * signs > 0, full[:-1], -W)
        step[-1] += np.einsum("jk,jk->k", model.means, full[:-1] - step[:-1])
        if predicted_fall(problem, point, step) > -np.vdot(slope, full) / 4:
            break
        full /= 2
    return best_shifted(problem, point.theta, step)

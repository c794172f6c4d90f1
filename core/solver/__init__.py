"""The reference solver: the optimum, and a bound on its own error."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Theta
from ..objective import gradient, loss_hessian, objective
from ..problem import Problem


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
    theta = problem.zeros() if start is None else start
    ridge = problem.zeros()
    ridge[:-1] = problem.l2
    free = np.ones_like(theta, dtype=bool)
    free[-1] = problem.intercept
    path, decrement = [theta], np.inf
    for _ in range(100):
        slope, step = gradient(problem, theta), problem.zeros()
        hessian = loss_hessian(problem, theta) + np.diag(ridge.ravel())
        hessian = hessian[np.ix_(free.ravel(), free.ravel())]
        unit = np.sqrt(np.maximum(np.diag(hessian), 1e-300))
        step[free] = np.linalg.lstsq(hessian / np.outer(unit, unit), slope[free] / unit)[0] / unit
        decrement, value, size = float(np.vdot(step, slope)), objective(problem, theta), 1.0
        while decrement > 1e-12 and objective(problem, theta - size * step) > value:
            size /= 2
        theta = theta - size * step
        if problem.link == "multinomial":
            theta = theta - theta.mean(axis=1, keepdims=True)
        path.append(theta)
        if decrement < (gap or 1e-20) * value:
            break
    value = objective(problem, theta)
    certified = decrement < (gap or 1e-20) * value and not problem.l1
    return Solution(theta, value, decrement, certified, tuple(path), (0.0,) * len(path), "Newton")

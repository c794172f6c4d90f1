"""The reference solver as a backend: the optimum, and a bound on its own error."""

import numpy as np

from ..core.fit import Fit
from ..core.problem import Problem
from ..core.solver import Solution, solve
from ..core.training import Training
from .base import Backend


class ReferenceBackend(Backend):
    name = "reference"

    def unsupported(self, problem: Problem, training: Training) -> str | None:
        return None

    def fit(self, problem: Problem, training: Training) -> Fit:
        return as_fit(solve(problem))


def as_fit(solution: Solution) -> Fit:
    bound = f"F − F* ≤ {solution.gap_bound:.0e}" if solution.certified else "not certified"
    return Fit(
        steps=np.arange(len(solution.path)),
        path=np.array(solution.path),
        seconds=np.array(solution.path_seconds),
        settings=f"{solution.method}; {bound}",
        own_solver=True,
    )

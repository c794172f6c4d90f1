"""What other objective a run solves or is descending, told from its snapshots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Theta
from ..messages import Cause
from ..problem import Problem
from .data import Data
from .objective import Objective
from .wording import causes


@dataclass(frozen=True)
class Diagnosis:
    causes: tuple[Cause, ...]
    converged: bool
    """Whether the run has reached the optimum of that other objective."""


def diagnose(
    problem: Problem, path: Sequence[Theta], steps: Sequence[int], optimum: Theta | None
) -> Diagnosis | None:
    """None where the run is on its way to the problem's own optimum, or nothing explains it."""
    if len(path) < 2 or steps[1] - steps[0] != 1 or not np.isfinite(path[1]).all():
        return None
    data, wanted = Data(problem.local_rows, problem.n_classes), Objective.of(problem)
    move = path[0] - path[1]
    for term in data.data_terms(problem.n_outputs):
        found = replace(term, C=wanted.C, l1_ratio=wanted.l1_ratio, intercept=wanted.intercept)
        slope = data.gradient(found, path[0])
        if np.vdot(slope, move) > (1 - 1e-10) * np.linalg.norm(slope) * np.linalg.norm(move):
            named = causes(found, wanted, problem.total_weight)
            return Diagnosis(named, False) if named else None
    return None

"""Whether backends that ran one recipe took the same steps."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from .fit import Fit
from .problem import Problem
from .training import ADAM_EPSILON, Training
from .truth import TOLERANCES, centred

# Once it has converged, Adam amplifies rounding in any framework.
ADAM_STEPS_COMPARED = 500


@dataclass(frozen=True)
class Parity:
    backends: tuple[str, ...]
    steps_compared: int
    """The last logged step that was compared."""
    largest_difference: float
    """Between any two of them, in any weight, at any logged step."""
    parted_at: int | None
    """The first logged step at which they differ by more than rounding explains."""


def parity_of(problem: Problem, training: Training, fits: Mapping[str, Fit]) -> Parity | None:
    followers = {name: fit for name, fit in fits.items() if not fit.own_solver}
    # Each L-BFGS has a line search of its own.
    if len(followers) < 2 or training.optimizer == "lbfgs":
        return None
    steps = reduce(np.intersect1d, [fit.steps for fit in followers.values()])
    paths = np.array([fit.path[np.searchsorted(fit.steps, steps)] for fit in followers.values()])
    compared = np.isfinite(paths).all(axis=(2, 3)).any(axis=0)
    with np.errstate(all="ignore"):
        if training.optimizer == "adam":
            compared &= steps <= ADAM_STEPS_COMPARED
            paths = centred(problem, paths, everything=True)
        steps, paths = steps[compared], paths[:, compared]
        differences = np.nan_to_num(np.ptp(paths, axis=0).max(axis=(1, 2)), nan=np.inf)
        allowed = TOLERANCES[training.dtype].parity * np.abs(paths).max(axis=(2, 3)).min(axis=0)
    if len(steps) < 2:
        return None
    # Adam divides a gradient of zero, as the intercept's is on balanced classes, by its epsilon.
    rounding = 1e-15 * (training.lr / ADAM_EPSILON if training.optimizer == "adam" else 1)
    parted = steps[~(differences <= allowed + rounding)]
    parted_at = int(parted[0]) if len(parted) else None
    return Parity(tuple(followers), int(steps[-1]), float(differences.max()), parted_at)

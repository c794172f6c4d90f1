"""What every backend is."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import ClassVar, final

import numpy as np

from ..core.fit import Fit, side_by_side
from ..core.problem import Problem
from ..core.training import Training


class Backend(ABC):
    """Trains a logistic regression in one framework. It never sees the optimum."""

    name: ClassVar[str] = ""
    """Its row in the table; the class's own name if left empty."""

    def unsupported(self, problem: Problem, training: Training) -> str | None:
        """Why it cannot do this job, or None if it can."""
        return None if problem.in_memory else "It needs all rows in one machine's memory."

    def has_gpu(self) -> bool:
        return False

    def version(self) -> str:
        """Of the framework."""
        return ""

    @abstractmethod
    def fit(self, problem: Problem, training: Training) -> Fit:
        """Minimise a binary or multinomial `problem`, keeping snapshots in a `Trace`."""

    @final
    def train(self, problem: Problem, training: Training) -> Fit:
        """Fit any problem: one-vs-rest becomes one call of `fit` per class."""
        parts = problem.parts()
        starts = np.split(training.start, len(parts), axis=1)
        fits = []
        for part, start in zip(parts, starts, strict=True):
            with np.errstate(all="ignore"):  # divergence is for the judge to report
                fit = self.fit(part, replace(training, start=start.copy()))
            if not isinstance(fit, Fit):
                raise TypeError(f"fit() must return trace.finish(), not {type(fit).__name__}")
            if fit.path.shape != (len(fit.steps), *start.shape):
                raise ValueError(f"fit() gave weights of {fit.path.shape[1:]}, not {start.shape}")
            fits.append(fit)
        return side_by_side(fits)


def first_order_limits(problem: Problem, training: Training) -> str | None:
    """What no gradient backend can do."""
    if problem.l1 and training.optimizer in ("adam", "lbfgs"):
        return "L1 needs proximal steps, which Adam and L-BFGS do not take: use gd or nesterov."
    return None


def too_small_for_threads(problem: Problem, training: Training) -> bool:
    """Whether handing work to a second thread would cost more than the work."""
    return (training.batch_size or problem.n_rows) * problem.n_features < 1 << 17


def by_hand_settings(problem: Problem, training: Training) -> str:
    """What follows a plain gradient step, in words."""
    shrinking = f"; soft-thresholding by {training.lr * problem.l1:.4g}" if problem.l1 else ""
    return shrinking + (f"; Nesterov momentum {training.momentum:.4g}" if training.momentum else "")

"""The Iris post's update, with its mistake kept."""

import numpy as np

from ...backends.base import Backend
from ...core.fit import Fit
from ...core.problem import Problem
from ...core.trace import Trace
from ...core.training import Training


class NoSigmoid(Backend):
    """Steps along Xᵀ(Xθ − y)/n, which is the gradient of least squares."""

    def fit(self, problem: Problem, training: Training) -> Fit:
        X = np.column_stack([np.asarray(problem.X), np.ones(problem.n_rows)])
        y, theta = problem.y[:, None], training.start
        trace = Trace(problem, training)
        for leg in trace.legs():
            for _ in leg:
                theta = theta - training.lr * X.T @ (X @ theta - y) / len(y)
            trace.record(theta[:-1], theta[-1])
        return trace.finish(f"θ −= {training.lr:g} Xᵀ(Xθ − y)/n")

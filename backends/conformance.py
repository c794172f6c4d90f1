"""The checks that every backend should pass. The built-in ones pass them in the test suite."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from ..core.fit import Fit
from ..core.objective import objective
from ..core.options import TrainingOptions
from ..core.planning import plan
from ..core.problem import Problem
from ..core.rows import Rows, Sparse
from ..core.solver import solve
from ..core.statistics.collinearity import null_space
from ..core.training import Training
from ..core.truth import Truth
from .numpy_backend import NumpyBackend

Train: TypeAlias = Callable[[Problem, Training], Fit | str]
"""Gives the backend's fit, or its reason for making none."""
Status: TypeAlias = Literal["passed", "failed", "skipped"]
Test: TypeAlias = Callable[[Truth, Training, Fit], tuple[float, float, str]]
"""Gives an error, the most that is allowed, and what the error is of."""


def _gradient(truth: Truth, training: Training, fit: Fit) -> tuple[float, float, str]:
    problem, start, h = truth.problem, training.start, 1e-5
    expected = np.zeros_like(start)
    for at in np.ndindex(problem.n_features + problem.intercept, problem.n_outputs):
        nudge = np.zeros_like(start)
        nudge[at] = h
        expected[at] = objective(problem, start + nudge) - objective(problem, start - nudge)
    taken = (start - fit.theta) / training.lr
    return float(np.abs(taken - expected / (2 * h)).max()), 1e-7, "from finite differences"


def _steps(truth: Truth, training: Training, fit: Fit) -> tuple[float, float, str]:
    textbook = NumpyBackend().train(truth.problem, training)
    if not np.array_equal(fit.steps, textbook.steps):
        return np.inf, 0.0, "as it did not record every leg"
    limit = 1e-10 if training.dtype == "float64" else 1e-4
    return float(np.abs(fit.path - textbook.path).max()), limit, "from the textbook's steps"


def _optimum(truth: Truth, training: Training, fit: Fit) -> tuple[float, float, str]:
    return truth.distance(fit.theta), truth.tolerance.optimal, "from the optimum"


@dataclass(frozen=True)
class Check:
    name: str
    test: Test
    problem: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)

    def run(self, train: Train) -> tuple[Status, str]:
        problem = _problem(**self.problem)
        options = TrainingOptions(**self.training)
        truth = Truth.of(problem, solve(problem), null_space(problem), options.dtype)
        training = plan(problem, truth, options, seed=0).training
        if self.problem.get("outlier"):  # from ones, its logit is wrong by 100
            training = replace(training, start=np.ones_like(training.start))
        fit = train(problem, training)
        if isinstance(fit, str):
            return "skipped", fit
        if fit.own_solver and self.test is not _optimum:
            return "skipped", "It keeps its own solver."
        error, limit, meaning = self.test(truth, training, fit)
        if error <= limit:
            return "passed", f"{error:.0e} {meaning}"
        return "failed", f"{error:.1e} {meaning}; at most {limit:g} is allowed"


def _problem(
    classes: int = 2,
    weighted: bool = False,
    sparse: bool = False,
    outlier: bool = False,
    **objective: Any,
) -> Problem:
    rng = np.random.default_rng(0)
    X: Any = rng.normal(size=(80, 3)) * (rng.random((80, 3)) < 0.7)
    y = (X @ rng.normal(size=(3, classes)) + rng.gumbel(size=(80, classes))).argmax(axis=1)
    if outlier:
        X[0], y[0] = 33.0, 0
    if sparse:
        from scipy.sparse import csr_array

        X = Sparse(csr_array(X), X.mean(axis=0))
    return Problem(Rows(X, y, rng.uniform(0.2, 3, 80) if weighted else None), classes, **objective)


_OBJECTIVES: dict[str, dict[str, Any]] = {
    "no penalty": {"C": np.inf},
    "L2": {"C": 0.1},
    "multinomial": {"classes": 3},
    "one-vs-rest": {"classes": 3, "multiclass": "ovr"},
    "row weights": {"weighted": True},
    "no intercept": {"intercept": False},
    "sparse": {"sparse": True},
}
_L1 = {"L1": {"C": 0.2, "l1_ratio": 1.0}, "elastic net": {"C": 0.2, "l1_ratio": 0.5}}
_ONE_STEP = {"optimizer": "gd", "steps": 1, "init": "normal"}
_WALK = {"optimizer": "gd", "steps": 60, "log_every": 1, "init": "normal"}
_RECIPES: dict[str, dict[str, Any]] = {
    "gradient descent": {},
    "Nesterov": {"optimizer": "nesterov"},
    "Adam": {"optimizer": "adam"},
    "mini-batches": {"batch_size": 16},
    "float32": {"dtype": "float32"},
}

CHECKS = (
    *(Check(f"gradient, {name}", _gradient, job, _ONE_STEP) for name, job in _OBJECTIVES.items()),
    Check("gradient, at zero", _gradient, {}, _ONE_STEP | {"init": "zeros"}),
    Check("gradient, a row far wrong", _gradient, {"outlier": True}, _ONE_STEP),
    *(Check(f"steps, {name}", _steps, {}, _WALK | recipe) for name, recipe in _RECIPES.items()),
    *(Check(f"steps, {name}", _steps, job, _WALK) for name, job in _L1.items()),
    *(Check(f"optimum, {name}", _optimum, job) for name, job in (_OBJECTIVES | _L1).items()),
    Check("optimum, L-BFGS", _optimum, {}, {"optimizer": "lbfgs"}),
)

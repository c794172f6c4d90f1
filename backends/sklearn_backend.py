"""scikit-learn: `LogisticRegression`, with a tolerance that really reaches the optimum."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import sklearn
from scipy.sparse import safely_cast_index_arrays
from sklearn.linear_model import LogisticRegression

from ..core.arrays import Theta
from ..core.cores import cores, scipy_on_one_thread
from ..core.fit import Fit
from ..core.objective import stationarity
from ..core.problem import Problem
from ..core.rows import Sparse
from ..core.trace import Trace
from ..core.training import Training
from .base import Backend, too_small_for_threads

# At the default of 1e-4, an intercept on standardised Digits ends 0.28 from the optimum.
TOLERANCE = {"lbfgs": 1e-12, "newton-cg": 1e-12, "saga": 1e-9}
MOST_ITERATIONS = {"lbfgs": 15_000, "newton-cg": 20, "saga": 100_000}


class SklearnBackend(Backend):
    name = "sklearn"

    def version(self) -> str:
        return str(sklearn.__version__)

    def fit(self, problem: Problem, training: Training) -> Fit:
        most = sum(MOST_ITERATIONS.values())
        training = replace(training, steps=most, stop_early=False, batch_size=None)
        # SciPy's sparse products use one thread, and idle ones spin.
        alone = problem.sparse or too_small_for_threads(problem, training)
        with cores() if alone else scipy_on_one_thread():  # within `cores`, all BLAS has one
            return _train(problem, training)


def _train(problem: Problem, training: Training) -> Fit:
    solver = "saga" if problem.l1 else "lbfgs"
    trace = Trace(problem, training)
    theta, iterations = _solve(problem, training, solver, training.start, trace)
    notes: tuple[str, ...] = ()
    more = 0
    # L-BFGS also stops when the objective has no digits left to change, whatever `tol` says.
    if solver == "lbfgs" and np.linalg.norm(stationarity(problem, theta)) > 5 * training.tol:
        notes = (f"L-BFGS stalled after {iterations:,} iterations, and newton-cg finished.",)
        theta, more = _solve(problem, training, "newton-cg", theta, trace)
    # saga watches only the weights, so it stops at once when they are all zero.
    if solver == "saga" and problem.intercept and not theta[:-1].any():
        notes = ("saga stopped with every weight at zero, and newton-cg fitted the intercept.",)
        blank = replace(problem.local_rows, X=np.zeros((problem.n_rows, 1)))
        alone = replace(problem, rows=blank, l1_ratio=0.0)
        fitted, more = _solve(alone, training, "newton-cg", alone.zeros(), trace)
        theta[-1] = fitted[-1]
    if iterations + more > trace.step:
        trace.iterate(theta[:-1], theta[-1], iterations + more - trace.step)
    return trace.finish(_settings(problem, training, solver), notes=notes, own_solver=True)


def _solve(
    problem: Problem, training: Training, solver: str, start: Theta, trace: Trace
) -> tuple[Theta, int]:
    rows = problem.local_rows
    X, offset = rows.X.astype(training.dtype, copy=False), np.zeros(problem.n_features)
    if isinstance(X, Sparse):  # it cannot centre them, but a free intercept absorbs the difference
        X, offset = _narrow(X.matrix), X.offset
    # saga's step size is safe for weights up to 1.
    largest = 1.0 if rows.weights is None else float(rows.weights.max())
    model = LogisticRegression(
        C=problem.C * largest,
        l1_ratio=problem.l1_ratio if problem.penalised else 0.0,
        fit_intercept=problem.intercept,
        solver=solver,
        tol=_tolerance(solver, training.dtype),
        max_iter=MOST_ITERATIONS[solver],
        random_state=training.seed,
        warm_start=True,
    )
    model.coef_ = start[:-1].T.astype(training.dtype)
    model.intercept_ = (start[-1] - offset @ start[:-1]).astype(training.dtype)
    if solver == "lbfgs":
        model.set_callbacks(_Recorder(trace, offset))
    with warnings.catch_warnings(action="ignore"):  # whether it converged is for the judge to say
        model.fit(X, rows.y, None if rows.weights is None else rows.weights / largest)
    return _theta(model, offset), int(model.n_iter_.max())


def _tolerance(solver: str, dtype: str) -> float:
    if solver != "saga":
        return TOLERANCE[solver]
    # saga has no other way to stop, and its weights never change by less than their rounding.
    return max(TOLERANCE[solver], 10 * float(np.finfo(dtype).eps))


def _narrow(matrix: Any) -> Any:
    """saga takes only 32-bit indices."""
    indices = safely_cast_index_arrays(matrix, np.int32)
    return type(matrix)((matrix.data, *indices), matrix.shape)


def _theta(model: Any, offset: Any) -> Theta:
    W = np.atleast_2d(model.coef_).T.astype(np.float64)
    return np.vstack([W, model.intercept_ + offset @ W])


class _Recorder:
    """The true weights after each iteration. Refitting with `max_iter=1` would reset L-BFGS."""

    def __init__(self, trace: Trace, offset: Any) -> None:
        self._trace, self._offset = trace, offset

    def on_fit_task_end(self, estimator: Any, context: Any, *, fitted_estimator: Any) -> None:
        if context.task_name == "lbfgs-iter" and fitted_estimator is not None:
            theta = _theta(fitted_estimator, self._offset)
            self._trace.iterate(theta[:-1], theta[-1])

    def on_fit_task_begin(self, estimator: Any, context: Any) -> None: ...

    def setup(self, estimator: Any, context: Any) -> None: ...

    def teardown(self, estimator: Any, context: Any) -> None: ...


def _settings(problem: Problem, training: Training, solver: str) -> str:
    arguments = [f"C={problem.C:g}" if problem.penalised else "C=np.inf"]
    if problem.l1:
        arguments.append(f"l1_ratio={problem.l1_ratio:g}")
    if not problem.intercept:
        arguments.append("fit_intercept=False")
    arguments += [f"solver='{solver}'", f"tol={_tolerance(solver, training.dtype):.2g}"]
    return f"LogisticRegression({', '.join(arguments)}, max_iter={MOST_ITERATIONS[solver]})"

"""Buggy plug-ins are named for what they do, and healthy runs are never accused."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from logitlab.backends.base import Backend
from logitlab.backends.numpy_backend import NumpyBackend
from logitlab.core.explain.diagnosis import diagnose
from logitlab.core.options import TrainingOptions
from logitlab.core.planning import plan
from logitlab.core.rows import Rows
from logitlab.core.solver import solve
from logitlab.core.trace import Trace
from logitlab.core.truth import Truth
from support import make_problem


class Buggy(Backend):
    def __init__(self, bug):
        self.bug = bug

    def gradient(self, problem, theta, batch):
        bug, rows = self.bug, problem.rows if batch is None else problem.rows[batch]
        k = theta.shape[1]
        z, Y = rows.X @ theta[:-1] + theta[-1], np.eye(problem.n_classes)[rows.y][:, -k:]
        link = expit if k == 1 or bug == "one_vs_rest" else lambda z: softmax(z, axis=1)
        errors = {"sigmoid_missing": z, "sigmoid_twice": link(link(z))}.get(bug, link(z)) - (
            1 - Y if bug == "flipped" else Y
        )
        weights = np.ones(len(z)) if rows.weights is None or bug == "row_weights" else rows.weights
        errors *= weights[:, None] / weights.sum()
        l2 = problem.l2 * {"penalty_missing": 0, "penalty_strength": 2}.get(bug, 1)
        l2 *= problem.total_weight / problem.n_rows if bug == "row_weights" else 1
        intercept = errors.sum(axis=0) + l2 * theta[-1] * (bug == "intercept_penalized")
        slope = np.vstack(
            [rows.X.T @ errors + l2 * theta[:-1], intercept * (bug != "intercept_missing")]
        )
        return -slope if bug == "wrong_sign" else slope

    def fit(self, problem, training):
        theta = previous = training.start
        trace = Trace(problem, training)
        for leg in trace.legs():
            for batch in leg:
                stepped = theta - training.lr * self.gradient(problem, theta, batch)
                theta, previous = stepped + training.momentum * (stepped - previous), stepped
            trace.record(theta[:-1], theta[-1])
        return trace.finish()


class Liblinear(Backend):
    def fit(self, problem, training):
        model = LogisticRegression(C=problem.C, solver="liblinear").fit(problem.X, problem.y)
        trace = Trace(problem, training)
        trace.iterate(model.coef_.T, model.intercept_, int(model.n_iter_[0]))
        return trace.finish(own_solver=True)


def codes(backend, problem, **options):
    truth = Truth.of(problem, solve(problem), None, options.get("dtype", "float64"))
    fit = backend.train(problem, plan(problem, truth, TrainingOptions(**options), 0).training)
    found = diagnose(problem, list(fit.path), fit.steps.tolist(), truth.solution.theta)
    return [cause.code for cause in found.causes] if found else []


RECIPES = {
    "unfinished": {"optimizer": "gd", "lr": 0.1, "steps": 10},
    "random start": {"optimizer": "nesterov", "lr": 0.1, "steps": 3, "init": "normal"},
    "momentum": {"optimizer": "nesterov", "lr": 0.5, "steps": 600},
    "sparse log": {"optimizer": "gd", "lr": 1.0, "steps": 1500, "log_every": 100},
}
BUGS = ["sigmoid_missing", "flipped", "penalty_missing", "penalty_strength", "intercept_missing"]


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("bug", [*BUGS, "intercept_penalized", "sigmoid_twice", "row_weights"])
def test_a_bug_is_named(bug, recipe):
    problem = make_problem(C=0.1, weighted=bug == "row_weights")
    assert codes(Buggy(bug), problem, **RECIPES[recipe]) == [bug]


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_sigmoid_for_each_class_is_named(recipe):
    problem = make_problem(classes=3, C=0.1)
    assert codes(Buggy("one_vs_rest"), problem, **RECIPES[recipe]) == ["one_vs_rest"]


def test_the_wrong_sign_is_named():
    assert codes(Buggy("wrong_sign"), make_problem(), **RECIPES["unfinished"]) == ["wrong_sign"]


def test_a_missing_sigmoid_shows_through_the_noise_of_batches():
    options = {"lr": 0.01, "steps": 2000, "batch_size": 100}
    assert codes(Buggy("sigmoid_missing"), make_problem(), **options)[0] == "sigmoid_missing"


def test_a_solver_of_its_own_is_judged_by_where_it_ends():
    assert codes(Liblinear(), make_problem(C=0.05)) == ["intercept_penalized"]


def test_wide_sparse_rows():
    problem = make_problem(n=300, d=2000, sparse=True)
    options = {"optimizer": "nesterov", "lr": 0.01, "steps": 5}
    assert codes(Buggy("sigmoid_missing"), problem, **options) == ["sigmoid_missing"]


@pytest.mark.parametrize("seed", [*range(60), 381, 913])
def test_a_healthy_run_is_never_accused(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    optimizer = pick("gd", "gd", "nesterov", "adam", "lbfgs")
    problem = make_problem(
        n=pick(60, 400),
        d=pick(1, 2, 6),
        classes=pick(2, 2, 3),
        seed=seed,
        weighted=pick(False, True),
        C=pick(0.05, 1, 100, np.inf),
        l1_ratio=pick(0, 0, 0.5, 1) * (optimizer in ("gd", "nesterov")),
        intercept=pick(True, True, False),
        multiclass=pick("multinomial", "ovr"),
    )
    X = (problem.X + pick(0, 0, 5)) * pick(1, 10 ** rng.uniform(-1, 2, problem.n_features))
    problem = replace(problem, rows=Rows(X, problem.y, problem.rows.weights))
    options = {"steps": pick(1, 2, 5, 30, 200), "log_every": pick(None, None, 2, 30, 200)}
    options |= {"init": pick("zeros", "zeros", "ones", "normal")}
    if optimizer != "lbfgs":
        options |= {"lr": pick(None, None, 1e-4, 30.0), "batch_size": pick(None, None, 16)}
    dtype = pick("float64", "float32")
    assert codes(NumpyBackend(), problem, optimizer=optimizer, dtype=dtype, **options) == []

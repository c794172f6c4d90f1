"""The three gradient backends against an update rule written here, from the papers' formulas."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax

import logitlab
from logitlab.backends.registry import find
from logitlab.core.problem import Problem
from logitlab.core.rows import Rows
from logitlab.core.training import Training, batch_order
from logitlab.experiments.runner import Runner
from support import make_data, make_problem

STEPS = 120
RECIPES = {
    "gd": {"optimizer": "gd", "lr": 0.3},
    "nesterov": {"optimizer": "nesterov", "lr": 0.3, "momentum": 0.8},
    "adam": {"optimizer": "adam", "lr": 0.03},
    "adam on batches": {"optimizer": "adam", "lr": 0.03, "batch_size": 32},
}
gradient_backends = pytest.mark.parametrize("backend", ["numpy", "torch", "tensorflow"])


def train(backend, problem, training):
    with Runner([find(backend)]) as runner:
        return runner.run(problem, training)[backend]


def textbook_path(problem, training):
    n = problem.n_rows
    X, Y = np.c_[problem.X, np.ones(n)], np.eye(problem.n_classes)[problem.y]
    weights = problem.local_rows.weights
    batches = batch_order(n, training.batch_size or n, training.seed)
    path, velocity, square = [training.start], 0, 0
    for t in range(1, training.steps + 1):
        theta, rows = path[-1], next(batches)
        z = X[rows] @ theta
        errors = expit(z) - Y[rows, 1:] if z.shape[1] == 1 else softmax(z, axis=1) - Y[rows]
        slope = (X[rows].T * weights[rows]) @ errors / (len(rows) * weights.mean())
        slope[:-1] += theta[:-1] / (problem.C * weights.sum())
        if training.optimizer == "adam":
            velocity, square = 0.9 * velocity + 0.1 * slope, 0.999 * square + 0.001 * slope**2
            move = velocity / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
        else:
            velocity = training.momentum * velocity + slope
            move = slope + training.momentum * velocity
        path.append(theta - training.lr * move)
    return np.array(path)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("recipe", RECIPES)
@gradient_backends
def test_every_step_is_the_textbooks(backend, recipe, classes):
    problem = make_problem(classes=classes, weighted=True, C=0.5)
    start = np.random.default_rng(1).normal(size=problem.zeros().shape)
    training = Training(steps=STEPS, start=start, log_every=1, **RECIPES[recipe])
    fit = train(backend, problem, training)
    assert fit.steps.tolist() == list(range(STEPS + 1))
    assert np.abs(fit.path - textbook_path(problem, training)).max() < 1e-11


@pytest.mark.parametrize(("dtype", "limit"), [("float64", 1e-10), ("float32", 1e-4)])
@gradient_backends
def test_a_row_that_would_freeze_bceloss_still_pulls(backend, dtype, limit):
    X, y = make_data()
    X[0], y[0] = 15.0, 0  # from ones, its logit is wrong by 61
    problem = Problem(Rows(X, y, np.ones(len(y))), 2)
    training = Training("gd", 0.3, STEPS, np.ones((5, 1)), dtype=dtype)
    fit = train(backend, problem, training)
    assert np.abs(fit.theta - textbook_path(problem, training)[-1]).max() < limit


def test_torch_leaves_bceloss_only_when_it_must_and_says_so():
    X, y = make_data(n=3000, d=2)
    usual = logitlab.compare(X, y, backends="torch", test_size=0).runs["torch"]
    assert "BCELoss" in usual.settings
    assert not usual.notes

    y = (X[:, 0] > 0).astype(int)
    X[0, 0], y[0] = 12.0, 0  # wrong by far more than 37 at the optimum
    run = logitlab.compare(X, y, backends="torch", test_size=0).runs["torch"]
    assert run.verdict == "optimal"
    assert X[0] @ run.coef[0] > 40
    assert "BCEWithLogitsLoss" in run.settings
    assert "BCEWithLogitsLoss" in run.notes[0]


def test_sklearns_curve_is_that_of_one_uninterrupted_run():
    from sklearn.linear_model import LogisticRegression

    problem = make_problem()
    fit = train("sklearn", problem, Training("gd", 0.1, 10, problem.zeros(), tol=1e-6))
    with pytest.warns(UserWarning, match="converge"):
        model = LogisticRegression(max_iter=4, tol=1e-12).fit(problem.X, problem.y)
    np.testing.assert_allclose(fit.path[4, :-1].T, model.coef_, rtol=1e-12)


@pytest.mark.parametrize("classes", [2, 3])
def test_sklearn_fits_the_intercept_when_l1_leaves_no_weight(classes):
    X, y = make_data(classes=classes)
    run = logitlab.compare(X, y, backends="sklearn", C=1e-4, l1_ratio=1, test_size=0).runs[
        "sklearn"
    ]
    shares = np.log(np.bincount(y))
    assert (run.verdict, run.coef.any()) == ("optimal", False)
    expected = np.diff(shares) if classes == 2 else shares - shares.mean()
    np.testing.assert_allclose(run.intercept, expected, atol=1e-8)


def test_saga_takes_sparse_rows_with_64_bit_indices():
    X, y = make_data(density=0.5)
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    assert logitlab.compare(X, y, backends="sklearn", l1_ratio=0.5, test_size=0).agree


@pytest.mark.parametrize(("dtype", "lr"), [("float32", 1e9), ("float64", 1e40)])
@gradient_backends
def test_weights_that_overflow_between_two_looks_have_diverged(backend, dtype, lr):
    options = {"dtype": dtype, "lr": lr, "steps": 50, "log_every": 50}
    run = logitlab.compare(*make_data(), backends=backend, **options).runs[backend]
    assert run.verdict == "diverged", run.causes


def test_torchs_line_search_does_not_overflow_float32():
    X, y = make_data()
    options = {"dtype": "float32", "optimizer": "lbfgs", "standardize": False}
    run = logitlab.compare(300 * X, y, backends="torch", **options).runs["torch"]
    assert run.verdict in ("optimal", "close"), run.causes


@pytest.mark.parametrize("optimizer", ["gd", "nesterov", "adam"])
def test_a_numpy_number_as_the_step_does_not_widen_float32(optimizer):
    options = {"backends": "numpy", "dtype": "float32", "optimizer": optimizer, "steps": 20}
    given, plain = (logitlab.compare("wine", lr=lr, **options) for lr in (np.float64(0.1), 0.1))
    assert np.array_equal(given.runs["numpy"].coef, plain.runs["numpy"].coef)


def test_numpy_takes_the_same_steps_on_rows_that_fill_several_blocks():
    problem = make_problem(n=6000, d=100, classes=3, weighted=True)
    assert len(list(problem.local_rows.blocks())) > 2
    training = Training("gd", 0.3, 5, problem.zeros(), log_every=1)
    fit = train("numpy", problem, training)
    assert np.abs(fit.path - textbook_path(problem, training)).max() < 1e-13

"""The solver's answers, against solvers that share no code with it."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

from logitlab import InputError
from logitlab.core.objective import gradient, objective
from logitlab.core.problem import Problem
from logitlab.core.rows import Rows
from logitlab.core.solver import gap_bound, solve
from logitlab.core.solver.frames import dense
from support import make_data, make_problem, real_file

from .oracle import Oracle

OBJECTIVES = {
    "l2": {},
    "none": {"C": np.inf},
    "l1": {"C": 0.2, "l1_ratio": 1.0},
    "elastic": {"C": 0.15, "l1_ratio": 0.7},
    "no intercept": {"intercept": False},
    "weighted": {"weighted": True},
    "sparse": {"sparse": True},
}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", OBJECTIVES)
def test_the_weights_and_zeros_are_those_of_a_high_precision_solve(name, classes):
    problem = make_problem(n=50, d=4, classes=classes, seed=1, **OBJECTIVES[name])
    solution, oracle = solve(problem), Oracle(replace(problem, rows=dense(problem.rows)))
    theta, best = oracle.optimum(problem.zeros())
    if classes == 3:
        free = theta[-1:] if problem.penalised else theta
        free -= free.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(solution.theta, theta, atol=1e-9)
    assert solution.certified
    assert oracle.value(solution.theta) - best <= solution.gap_bound < 1e-12
    assert solution.objective == pytest.approx(float(best), rel=1e-14)
    if problem.l1:
        assert 0 < (theta[:-1] == 0).sum() < theta[:-1].size
        np.testing.assert_array_equal(solution.theta[:-1] == 0, theta[:-1] == 0)


def test_weighted_maximum_likelihood_is_that_of_statsmodels():
    X, y = make_data(500, 6)
    X, weights = X * np.geomspace(1e-3, 1e3, 6) + 5, np.arange(500) % 3 + 1.0
    model = sm.GLM(
        y, sm.add_constant(X, prepend=False), sm.families.Binomial(), freq_weights=weights
    )
    theta = solve(Problem(Rows(X, y, weights), 2, C=np.inf)).theta
    np.testing.assert_allclose(theta[:, 0], model.fit(tol=1e-13).params, rtol=1e-8)


def test_multinomial_maximum_likelihood_is_that_of_statsmodels():
    problem = make_problem(500, 5, classes=4, C=np.inf)
    model = sm.MNLogit(problem.y, sm.add_constant(problem.X, prepend=False))
    theta = solve(problem).theta
    np.testing.assert_allclose(theta[:, 1:] - theta[:, :1], model.fit(disp=0).params, atol=1e-9)
    np.testing.assert_allclose(theta.sum(axis=1), 0, atol=1e-14)


def test_one_against_rest_is_one_fit_per_class():
    problem = make_problem(classes=3, multiclass="ovr")
    solution = solve(problem)
    for own, theta in enumerate(solution.theta.T):
        peer = LogisticRegression(solver="newton-cholesky", tol=1e-14)
        peer.fit(problem.X, problem.y == own)
        np.testing.assert_allclose(theta, np.append(peer.coef_, peer.intercept_), atol=1e-9)
    assert solution.certified
    assert solution.objective == pytest.approx(objective(problem, solution.theta), rel=1e-14)


def test_with_no_penalty_duplicate_columns_share_their_weight_and_a_constant_gets_none():
    problem = make_problem(C=np.inf)
    X = np.column_stack([problem.X, problem.X[:, 0], np.full(200, 0.1)])
    solution, w = solve(replace(problem, rows=Rows(X, problem.y))), solve(problem).theta[:, 0]
    assert solution.certified
    expected = [w[0] / 2, *w[1:-1], w[0] / 2, 0, w[-1]]
    np.testing.assert_allclose(solution.theta[:, 0], expected, atol=1e-10)


def test_an_intercept_stuck_at_zero_gets_no_certificate():
    table = pl.read_csv(real_file("Default.csv"))
    X = table.select(pl.col("student") == "Yes", "balance", "income").to_numpy().astype(float)
    y = (table["default"] == "Yes").to_numpy().astype(np.intp)
    problem = Problem(Rows((X - X.mean(axis=0)) / X.std(axis=0), y), 2)
    stuck = solve(replace(problem, intercept=False)).theta
    assert np.abs(gradient(problem, stuck)[:-1]).max() < 1e-12
    above = objective(problem, stuck) - solve(problem).objective
    assert above == pytest.approx(0.60, abs=0.01)
    assert above <= gap_bound(problem, stuck) < above + 1e-12
    assert solve(problem, start=stuck).objective == pytest.approx(
        solve(problem).objective, rel=1e-14
    )


@pytest.mark.parametrize("keep", [slice(100), slice(None)], ids=["complete", "one class apart"])
def test_separable_data_with_no_penalty_get_no_certificate(keep):
    X, y = load_iris(return_X_y=True)
    solution = solve(Problem(Rows(X[keep], y[keep]), int(y[keep].max()) + 1, C=np.inf))
    assert not solution.certified
    assert solution.gap_bound == np.inf


def test_the_path_leads_from_the_start_to_the_answer():
    problem = make_problem(classes=3)
    solution = solve(problem)
    values = [objective(problem, theta) for theta in solution.path]
    assert not solution.path[0].any()
    assert solution.path[-1] is solution.theta
    assert len(solution.path_seconds) == len(values)
    assert np.diff(values).max() < 1e-15


@pytest.mark.parametrize("shape", [(50, 3), (40, 4000), (60_000, 80)])
@pytest.mark.parametrize(("value", "words"), [(np.nan, "NaN"), (np.inf, "NaN"), (1e200, "large")])
def test_a_value_that_cannot_be_used_is_refused_by_its_column(shape, value, words):
    X, y = make_data(*shape)
    X[21, 2] = value
    with pytest.raises(InputError, match=f"Feature 3 .*{words}"):
        solve(Problem(Rows(X, y), 2))


def test_a_class_with_no_weight_is_refused():
    X, y = make_data()
    with pytest.raises(InputError, match="Every class"):
        solve(Problem(Rows(X, y, y * 1.0), 2))

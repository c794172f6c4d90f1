"""The bound always holds, and `optimal` is never said of wrong weights."""

import numpy as np
import pytest

import logitlab
from logitlab.core.problem import Problem
from logitlab.core.rows import Rows
from logitlab.core.solver import gap_bound, solve
from logitlab.core.statistics.separation import separation
from support import make_data, make_problem

from .awkward import COLUMNS, awkward_data, awkward_options, awkward_problem
from .oracle import Oracle

# Rounding outside the iteration once broke the bound on these.
HARD_SEEDS = [379, 393, 550, 1294, 1902, 2377, 2587, 4891]


def checked(problem, gap=None):
    """The solution, once the oracle has confirmed all that it claims."""
    solution = solve(problem, gap=gap)
    if not problem.penalised and separation(problem) is not None:
        assert not solution.certified
        return solution
    oracle = Oracle(problem)
    theta, best = oracle.optimum(solution.theta)
    assert oracle.value(solution.theta) - best <= solution.gap_bound
    if solution.certified:
        assert solution.gap_bound <= (gap or 1e-8) * best
    if solution.certified and problem.l2 and not gap:
        assert np.abs(solution.theta - theta).max() <= 1e-4 * max(np.abs(theta).max(), 1e-8)
    return solution


def test_the_bound_holds_on_awkward_numbers_and_nearly_always_certifies():
    problems = [awkward_problem(seed) for seed in range(200)]
    certified = [checked(problem).certified for problem in problems]
    assert np.mean(certified, where=[problem.penalised for problem in problems]) > 0.9


@pytest.mark.parametrize("seed", HARD_SEEDS)
def test_the_bound_holds_where_rounding_is_worst(seed):
    checked(awkward_problem(seed))


def test_the_bound_holds_after_an_early_stop():
    for seed in range(170, 240):
        checked(awkward_problem(seed), gap=1e-2)


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
@pytest.mark.parametrize("C", [1e-8, 1.0, 1e12])
@pytest.mark.parametrize("kind", [kind for kind in COLUMNS if kind != "far"])
def test_one_awkward_column_is_certified(kind, C, l1_ratio):
    X, y = make_data(40, 3)
    X[:, 0] = COLUMNS[kind](X[:, 0], np.random.default_rng(0))
    assert checked(Problem(Rows(X, y), 2, C, l1_ratio)).certified


@pytest.mark.parametrize("C", [1e-8, 1.0, 1e12])
@pytest.mark.parametrize(("n", "d"), [(2, 1), (2, 5), (6, 15)])
def test_as_many_columns_as_rows_or_more_are_certified(n, d, C):
    X = np.random.default_rng(0).normal(size=(n, d))
    assert checked(Problem(Rows(X, np.arange(n) % 2), 2, C)).certified


@pytest.mark.parametrize("C", [1e-8, 1.0, np.inf])
def test_one_positive_in_ten_thousand(C):
    # Equal rows count as one weighted row, which spares the oracle.
    X, counts = np.random.default_rng(0).normal(size=(34, 2)), np.array([303] * 33 + [1])
    X[-1], y = [0.5, -0.3], (counts == 1).astype(np.intp)
    solution = solve(Problem(Rows(X.repeat(counts, axis=0), y.repeat(counts)), 2, C))
    oracle = Oracle(Problem(Rows(X, y, counts * 1.0), 2, C))
    theta, best = oracle.optimum(solution.theta)
    assert solution.certified
    assert oracle.value(solution.theta) - best <= solution.gap_bound
    np.testing.assert_allclose(solution.theta, theta, rtol=1e-8)


def test_weights_that_float64_cannot_hold_are_not_certified():
    X, y = make_data(40, 1)
    solution = checked(Problem(Rows(X + 1e15, y), 2))
    assert not solution.certified
    assert solution.gap_bound < np.inf


def test_any_weights_get_a_tight_bound():
    problem = make_problem(n=30, d=2, classes=3, l1_ratio=0.5)
    oracle, theta = Oracle(problem), np.random.default_rng(0).normal(size=(3, 3))
    above = oracle.value(theta) - oracle.optimum(theta)[1]
    assert above <= gap_bound(problem, theta) < above + 1e-12
    assert gap_bound(problem, theta * np.nan) == np.inf


def wrongly_optimal(seed):
    """The backends that `compare` calls optimal, and those of them that the oracle does not."""
    (X, y), options = awkward_data(seed), awkward_options(seed)
    result = logitlab.compare(
        X, y, backends="numpy", test_size=0, standardize=False, max_steps=500, **options
    )
    problem = Problem(Rows(X, y), int(y.max()) + 1, **options)
    optimal = {name: run for name, run in result.runs.items() if run.verdict == "optimal"}
    oracle, wrong = Oracle(problem), []
    for name, run in optimal.items():
        theta = np.vstack([np.array(run.coef).T, run.intercept])
        optimum, best = oracle.optimum(theta)
        off = np.abs(theta - optimum).max() / max(np.abs(optimum).max(), 1e-8)
        if oracle.value(theta) > best * (1 + 1e-4) or (problem.l2 and off > 2e-4):
            wrong.append((seed, name))
    return list(optimal), wrong


def test_compare_never_calls_wrong_weights_optimal():
    outcomes = [wrongly_optimal(seed) for seed in range(40)]
    assert not [case for _, wrong in outcomes for case in wrong]
    assert sum("numpy" in optimal for optimal, _ in outcomes) >= 5

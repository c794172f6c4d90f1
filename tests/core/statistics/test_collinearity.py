import numpy as np
import pytest
from scipy import sparse as sp

from logitlab.core.losses import scores
from logitlab.core.options import ObjectiveOptions
from logitlab.core.posing import pose
from logitlab.core.rows import Rows, Sparse
from logitlab.core.statistics.collinearity import MAX_FEATURES, null_space

RNG = np.random.default_rng(0)
A, B, C = RNG.normal(size=(3, 400))
YEAR = RNG.integers(1990, 2021, 400).astype(float)
START = 1.7e12 + RNG.integers(0, 10**6, 400)
LEVELS = np.eye(3)[RNG.integers(3, size=400)].T

# The columns, and the features that some relation involves, and the number of relations.
CASES = {
    "independent": ([A, B, C], [], 0),
    "copy": ([A, B, A], [0, 2], 1),
    "sum": ([A, B, C, 0.1 * A + 7 * B], [0, 1, 3], 1),
    "extreme units": ([1e-12 * A, 1e12 * A, 1e-12 * B, 1e12 * C, 3e11 * A], [0, 1, 4], 2),
    "small part": ([1e6 * A, B, 1e6 * A + B, C], [0, 1, 2], 1),
    "kelvin": ([A, A + 273.15, B], [0, 1], 1),
    "constant": ([A, np.full(400, 0.1), np.zeros(400)], [1, 2], 2),
    "all levels": ([*LEVELS, A], [0, 1, 2], 1),
    "timestamps": ([START, START + np.round(1e4 * A), B], [], 0),
    "duration": ([START, START + np.round(1e4 * A), np.round(1e4 * A), B], [0, 1, 2], 1),
    "delay": ([START, START + 5, B], [0, 1], 1),
    "polynomial": ([YEAR, YEAR**2, YEAR**3, YEAR**4], [], 0),
    "polynomial and copy": ([YEAR, YEAR**2, YEAR**3, YEAR**4, A, 2 * A], [4, 5], 1),
    "nearly": ([A, A + 1e-9 * B, C], [], 0),
    "nearly and exactly": ([A, A + 1e-9 * B, C, -C], [2, 3], 1),
}


def problem_of(X, sparse=False, **options):
    features = Sparse(sp.csr_array(X), np.zeros(X.shape[1])) if sparse else X
    rows = Rows(features, np.arange(len(X)) % 2)
    return pose(rows, [0, 1], ObjectiveOptions(**options)).problem


@pytest.mark.parametrize("form", ["standardised", "raw", "sparse"])
@pytest.mark.parametrize("case", CASES)
def test_finds_exact_relations_and_no_others(case, form):
    columns, involved, count = CASES[case]
    X = np.column_stack(columns)
    problem = problem_of(X, form == "sparse", standardize=form != "raw")
    basis = null_space(problem)
    assert basis.shape == (len(columns) + 1, count)
    assert np.flatnonzero(basis[:-1].any(axis=1)).tolist() == involved
    np.testing.assert_allclose(basis.T @ basis, np.eye(count), atol=1e-12)
    size = scores(np.abs(X if form == "sparse" else problem.X), np.abs(basis)).max(axis=0)
    assert (np.abs(scores(problem.X, basis)) <= 1e-13 * size).all()


def test_without_an_intercept_a_constant_is_a_feature_like_any_other():
    assert null_space(problem_of(np.c_[LEVELS.T, A], intercept=False)).shape == (5, 0)
    basis = null_space(problem_of(np.c_[LEVELS.T, np.ones(400)], intercept=False))
    np.testing.assert_allclose(np.abs(basis[:, 0]), [0.5, 0.5, 0.5, 0.5, 0])


def test_one_row_in_many_breaks_a_relation():
    X = np.random.default_rng(0).normal(size=(100_000, 3))
    X[:, 2] = X[:, 0]
    assert null_space(problem_of(X)).shape[1] == 1
    X[54_321, 2] += 1e-3
    assert null_space(problem_of(X)).shape[1] == 0


def test_fewer_rows_than_columns():
    problem = problem_of(np.random.default_rng(0).normal(size=(20, 90)))
    basis = null_space(problem)
    assert basis.shape == (91, 71)
    np.testing.assert_allclose(scores(problem.X, basis), 0, atol=1e-11)


def test_does_not_try_past_the_limit():
    assert null_space(problem_of(np.ones((4, MAX_FEATURES + 1)))) is None
    assert null_space(problem_of(np.eye(MAX_FEATURES + 9, MAX_FEATURES + 1), sparse=True)) is None


def test_does_not_guess_where_squares_underflow():
    assert null_space(problem_of(1e-170 * np.c_[A, B], standardize=False)) is None

import math
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import sparse as sp
from scipy.optimize import linprog
from sklearn import datasets

from logitlab.core import rows as rows_module
from logitlab.core.errors import InputError
from logitlab.core.options import ObjectiveOptions
from logitlab.core.posing import pose
from logitlab.core.rows import Rows, Sparse
from logitlab.core.statistics import constraints, working_set
from logitlab.core.statistics import separation as module
from logitlab.core.statistics.separation import separation
from support import make_data


@dataclass
class Remote:
    """Rows that, like a cluster's, can be reached only block by block."""

    rows: Rows

    def __getattr__(self, name):
        if name not in ("shape", "sum", "gather"):
            raise AttributeError(name)
        return getattr(self.rows, name)

    def map(self, function, *args):
        return Remote(self.rows.map(function, *args))


def decide(X, y, sparse=False, remote=False, weights=None, **options):
    X, y = np.asarray(X, dtype=float), np.asarray(y, dtype=np.intp)
    rows = Rows(Sparse(sp.csr_array(X), np.zeros(X.shape[1])) if sparse else X, y, weights)
    classes, objective = range(y.max() + 1), ObjectiveOptions(C=math.inf, **options)
    return separation(pose(Remote(rows) if remote else rows, classes, objective).problem)


def by_simplex(X, y, intercept=True):
    """(n, classes - 1): the inequalities that can be strict, from HiGHS on the whole programme."""
    k, X = y.max() + 1, np.c_[X, np.full(len(X), float(intercept))]
    row, other = np.nonzero(y[:, None] != np.arange(k))
    signs = np.eye(k)[y[row]] - np.eye(k)[other]
    A = sp.csr_array((X[row, :, None] * signs[:, None, :]).reshape(len(row), -1))
    m, p = A.shape
    result = linprog(
        np.r_[np.zeros(p), -np.ones(m)],
        sp.hstack([-A, sp.eye_array(m)]),
        np.zeros(m),
        bounds=[(None, None)] * p + [(0, 1)] * m,
    )
    return (result.x[p:] > 0.5).reshape(len(y), k - 1)


def small_table(seed):
    """Whole numbers and rare levels, so that ties abound and every outcome occurs."""
    rng = np.random.default_rng(seed)
    k, d = rng.choice([2, 2, 3, 4]), rng.integers(1, 8)
    n = rng.choice([8, 20, 50, 120])
    X = rng.integers(rng.choice([-2, 0], d), 3, (n, d)) * (
        rng.random((n, d)) < rng.choice([0.06, 0.5, 1], d)
    )
    noise = rng.choice([0.01, 0.5, 3]) * rng.gumbel(size=(n, k))
    y = (X @ rng.integers(-2, 3, (d, k)) + noise).argmax(axis=1)
    y[:k] = y[:k] if len(set(y)) == k else np.arange(k)
    return X, np.unique(y, return_inverse=True)[1], rng


def check_against_simplex(seed):
    X, y, rng = small_table(seed)
    intercept, standardize, sparse, remote = (rng.random(4) < [0.75, 0.5, 0.3, 0.3]).tolist()
    offsets = rng.choice([0, 1.7e9], X.shape[1]) * (intercept and not sparse)
    units = 2.0 ** rng.choice([-40, 0, 40], X.shape[1])
    found = decide(
        (X + offsets) * units, y, sparse, remote, intercept=intercept, standardize=standardize
    )
    strict = by_simplex(X, y, intercept)
    assert (found is not None) == strict.any(), seed
    if found is None:
        return "none"
    assert (found.complete, found.n_perfect) == (strict.all(), strict.all(axis=1).sum()), seed
    assert (by_simplex(X[:, found.columns], y, intercept) == strict).all(), seed
    return "complete" if found.complete else "quasi"


@pytest.mark.parametrize("path", ["all rows", "added rows", "wide"])
def test_agrees_with_a_simplex_solver(path, monkeypatch):
    if path == "added rows":
        monkeypatch.setattr(working_set, "_MIN_BATCH", 2)
        monkeypatch.setattr(working_set, "_ROWS_PER_COLUMN", 1)
    if path == "wide":
        monkeypatch.setattr(module, "MAX_DENSE_UNKNOWNS", -1)
    outcomes = {check_against_simplex(seed) for seed in [*range(70), 92, 193, 235, 343]}
    assert outcomes == {"none", "quasi", "complete"}


@pytest.mark.parametrize("d", [1, 5])
@pytest.mark.parametrize("gap", [1e-4, 1e-8, 1e-11, 0, -1e-11, -1e-8, -1e-4])
def test_tells_a_tiny_gap_from_a_tie_and_from_a_tiny_overlap(gap, d):
    rng = np.random.default_rng(d)
    X, edge, w = rng.normal(size=(300, d)), rng.normal(size=(20, d)), np.full(d, d**-0.5)
    edge -= np.outer(edge @ w, w)
    found = decide(np.r_[X, edge + gap * w, edge - gap * w], np.r_[X @ w > 0, [1] * 20, [0] * 20])
    if gap < 0:
        assert found is None
    else:
        assert (found.complete, found.n_perfect) == ((True, 340) if gap else (False, 300))


def test_one_row_in_many_decides_either_way():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200_000, 6))
    y = X[:, 1] + X[:, 4] > 0
    found = decide(X, y)
    assert (found.complete, found.columns, found.n_perfect) == (True, (1, 4), len(y))
    y[123_457] ^= True
    assert decide(X, y) is None
    y = rng.random(len(y)) < 0.5
    X[:, 2] = 1e-12 * (np.arange(len(y)) == 123_457)
    found = decide(X, y, standardize=False)
    assert (found.complete, found.columns, found.n_perfect) == (False, (2,), 1)
    X[np.flatnonzero(y != y[123_457])[777], 2] = 1e-12
    assert decide(X, y, standardize=False) is None


def test_sorted_rows_in_many_blocks(monkeypatch):
    monkeypatch.setattr(rows_module, "BLOCK_CELLS", 1000)
    x = np.arange(20_000.0)
    found = decide(np.c_[np.sin(x), x], x // 7000, remote=True)
    assert (found.complete, found.columns, found.classes) == (True, (1,), (0, 1, 2))


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("degree", [3, 4])
def test_raw_powers_of_a_year_separate_as_many_runs_as_they_have_roots(degree, standardize):
    year = np.arange(1961.0, 2021).repeat(3)
    X = year[:, None] ** np.arange(1, degree + 1)
    for runs in (degree + 1, degree + 2):
        found = decide(X, (year - 1961) * runs // 60 % 2, standardize=standardize)
        assert found.complete if runs == degree + 1 else found is None


def test_a_huge_outlier_hides_nothing():
    X, y = make_data()
    X[0, 0] = 1e15
    assert decide(X, y, standardize=False) is None
    assert decide(X, X[:, 0] > 0.3, standardize=False).complete


def test_a_row_without_weight_does_not_overlap():
    X, y = [[1], [2], [3], [4], [0]], [0, 0, 1, 1, 1]
    assert decide(X, y) is None
    assert decide(X, y, weights=np.array([1, 1, 1, 1, 0.0])).complete
    assert decide(X, y, weights=np.array([1, 1, 1, 1, 1e-30])) is None


def test_built_in_data():
    X, y = datasets.load_iris(return_X_y=True)
    found = decide(X, y)
    assert (found.complete, found.n_perfect, found.classes) == (False, 50, (0,))
    assert found.columns in [(2,), (3,)]
    assert decide(X[50:], y[50:] - 1) is None
    assert decide(*datasets.load_breast_cancer(return_X_y=True)).complete
    assert decide(*datasets.load_digits(return_X_y=True)).complete


def test_one_vs_rest_asks_about_each_class_alone():
    x = np.arange(30)
    assert decide(x[:, None], x // 10).complete
    found = decide(x[:, None], x // 10, multiclass="ovr")
    assert (found.complete, found.classes) == (False, (0, 2))


def test_wide_rows_name_few_columns():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 3000)), np.arange(60) % 2
    found = decide(X, y)
    assert found.complete
    assert len(found.columns) < 20
    assert by_simplex(X[:, found.columns], y).all()


def test_refuses_rather_than_guesses_past_the_limit(monkeypatch):
    monkeypatch.setattr(constraints, "MAX_CELLS", 100)
    with pytest.raises(InputError, match="Add a penalty"):
        decide(*make_data())

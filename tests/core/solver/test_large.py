"""The paths that only large problems take, each held against the conditions for an optimum."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax

from logitlab.core.objective import loss_and_gradient_sums, objective
from logitlab.core.problem import Problem
from logitlab.core.rows import Rows, Sparse, add
from logitlab.core.solver import fused, solve
from logitlab.core.solver.opening import SWEPT_CELLS
from logitlab.core.solver.sampling import STRIDE
from logitlab.experiments.benchmark.workloads import correlated, independent, sorted_rare, zipf
from support import make_problem


def rare_categories(rng):
    """Sorted by class, with levels of three rows each, which a sample of the rows will miss."""
    X, y = independent(rng, 40_000, 12)
    X[:, 6:] = 0
    for level in range(6, 12):
        X[
            [*np.flatnonzero(y == 0)[level * 99 + 20 :][:2], np.flatnonzero(y)[level * 77]], level
        ] = 1
    return X[np.argsort(y)], np.sort(y)


def timestamps(rng):
    X, y = independent(rng, 60_000, 10)
    X[:, 0] = np.round(1.7e9 + 1e5 * X[:, 0])
    return X, y


def wide(rng, outputs=1):
    X, y = independent(rng, 150, 4000, outputs)
    return X * np.geomspace(0.1, 3, 4000) + 1, y


def topics(rng):
    X, _ = zipf(rng, 1500, 2000)
    return X, (X @ rng.normal(size=(2000, 3))).argmax(axis=1)


def words_and_a_date(rng):
    X, y = zipf(rng, 3000, 6000)
    return sparse.hstack([X, 1.7e12 + 1e10 * rng.normal(size=(3000, 1))], format="csr"), y


def few_entries(rng):
    X, y = independent(rng, 1000, 200, 6)
    return sparse.csr_array(X * (rng.random(X.shape) < 0.03)), y


CASES = {
    "correlated": (lambda rng: correlated(rng, 60_000, 70), {}),
    "sorted and rare": (lambda rng: sorted_rare(rng, 60_000, 10), {}),
    "rare categories": (rare_categories, {}),
    "rare categories, no penalty": (rare_categories, {"C": np.inf}),
    "timestamps": (timestamps, {}),
    "classes": (lambda rng: independent(rng, 12_000, 50, 8), {}),
    "classes, no intercept": (lambda rng: independent(rng, 3000, 50, 8), {"intercept": False}),
    "wide": (wide, {}),
    "wide, no intercept": (wide, {"intercept": False}),
    "wide classes": (lambda rng: wide(rng, 3), {}),
    "wide, weak penalty": (lambda rng: independent(rng, 200, 4000), {"C": 1e8}),
    "wide l1": (wide, {"l1_ratio": 1.0}),
    "tall l1": (lambda rng: independent(rng, 20_000, 40, used=0.2), {"l1_ratio": 1.0, "C": 0.01}),
    "sparse": (lambda rng: zipf(rng, 4000, 6000), {}),
    "sparse l1": (lambda rng: zipf(rng, 4000, 3000), {"l1_ratio": 1.0}),
    "sparse classes, l1": (few_entries, {"l1_ratio": 1.0}),
    "sparse classes": (topics, {}),
    "sparse classes, elastic": (topics, {"l1_ratio": 0.5}),
}


def slopes(problem, X, theta):
    """The shortest subgradient on standardised columns, by the textbook's formulas."""
    W, s = theta[:-1], problem.rows.weights / problem.rows.weights.sum()
    z, Y = X @ W + theta[-1], np.eye(problem.n_classes)[problem.y]
    R = (expit(z) - Y[:, 1:] if problem.n_classes == 2 else softmax(z, axis=1) - Y) * s[:, None]
    X = X - X.mean(axis=0) if problem.intercept and not sparse.issparse(X) else X
    g = X.T @ R + problem.l2 * W
    g = np.where(W == 0, np.maximum(np.abs(g) - problem.l1, 0), g + problem.l1 * np.sign(W))
    spread = 1 if sparse.issparse(X) else np.maximum(X.std(axis=0), 1)[:, None]
    return np.append(g / spread, R.sum(axis=0) * problem.intercept)


@pytest.mark.parametrize("name", CASES)
def test_the_optimum_is_stationary_and_an_early_stop_is_within_its_bound(name):
    make, options = CASES[name]
    rng = np.random.default_rng(0)
    X, y = make(rng)
    features = Sparse(sparse.csr_array(X), np.zeros(X.shape[1])) if sparse.issparse(X) else X
    problem = Problem(Rows(features, y, rng.uniform(0.5, 2, len(y))), int(y.max()) + 1, **options)
    best = solve(problem)
    assert best.certified
    assert np.abs(slopes(problem, X, best.theta)).max() < 1e-10
    for gap in (1e-3, 1e-8):
        early = solve(problem, gap=gap)
        above = objective(problem, early.theta) - objective(problem, best.theta)
        assert early.certified
        assert above <= early.gap_bound <= gap * best.objective


@pytest.mark.parametrize("shape", [(600_000, 1), (3_000_000, 2)])
def test_many_rows_of_constant_columns_leave_the_intercept_alone(shape):
    y = (np.arange(shape[0]) % 4 == 0).astype(np.intp)
    solution = solve(Problem(Rows(np.ones(shape), y), 2, np.inf))
    assert solution.certified
    assert solution.theta.sum() == pytest.approx(np.log(1 / 3), rel=1e-9)


def test_a_column_of_dates_among_many_sparse_ones_is_certified():
    X, y = words_and_a_date(np.random.default_rng(0))
    assert solve(Problem(Rows(Sparse(sparse.csr_array(X), np.zeros(6001)), y), 2)).certified


@pytest.mark.parametrize("C", [1.0, 1e4, 1e8])
def test_wide_rows_that_contradict_each_other_hide_no_error_in_the_weights(C):
    X, y = independent(np.random.default_rng(0), 200, 3000)
    X[1], y[1] = X[0], 1 - y[0]
    span = np.linalg.qr(X[1:].T)[0]
    expected = span @ solve(Problem(Rows(X @ span, y), 2, C)).theta[:-1]
    solution = solve(Problem(Rows(X, y), 2, C))
    assert solution.certified
    np.testing.assert_allclose(solution.theta[:-1], expected, atol=5e-5 * np.abs(expected).max())


LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "beside NaN": lambda X: np.hstack([X, X * np.nan])[:, : X.shape[1]],
    "above NaN": lambda X: np.asfortranarray(np.vstack([X, X * np.nan]))[: len(X)],
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "sparse": lambda X: Sparse(sparse.csr_array(X * (X > 0)), X.mean(axis=0)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_compiled_kernels_give_the_sums_that_numpy_gives(layout):
    rng = np.random.default_rng(0)
    for n, d, k in [(1, 1, 1), (3, 9, 3), (33, 8, 1), (515, 7, 4), (700, 1, 11), (70, 1030, 1)]:
        X, y = LAYOUTS[layout](rng.normal(size=(n, d))), rng.integers(max(k, 2), size=n)
        for size, weights in [(0.1, None), (300, rng.random(n))]:
            rows, theta = Rows(X, y, weights), size * rng.normal(size=(d + 1, k))
            expected = loss_and_gradient_sums(rows, "binary" if k == 1 else "multinomial", theta)
            loss, gradient = fused.loss_and_gradient_sums(rows, theta)
            assert loss == pytest.approx(expected[0], rel=1e-12, abs=1e-300)
            np.testing.assert_allclose(gradient, expected[1], atol=1e-11)


@pytest.mark.parametrize("layout", ["C", "beside NaN"])
def test_the_compiled_hessian_is_that_of_the_textbook(layout):
    rng = np.random.default_rng(0)
    for n, d in [(1, 1), (3, 7), (32, 8), (33, 9), (515, 100), (70, 255)]:
        X, s = LAYOUTS[layout](rng.normal(size=(n, d))), rng.random(n)
        for size in (0.1, 300):
            theta, design = size * rng.normal(size=(d + 1, 1)), np.column_stack([X, np.ones(n)])
            z = design @ theta[:, 0]
            expected = design.T * (s * expit(z) * expit(-z)) @ design
            found = fused.hessian_sum(Rows(X, np.zeros(n, int), s), theta)
            np.testing.assert_allclose(
                found, expected, atol=1e-10 * np.abs(expected).max() + 1e-300
            )


def by_label(X, y):
    order = np.argsort(y, kind="stable")
    return X[order], y[order], None


def last_rows_flipped(X, y):
    return X, np.where(np.arange(len(y)) < 0.9 * len(y), y, 1 - y), None


def in_step_with_the_sample(X, y):
    X[:, 0] = np.arange(len(y)) % STRIDE == 1
    return X, y, None


def far_and_weighted(X, y):
    X[:, 0] += 1e4
    return X, y, np.random.default_rng(0).uniform(0.5, 2, len(y))


@pytest.mark.parametrize(
    "arranged", [None, by_label, last_rows_flipped, in_step_with_the_sample, far_and_weighted]
)
def test_weights_that_move_during_a_pass_end_within_the_bound_in_any_order_of_rows(arranged):
    X, y = independent(np.random.default_rng(0), SWEPT_CELLS // 32, 32)
    X, y, weights = arranged(X, y) if arranged else (X, y, None)
    problem = Problem(Rows(X, y, weights), 2)
    early = solve(problem, gap=1e-8)
    best = solve(problem, start=early.theta)
    assert early.certified
    above = objective(problem, early.theta) - objective(problem, best.theta)
    assert above <= early.gap_bound <= 1e-8 * best.objective
    if arranged in (None, far_and_weighted):
        assert len(early.path) == 2  # the start, and the one point that was evaluated


@dataclass(frozen=True)
class Partitions:
    """Rows that offer nothing but what `RowSource` names."""

    parts: tuple

    @property
    def shape(self):
        return sum(part.shape[0] for part in self.parts), self.parts[0].shape[1]

    def sum(self, function, *args):
        return reduce(add, self.gather(function, *args))

    def gather(self, function, *args):
        return [function(part, *args) for part in self.parts]

    def map(self, function, *args):
        return Partitions(tuple(function(part, *args) for part in self.parts))


@pytest.mark.parametrize(
    "options",
    [
        {"n": 20_000},
        {"n": 12_000, "d": 12, "classes": 6, "weighted": True},
        {"classes": 3, "multiclass": "ovr"},
        {"C": np.inf},
        {"l1_ratio": 1.0, "C": 0.05},
        {"n": 30, "d": 100},
        {"n": 300, "d": 1200, "l1_ratio": 0.5},
        {"n": 8000, "sparse": True},
    ],
    ids=str,
)
def test_any_row_source_gives_the_same_optimum(options):
    problem = make_problem(**options)
    pieces = np.array_split(np.argsort(problem.y), 3)
    spread = solve(replace(problem, rows=Partitions(tuple(problem.rows[rows] for rows in pieces))))
    assert spread.certified
    np.testing.assert_allclose(spread.theta, solve(problem).theta, atol=1e-8)

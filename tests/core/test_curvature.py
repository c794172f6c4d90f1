"""The smallest curvature, where there are too many weights for the Hessian's eigenvalues."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import load_digits

from logitlab.core import curvature
from logitlab.core.problem import Problem
from logitlab.core.rows import Rows, Sparse
from logitlab.core.solver import solve
from logitlab.experiments.benchmark.workloads import zipf
from support import make_problem


def word_counts():
    X, y = zipf(np.random.default_rng(0), 3000, 600)
    return Problem(Rows(Sparse(csr_array(X), X.mean(axis=0).A1), y), 2)


def raw_digits():
    X, y = load_digits(return_X_y=True)
    return Problem(Rows(X, y.astype(np.intp)), 10)


@pytest.mark.parametrize(
    ("make", "within"),
    [
        (word_counts, 1.5),
        (lambda: make_problem(100, 300, sparse=True), 5),
        (lambda: make_problem(100, 300, classes=3, multiclass="ovr"), 5),
        (lambda: make_problem(100, 300, intercept=False), 1.001),
        (raw_digits, 5),  # here it is a thousandth of λ
    ],
)
def test_the_bound_is_below_the_smallest_eigenvalue_and_near_it(make, within, monkeypatch):
    problem = make()
    optimum = solve(problem).theta
    exact = curvature.measure(problem, optimum, None, from_zero=True).smallest
    monkeypatch.setattr(curvature, "LARGEST_EXACT_SIZE", 0)
    bound = curvature.measure(problem, optimum, None, from_zero=True).smallest
    assert exact / within < bound <= exact * (1 + 1e-9)

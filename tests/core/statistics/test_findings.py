import math
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse as sp
from sklearn import datasets

from logitlab.core.options import ObjectiveOptions
from logitlab.core.posing import pose
from logitlab.core.rows import Rows, Sparse
from logitlab.core.statistics.findings import examine
from support import make_data


def messages(X, y, names=None, sparse=False, **options):
    names = names or [f"x{j}" for j in range(X.shape[1])]
    classes = list("abcdefghij")[: y.max() + 1]
    features = Sparse(sp.csr_array(X), np.zeros(X.shape[1])) if sparse else X
    problem = pose(Rows(features, y), classes, ObjectiveOptions(**options)).problem
    found = examine(problem, names, classes, [name.split("=")[0] for name in names])
    by_code = {finding.code: finding.message for finding in found.findings}
    assert found.separated == ("separation" in by_code)
    return by_code


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer"])
def test_honest_data_have_no_findings_under_a_penalty(name):
    assert messages(*getattr(datasets, f"load_{name}")(return_X_y=True)) == {}


def test_two_irises_and_tiny_data_are_no_leak():
    X, y = datasets.load_iris(return_X_y=True)
    assert messages(X[:100], y[:100]) == {}
    assert messages(np.arange(12.0)[:, None] // 6, np.arange(12) // 6) == {}


def test_separation_names_the_rare_level_and_the_fix():
    X, y = make_data()
    rare = np.isin(np.arange(len(y)), np.flatnonzero(y)[:3])
    X, names = np.c_[X, rare], [*"pqrs", "town=Ely"]
    message = messages(X, y, names, C=math.inf)["separation"]
    assert "3 rows (of class b) can be fitted perfectly through town=Ely." in message
    assert "--C 1" in message
    assert messages(X, y, names) == {}


def test_collinearity_is_told_group_by_group():
    X, y = make_data()
    X = np.c_[X, X[:, 0] + X[:, 1], 3 * X[:, 2] + 1, np.ones(len(y))]
    message = messages(X, y, ["a", "b", "c", "free", "total", "scaled", "one"])["collinearity"]
    for part in ["one is constant", "; a, b, total ", "; c, scaled ", "rank is 5 of 8"]:
        assert part in message
    assert "free" not in message
    assert "without total, scaled, one" in message


def test_a_long_category_does_not_crowd_out_the_column_that_repeats_it():
    level = np.arange(400) % 40
    names = [*(f"school={j}" for j in range(1, 40)), "years"]
    found = messages(np.c_[np.eye(40)[level][:, 1:], level], np.arange(400) // 200, names)
    assert found["collinearity"].startswith("school (39 columns), years determine")


def test_the_intercept_is_never_the_column_to_drop():
    X, y = np.random.default_rng(0).multinomial(10**4, [1 / 3] * 3, 50), np.arange(50) % 2
    assert "without x2." in messages(1.0 * X, y, standardize=False)["collinearity"]


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("decimals", [7, 9, 11])
def test_shares_that_were_rounded_are_named_as_nearly_collinear(decimals, sparse):
    X, y = make_data()
    shares = np.random.default_rng(0).dirichlet([2, 2, 2], len(y)).round(decimals)
    X, names = np.c_[X, shares], [*"pqrs", "red", "green", "blue"]
    found = messages(X, y, names, sparse, C=math.inf)
    assert found.keys() == {"near_collinearity"}
    assert found["near_collinearity"].startswith("red, green, blue nearly determine")
    assert messages(X, y, names, sparse) == {}


def test_a_year_and_its_square_are_only_correlated():
    year = np.arange(1990.0, 2021).repeat(4)
    assert messages(np.c_[year, year**2], np.arange(len(year)) % 2, C=math.inf) == {}


def test_very_wide_rows_are_collinear_by_counting():
    assert "20 rows cannot tell 3,000 columns" in messages(*make_data(20, 3000))["collinearity"]


@pytest.mark.parametrize("n", [30, 400])
def test_messages_stay_short(n):
    X, y = make_data(n, 150)
    names = [f"{j}" + "long " * 50 for j in range(300)]
    found = messages(np.c_[X, X], y, names, C=math.inf)
    assert "collinearity" in found
    assert max(map(len, found.values())) < 3000


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", ["copy", "noisy", "amount", "nearly", "category"])
def test_a_leak_is_named(kind, classes, sparse):
    X, y = make_data(6000, classes=classes)
    rng = np.random.default_rng(1)
    leak = {
        "copy": -1e-9 * y,
        "noisy": y + rng.normal(size=len(y)) / 10,
        "amount": (y == 1) * rng.lognormal(size=len(y), sigma=3) - (y == 2),
        "nearly": np.where(rng.random(len(y)) < 0.005, 1 - y, y),
        "category": np.eye(4 * classes)[4 * y + rng.integers(4, size=len(y))][:, 1:],
    }[kind].reshape(len(y), -1)
    names = [f"status={j}" for j in range(leak.shape[1])] if kind == "category" else ["status"]
    found = messages(np.c_[X, leak], y, [*"pqrs", *names], sparse)
    assert found["leak"].startswith("status gives the target away")


def test_a_copy_of_the_target_is_a_leak_in_small_data_too():
    X, y = datasets.load_iris(return_X_y=True)
    assert messages(np.c_[X, y], y)["leak"].startswith("x4 gives")


def test_strong_predictors_rare_classes_and_identifiers_are_no_leak():
    rng = np.random.default_rng(0)
    y = (np.arange(5000) % 100 == 0).astype(np.intp)
    strong, town = 3 * y + rng.normal(size=len(y)), np.eye(5)[rng.integers(5, size=len(y))]
    names = ["strong", *(f"town={j}" for j in range(4))]
    assert messages(np.c_[strong, town[:, 1:]], y, names) == {}
    names = [f"id={j}" for j in range(99)]
    assert "leak" not in messages(np.eye(100)[:, 1:], np.arange(100) % 2, names)


def test_dense_rows_need_nothing_but_numpy():
    script = """
import sys, numpy as np
from logitlab.core.problem import Problem, Rows
from logitlab.core.statistics import findings, inference
X = np.arange(80.0).reshape(40, 2)
found = findings.examine(Problem(Rows(X, np.arange(40) // 20), 2, C=np.inf), "ab", "xy", "ab")
assert len(found.findings) == 2 and not {"scipy", "sklearn", "numba"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0

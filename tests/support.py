"""Seeded problems and real files, shared by the tests."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse as sp

from logitlab.core.problem import Problem
from logitlab.core.rows import Rows, Sparse

ROOT = Path(__file__).parent.parent


def real_file(name):
    """A file that may not be shipped with the project; skips the test where there is none."""
    folder = os.environ.get("LOGITLAB_TEST_DATA")
    if not folder:
        pytest.skip("LOGITLAB_TEST_DATA does not name the folder of real data files")
    return Path(folder).resolve() / name


def make_data(n=200, d=4, classes=2, seed=0, density=1.0):
    """Rows drawn from a logistic model, so that the classes overlap."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < density)
    scores = X @ rng.normal(size=(d, classes)) * (1.5 / np.sqrt(d * density))
    y = (scores + rng.normal(size=classes) / 2 + rng.gumbel(size=(n, classes))).argmax(axis=1)
    return X, y


def make_problem(n=200, d=4, classes=2, seed=0, sparse=False, weighted=False, **objective):
    X, y = make_data(n, d, classes, seed, density=0.5 if sparse else 1.0)
    if sparse:
        X = Sparse(sp.csr_array(X), X.mean(axis=0) * objective.get("intercept", True))
    weights = np.random.default_rng(seed).uniform(0.2, 3, n) if weighted else None
    return Problem(Rows(X, y, weights), classes, **objective)


def run_cli(*args, **keywords):
    """The command line in a process of its own."""
    command = [sys.executable, "-m", "logitlab", *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **keywords)

"""Memory, threads and the compiler."""

import os
import shutil
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from logitlab import LogitClassifier
from logitlab.core.solver import solve
from support import ROOT, make_data, make_problem


def python(code, **keywords):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, check=True, **keywords).stdout


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("classes", [2, 10])
def test_a_tall_fit_takes_under_a_quarter_of_the_memory_of_its_input(order, classes):
    X, y = make_data(100_000, 100, classes)
    X, model = np.asarray(X, order=order), LogitClassifier(standardize=False)
    X[:, 0] += 1e4  # a column that has to be centred
    with threadpool_limits(2):
        model.fit(X, y)
        tracemalloc.start()
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < X.nbytes / 4


@pytest.mark.parametrize("limit", [1, 2])
def test_thread_limits_are_obeyed_and_left_as_they_were(limit):
    problem, helpers = make_problem(50_000, 20), set()
    with threadpool_limits(limit):
        before = threadpool_info()
        threading.setprofile(lambda *_: helpers.add(threading.get_ident()))
        try:
            solve(problem)
        finally:
            threading.setprofile(None)
        assert threadpool_info()[: len(before)] == before
    assert len(helpers) == limit - 1


def test_solves_side_by_side_give_the_same_bits():
    problem = make_problem(50_000, 20)
    alone, before = solve(problem), threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        for solution in pool.map(solve, [problem] * 3):
            np.testing.assert_array_equal(solution.theta, alone.theta)
    assert threadpool_info() == before


def test_a_small_problem_never_loads_the_compiler():
    code = """
import sys, numpy as np
from logitlab.core.problem import Problem
from logitlab.core.rows import Rows
from logitlab.core.solver import solve
X = np.random.default_rng(0).normal(size=(50_000, 50))
print(solve(Problem(Rows(X, np.arange(50_000) % 2), 2)).certified, "numba" in sys.modules)
"""
    assert python(code).split() == ["True", "False"]


def test_a_long_run_of_middling_fits_earns_the_compiler_and_keeps_its_weights():
    code = """
import sys, numpy as np
from logitlab import LogitClassifier
X = np.random.default_rng(0).normal(size=(60_000, 50))
model, y = LogitClassifier(standardize=False), X[:, 0] + X[::-1, 1] > 0
first, loaded = model.fit(X, y).coef_, []
for _ in range(50):
    loaded.append("numba" in sys.modules)
    model.fit(X, y)
print(loaded[20], loaded[-1], np.abs(model.coef_ - first).max() < 1e-12)
"""
    assert python(code).split() == ["False", "True", "True"]


def test_a_read_only_install_keeps_its_kernels_in_the_users_cache(tmp_path):
    package = tmp_path / "logitlab"
    shutil.copytree(ROOT / "core", package / "core", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "__init__.py").touch()
    (package / "core/solver/__pycache__").touch()  # permissions would not stop the superuser
    code = """
import numpy as np
from logitlab.core.rows import Rows
from logitlab.core.solver import fused, kernels
rows = Rows(np.ones((1, 1)), np.ones(1, int))
print(fused.loss_and_gradient_sums(rows, np.zeros((2, 1)))[1][0, 0])
print(len(kernels.by_rows.stats.cache_hits), kernels.by_rows.stats.cache_path)
"""
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env |= {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home")}
    for hits in ("0", "1"):
        slope, found, folder = python(code, cwd=tmp_path, env=env).split(maxsplit=2)
        assert (slope, found) == ("-0.5", hits)
        assert folder.startswith(str(tmp_path / "home"))
    env |= {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    assert python("import logitlab.core.solver.fused; print(1)", cwd=tmp_path, env=env) == "1\n"

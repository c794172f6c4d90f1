"""Gradients against finite differences, steps against the textbook, and the optimum."""

import json

import pytest

from logitlab.backends.conformance import CHECKS
from logitlab.experiments.conformance import conformance
from support import run_cli

OWN_SOLVER = ("sklearn", "reference")


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.name)
@pytest.mark.parametrize("backend", ["numpy", "torch", "tensorflow", *OWN_SOLVER])
def test_built_in_backend_conforms(backend, check):
    (checked,) = conformance(backend, [check])
    keeps_its_solver = backend in OWN_SOLVER and not check.name.startswith("optimum")
    no_lbfgs = backend == "tensorflow" and "L-BFGS" in check.name
    assert checked.status == ("skipped" if keeps_its_solver or no_lbfgs else "passed"), checked


def test_checks_catch_a_penalised_intercept(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy as np, logitlab\n"
        "class Mine(logitlab.Backend):\n"
        "    def unsupported(self, problem, training):\n"
        "        plain = training.optimizer == 'gd' and not training.batch_size\n"
        "        easy = problem.n_outputs == 1 and not problem.l1\n"
        "        return None if plain and easy else 'Plain descent only.'\n"
        "    def fit(self, problem, training):\n"
        "        trace, theta = logitlab.Trace(problem, training), training.start\n"
        "        for leg in trace.legs():\n"
        "            for _ in leg:\n"
        "                p = 1 / (1 + np.exp(-(problem.X @ theta[:-1] + theta[-1])))\n"
        "                error = (p - problem.y[:, None]) / problem.n_rows\n"
        "                slope = np.vstack([problem.X.T @ error, error.sum(axis=0)])\n"
        "                theta = theta - training.lr * (slope + problem.l2 * theta)\n"
        "            trace.record(theta[:-1], theta[-1])\n"
        "        return trace.finish()\n"
    )
    done = run_cli("backends", "--check", "mine.py:Mine", "--json", cwd=tmp_path)
    status = {row["name"]: row["status"] for row in json.loads(done.stdout)["checks"]}
    assert done.returncode == 1
    assert status["gradient, no penalty"] == "passed"
    assert status["gradient, L2"] == status["optimum, L2"] == "failed"
    assert status["gradient, multinomial"] == "skipped"

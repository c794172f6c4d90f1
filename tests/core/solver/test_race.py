"""The benchmark holds each peer to the same gap, at the loosest tolerance that reaches it."""

import re

import numpy as np
import pytest

from logitlab.core.objective import objective
from logitlab.core.problem import Problem
from logitlab.core.rows import Rows
from logitlab.core.solver import solve
from logitlab.experiments.benchmark import solver
from logitlab.experiments.benchmark.workloads import WORKLOADS


def test_a_peer_is_timed_at_the_loosest_tolerance_that_reaches_the_gap(monkeypatch):
    (peer,) = (peer for peer in solver.PEERS if peer.name.endswith("lbfgs"))
    monkeypatch.setattr(solver, "PEERS", [peer])
    (row,) = solver.measure(["small"], repeats=1)
    X, y = WORKLOADS["small"].make()
    problem = Problem(Rows(X, y), 2)

    def gap(tol):
        model = peer.estimator(len(y), 0.0, tol).fit(X, y)
        theta = np.vstack([model.coef_.T, model.intercept_])
        return objective(problem, theta) / solve(problem).objective - 1

    tol = float(re.search(r"tol (.+)\)", row.baseline)[1])
    assert gap(tol) <= 1e-8 < gap(10 * tol)


def test_an_unknown_workload_is_refused():
    with pytest.raises(ValueError, match="No workload"):
        next(solver.measure(["nothing"]))

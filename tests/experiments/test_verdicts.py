"""Each verdict and cause, from a real run; and that the fix it names works."""

import re
from dataclasses import replace

import numpy as np
import pytest

import logitlab
from logitlab.backends.numpy_backend import NumpyBackend
from support import make_data

gradient_backends = pytest.mark.parametrize("backend", ["numpy", "torch", "tensorflow"])


def run(backend="numpy", data=("iris",), **options):
    return logitlab.compare(*data, backends=backend, **options).runs[backend]


def codes(run):
    return [cause.code for cause in run.causes]


@gradient_backends
def test_too_few_steps_and_its_fix(backend):
    early = run(backend, optimizer="gd", steps=50)
    assert (early.verdict, early.steps, codes(early)) == ("not_converged", 50, ["too_few_steps"])
    steps = int(re.search(r"--steps (\d+)", early.causes[0].fix)[1])
    assert run(optimizer="gd", steps=steps).verdict == "optimal"


@gradient_backends
def test_too_large_a_step_and_its_fix(backend):
    wild = run(backend, lr=500.0, steps=50)
    assert (wild.verdict, codes(wild)) == ("diverged", ["step_too_large"])
    assert run(lr=float(re.search(r"at most ([\d.]+)", wild.causes[0].fix)[1])).verdict == "optimal"


def test_overflow_is_diverged_and_still_strict_json():
    result = logitlab.compare("iris", backends="numpy", lr=1e6, steps=400)
    assert result.runs["numpy"].verdict == "diverged"
    assert result.to_json()["runs"][0]["objective"] is None


def test_close_means_probabilities_within_half_a_point():
    near = run(optimizer="gd", steps=900)
    assert near.verdict == "close"
    assert near.distance > 1e-4


def test_a_loose_tolerance_is_named():
    assert codes(run(tol=1e-2)) == ["loose_tolerance"]


def test_the_noise_floor_is_told_from_a_run_that_has_not_arrived():
    data = make_data(n=500)
    assert codes(run(data=data, batch_size=16, steps=3000)) == ["noise_floor"]
    assert codes(run(data=data, batch_size=16, steps=40, lr=0.005)) == ["too_few_steps"]


@pytest.mark.parametrize("backend", ["numpy", "torch", "tensorflow", "sklearn"])
def test_float32_is_judged_by_its_own_tolerance(backend):
    single = run(backend, dtype="float32")
    assert single.verdict == "optimal"
    assert 1e-8 < single.distance < 2e-3


def test_separable_rows_without_a_penalty_have_no_optimum_and_cost_no_steps():
    result = logitlab.compare("iris", backends="numpy,torch", C=np.inf)
    assert {(run.verdict, run.steps) for run in result.runs.values()} == {("no_optimum", None)}
    assert "separation" in [finding.code for finding in result.findings]
    assert not result.agree


def test_steps_run_even_where_there_is_no_optimum():
    asked = run(C=np.inf, steps=100)
    assert (asked.verdict, asked.steps, asked.gap) == ("no_optimum", 100, None)


def test_collinear_columns_are_judged_on_what_is_identified():
    X, y = make_data()
    X = np.c_[X, X[:, 0] - 2 * X[:, 1]]
    result = logitlab.compare(X, y, backends="numpy,sklearn", C=np.inf, init="normal")
    assert result.agree
    assert "collinearity" in [finding.code for finding in result.findings]


def test_auto_adds_momentum_only_where_plain_descent_is_slow():
    iris, cancer = (logitlab.compare(name, backends="numpy") for name in ("iris", "breast-cancer"))
    assert "Nesterov" not in iris.statement.training
    assert "Nesterov" in cancer.statement.training
    for result in (iris, cancer):
        forecast = re.search(r"Forecast: about ([\d,]+)", result.statement.training)[1]
        assert 0.5 < int(forecast.replace(",", "")) / result.runs["numpy"].steps < 2


def test_parity_names_the_step_at_which_runs_part():
    class Hasty(NumpyBackend):
        name = "hasty"

        def fit(self, problem, training):
            fit = super().fit(problem, training)
            return replace(fit, path=fit.path * (1 + 1e-6 * (fit.steps >= 7))[:, None, None])

    parity = logitlab.compare("iris", backends=["numpy", Hasty], steps=20, log_every=1).parity
    assert parity.parted_at == 7
    assert 1e-7 < parity.largest_difference < 1e-5


def test_adam_on_balanced_classes_has_not_parted():
    X, y = make_data(150, seed=3, density=0.6)
    options = {"optimizer": "adam", "class_weight": "balanced", "standardize": False}
    result = logitlab.compare(X, y, backends="numpy,torch,tensorflow", test_size=0, **options)
    assert result.agree
    assert result.parity.parted_at is None


def test_the_forecast_holds_where_a_column_for_every_level_repeats_the_intercept():
    X, y = make_data(n=1000)
    levels = np.eye(3)[np.arange(1000) % 3]
    y[:300] = 1  # an intercept far from zero, which the levels' weights first share
    result = logitlab.compare(np.c_[X, levels], y, backends="numpy", standardize=False)
    forecast = re.search(r"Forecast: about ([\d,]+)", result.statement.training)[1]
    assert result.agree
    assert 0.5 < int(forecast.replace(",", "")) / result.runs["numpy"].steps < 2


def test_a_step_too_small_to_count_still_has_a_forecast():
    assert codes(run(lr=1e-310, max_steps=10)) == ["too_few_steps"]


def test_the_reference_alone_makes_no_plan(monkeypatch):
    monkeypatch.delattr("logitlab.experiments.trial.plan")
    assert run("reference").verdict == "optimal"

"""The scripts and the command on the page are run, and must end at the run's own weights."""

import json
import math
import shlex
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import logitlab
from logitlab.experiments.report.rerun import command_of, python_call
from logitlab.experiments.report.snippets import FRAMEWORKS, snippets
from support import make_data, run_cli

TARGET = 'it\'s "$(y)"'
# TensorFlow may not share this process with torch.
RUN_APART = """
import contextlib, json, sys
found = {}
for name, script in json.load(sys.stdin).items():
    with contextlib.redirect_stdout(sys.stderr):
        exec(script, names := {})
    found[name] = [names["coef"].tolist(), names["intercept"].tolist()]
print(json.dumps(found))
"""
TABLE = {"data": "-my table.csv", "target": TARGET}
CASES = {
    "defaults": {"data": "iris", "C": 0.05},
    "weighted elastic net": TABLE
    | {"sample_weight": "w", "class_weight": "balanced", "seed": 3}
    | {"l1_ratio": 0.5, "optimizer": "nesterov"},
    "one-vs-rest, by Adam on batches": {"data": "wine", "multiclass": "ovr", "optimizer": "adam"}
    | {"batch_size": 32, "steps": 30, "init": "normal"},
    "sparse, with momentum": {"data": "rows.svm", "C": 0.2, "optimizer": "nesterov"},
    "as it comes": TABLE
    | {"C": math.inf, "intercept": False, "standardize": False, "lr": 0.01, "steps": 50}
    | {"init": "ones", "optimizer": "gd", "drop": "w", "missing": "drop"},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("snippets")
    X, y = make_data(120, 3)
    rng = np.random.default_rng(1)
    columns = {
        "a": X[:, 0] * 3 + 2,
        "b": pl.Series(np.where(rng.random(120) < 0.1, np.nan, X[:, 1]), nan_to_null=True),
        "kind": rng.choice(["red", "green", "blue"], 120),
        "w": rng.integers(0, 4, 120),
        TARGET: np.where(y, "yes", "no"),
    }
    pl.DataFrame(columns).write_csv(folder / TABLE["data"])
    X, y = make_data(120, 6, density=0.5)
    dump_svmlight_file(sparse.csr_matrix(X), y, str(folder / "rows.svm"), zero_based=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield folder


@pytest.fixture(scope="module")
def results(folder):
    return {name: logitlab.compare(**options) for name, options in CASES.items()}


def run(script, **names):
    exec(script, names)
    return names["coef"], names["intercept"]


def assert_same_weights(run, coef, intercept, tolerance):
    scale = tolerance * np.abs(run.model.theta).max()
    np.testing.assert_allclose(coef, run.coef, rtol=0, atol=scale)
    np.testing.assert_allclose(intercept, run.intercept, rtol=0, atol=scale)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_script_ends_at_its_runs_weights(results, framework):
    scripts = {name: snippets(result)[framework] for name, result in results.items()}
    if framework == "tensorflow":
        command = [sys.executable, "-c", RUN_APART]
        found = json.loads(subprocess.check_output(command, input=json.dumps(scripts), text=True))
    else:
        found = {name: run(script) for name, script in scripts.items()}
    assert found.keys() == CASES.keys()
    for name, weights in found.items():
        # scikit-learn stops on a tolerance; the others take the very same steps.
        tolerance = 1e-5 if framework == "sklearn" else 1e-9
        assert_same_weights(results[name].runs[framework], *weights, tolerance)


def test_a_fit_on_arrays_has_a_script_and_a_call():
    X, y = make_data(classes=3)
    result = logitlab.fit(X, y)
    assert command_of(result) is None
    assert_same_weights(result.runs["reference"], *run(snippets(result)["sklearn"], X=X, y=y), 1e-8)
    exec(python_call(result), names := {"X": X, "y": y, "logitlab": logitlab})
    assert names["result"].inference == result.inference


def test_a_diverged_run_has_no_script():
    result = logitlab.compare("iris", backends="numpy", optimizer="gd", lr=1e6, steps=200)
    assert result.runs["numpy"].verdict == "diverged"
    assert snippets(result) == {}


@pytest.mark.parametrize("case", ["weighted elastic net", "as it comes"])
def test_the_command_repeats_the_run(results, case):
    result = results[case]
    program, *arguments = shlex.split(command_of(result))
    assert program == "logitlab"
    again = json.loads(run_cli(*arguments, "--backends", "numpy", "--json").stdout)
    assert again["data"]["fingerprint"] == result.data.fingerprint
    first = again["runs"][0]
    assert_same_weights(result.runs["numpy"], first["coef"], first["intercept"], 1e-12)

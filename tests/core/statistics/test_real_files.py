"""The reference fits that come with the real data files."""

import json
import math

import numpy as np
import pytest

from logitlab.core.data.dataset import load
from logitlab.core.data.options import DataOptions
from logitlab.core.data.split import holdout
from logitlab.core.options import ObjectiveOptions, SplitOptions
from logitlab.core.posing import pose
from logitlab.core.solver import solve
from logitlab.core.statistics.findings import examine
from logitlab.core.statistics.inference import infer
from logitlab.core.statistics.separation import separation
from support import real_file

FILES = [
    "binary.csv",
    "Default.csv",
    "Default.xlsx",
    "titanic_train.csv",
    "ex2data1.txt",
    "hsbdemo.csv",
    "Telco-Customer-Churn.csv",
    "adult.data",
    "breast_cancer_kaggle.csv",
    "heart_scale",
    "penguins.csv",
    "testSet.txt",
    "horseColicTraining.txt",
    "horseColicTest.txt",
]


def read(name, fit):
    options = DataOptions(
        target=fit["target"] if isinstance(fit["target"], str) else None,
        features=fit["features"],
        categorical=[f"{column}={level}" for column, level in fit["categorical"].items()] or None,
        missing="drop",
    )
    return holdout(load(real_file(name), options=options), SplitOptions(test_size=0))


@pytest.mark.parametrize("name", FILES)
def test_reference_fits(name):
    answer = json.loads(real_file("answers.json").read_text())[name]
    for fit in [answer, *answer.get("other_fits", {}).values()]:
        split = read(name, fit)
        posed = pose(split.train, split.classes, ObjectiveOptions(C=math.inf))
        names = split.features, split.classes
        found = examine(posed.problem, *names, split.encoding.sources)
        assert posed.problem.n_rows == fit["rows_used"]
        assert found.null_space.shape[1] == fit["columns"] - fit["rank"]
        assert "leak" not in [finding.code for finding in found.findings]
        assert found.separated == (fit["separable"] != "no")
        if found.separated:
            separated = separation(posed.problem)
            assert separated.complete == (fit["separable"] == "complete")
            if levels := fit.get("levels_with_one_class"):
                assert {split.features[column] for column in separated.columns} == set(levels)
                assert f"({separated.n_perfect} rows" in fit["why_no_coefficients"]
            continue
        ours = infer(posed, solve(posed.problem).theta, *names, found)
        assert ours.log_likelihood == pytest.approx(fit["log_likelihood"], rel=1e-9)
        if fit["coefficients"] is not None:
            for key, field in [("coef", "coefficients"), ("std_error", "std_errors")]:
                check(ours.table, fit[field], key)


def check(table, expected, key):
    assert table.keys() == expected.keys()
    for name, value in expected.items():
        if isinstance(value, dict):
            check(table[name], value, key)
        else:
            np.testing.assert_allclose(table[name][key], value, rtol=1e-6)

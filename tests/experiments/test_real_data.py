"""With no tuning options, every backend reaches the optimum on real data."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import logitlab
from support import real_file

TARGETS = {
    "Default.csv": "default",
    "Default.xlsx": "default",
    "Telco-Customer-Churn.csv": "Churn",
    "adult.data": None,
    "binary.csv": "admit",
    "breast_cancer_kaggle.csv": "diagnosis",
    "ex2data1.txt": None,
    "heart_scale": None,
    "horseColicTest.txt": None,
    "horseColicTraining.txt": None,
    "hsbdemo.csv": "prog",
    "penguins.csv": "species",
    "testSet.txt": None,
    "titanic_train.csv": "Survived",
}


def assert_all_optimal(result):
    assert {name: run.verdict for name, run in result.runs.items()} == dict.fromkeys(
        ["numpy", "torch", "tensorflow", "sklearn", "reference"], "optimal"
    )
    scales = np.array(result.data.feature_scales)
    best = result.runs["reference"].coef * scales
    for run in result.runs.values():
        assert np.abs(run.coef * scales - best).max() < 1e-4 * np.abs(best).max()
    assert result.parity.largest_difference < 1e-10


@pytest.mark.parametrize("name", ["iris", "wine", "breast-cancer", "digits"])
def test_built_in_set(name):
    assert_all_optimal(logitlab.compare(name))


@pytest.mark.parametrize("name", TARGETS)
def test_real_file(name):
    assert_all_optimal(logitlab.compare(real_file(name), target=TARGETS[name]))


def test_the_defaults_are_the_pipeline_that_the_header_names():
    X, y = load_wine(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=0.2, random_state=0, stratify=y
    )
    model = LogisticRegression(solver="newton-cholesky", tol=1e-12)
    pipeline = make_pipeline(StandardScaler(), model).fit(X_train, y_train)
    run = logitlab.compare("wine", backends="reference").runs["reference"]
    scores = X_test @ run.coef.T + run.intercept
    np.testing.assert_allclose(scores, pipeline.decision_function(X_test), atol=1e-7)
    assert run.metrics["test"].accuracy == pipeline.score(X_test, y_test)

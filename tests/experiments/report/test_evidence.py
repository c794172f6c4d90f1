"""What the charts draw is right, and does not grow with the data."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

import logitlab
from logitlab.core.rows import Rows
from logitlab.core.serial import dumps
from logitlab.experiments.report.boundaries import boundaries
from logitlab.experiments.report.charts import MOST_POINTS, as_image, line_chart
from logitlab.experiments.report.evidence import gather_evidence
from logitlab.experiments.report.page import as_page
from support import make_data

THETA = np.array([[1.0], [-0.5], [0.2]])


def area(points):
    return np.trapezoid(points.y, points.x)


def test_roc_and_calibration_are_scikit_learns():
    X, y = make_data(100, 2)
    evidence = gather_evidence(Rows(X, y), None, "binary", 2, {"a": THETA})
    p = expit(X @ THETA[:2, 0] + THETA[2])
    assert area(evidence.roc["a"]) == pytest.approx(roc_auc_score(y, p), abs=1e-5)
    observed, predicted = calibration_curve(y, p, n_bins=10, strategy="quantile")
    bins = evidence.calibration["a"]
    np.testing.assert_allclose([bins.x, bins.y], [predicted, observed], atol=1e-6)


def test_the_mean_roc_of_several_classes_has_their_mean_area(runs):
    result = runs["fit of classes"]
    auc = result.runs["reference"].metrics["train"].auc
    assert area(result.evidence.roc["reference"]) == pytest.approx(auc, abs=2e-3)


def test_a_million_sorted_rows_with_a_rare_class_leave_little():
    rng = np.random.default_rng(0)
    y = (np.arange(1_000_000) >= 999_500).astype(np.intp)
    X = rng.normal(size=(len(y), 2)) + y[:, None] * [1, 0]
    evidence = gather_evidence(Rows(X, y), None, "binary", 2, {"a": THETA})
    assert len(dumps(evidence)) < 80_000
    assert area(evidence.roc["a"]) == pytest.approx(roc_auc_score(y, X @ THETA[:2]), abs=5e-3)
    counts = np.bincount(evidence.scatter.labels, evidence.scatter.counts)
    assert counts.tolist() == [999_500, 500]


def test_fifty_thousand_features_leave_the_page_and_the_terminal_small(runs):
    rng = np.random.default_rng(0)
    X = sparse.random_array((300, 50_000), density=1e-3, rng=rng, format="csr")
    result = logitlab.compare(X, rng.integers(0, 2, 300), backends="numpy", steps=5)
    assert len(as_page(result.document())) < len(as_page(runs["agreed"].document())) + 30_000
    assert len(repr(result).splitlines()) < 90
    assert result.weights().height == 50_001


def test_boundaries_lie_where_the_two_leading_classes_tie():
    theta = np.array([[1e-3, -1e-3, 0], [0, 0, 2], [-5, 5, -1]])
    pieces = list(boundaries(theta, np.array([[0, -3], [9e3, 3]])))
    assert len(pieces) == 3
    scores = np.sort(np.concatenate(pieces) @ theta[:2] + theta[2])
    np.testing.assert_allclose(scores[:, -1], scores[:, -2], atol=1e-9)


def test_a_long_line_is_thinned_but_keeps_its_ends_and_its_peak():
    y = np.ones(100_000)
    y[54_321], y[-1] = 9, np.inf
    chart = line_chart({"numpy": (np.arange(len(y)), y)}, "step", "loss", x_scale="symlog")
    (rows,) = chart.to_dict()["datasets"].values()
    assert len(rows) <= MOST_POINTS + 1
    assert {0, 54_321, 99_998} <= {row["x"] for row in rows}
    assert b">numpy<" in as_image(chart, "svg")

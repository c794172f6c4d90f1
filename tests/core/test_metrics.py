import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import binomtest
from sklearn import metrics

from logitlab.core.metrics import evaluate, wilson_interval
from logitlab.core.rows import Rows
from support import make_data


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("link", "classes"), [("binary", 2), ("multinomial", 4), ("ovr", 3)])
def test_metrics_are_scikit_learns(link, classes, weighted):
    X, y = make_data(300, 2, classes)
    X = X.round()  # ties, which the AUC must share out
    rng = np.random.default_rng(0)
    theta = rng.normal(size=(3, 1 if link == "binary" else classes))
    weights = rng.uniform(0.2, 3, 300) if weighted else None
    z = X @ theta[:-1] + theta[-1]
    p = {"binary": expit(np.c_[-z, z]), "multinomial": softmax(z, axis=1), "ovr": expit(z)}[link]
    p /= p.sum(axis=1, keepdims=True)
    labels, score = p.argmax(axis=1), p[:, 1] if link == "binary" else p

    found = evaluate(Rows(X, y, weights), link, theta)

    def expected(metric, prediction, **options):
        return pytest.approx(metric(y, prediction, sample_weight=weights, **options), rel=1e-12)

    assert found.accuracy == expected(metrics.accuracy_score, labels)
    assert found.balanced_accuracy == expected(metrics.balanced_accuracy_score, labels)
    assert found.log_loss == expected(metrics.log_loss, p)
    assert found.auc == expected(metrics.roc_auc_score, score, multi_class="ovr")
    assert found.brier == expected(metrics.brier_score_loss, score)
    assert np.array(found.confusion) == expected(metrics.confusion_matrix, labels)


def test_rows_of_one_class_have_no_auc():
    assert evaluate(Rows(np.eye(3), np.ones(3, int)), "binary", np.ones((4, 1))).auc is None


@pytest.mark.parametrize("right", [0, 17, 30])
def test_the_interval_is_wilsons(right):
    expected = binomtest(right, 30).proportion_ci(method="wilson")
    assert wilson_interval(right / 30, 30) == pytest.approx(expected, abs=1e-12)

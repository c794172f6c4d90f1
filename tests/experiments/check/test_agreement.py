import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import logitlab
from support import make_data

X, y = make_data(300, 4)


def fitted(X=X, y=y, **settings):
    return LogisticRegression(tol=1e-10, max_iter=1000, **settings).fit(X, y)


def test_one_model_agrees_with_itself_in_every_form(tmp_path):
    torch = pytest.importorskip("torch")
    model, port = fitted(), torch.nn.Linear(4, 1)
    w, b = model.coef_, model.intercept_
    port.load_state_dict({"weight": torch.tensor(w), "bias": torch.tensor(b)})
    file = tmp_path / "weights.json"
    file.write_text(json.dumps({"coef": w.tolist(), "intercept": b.tolist()}))
    softmax = np.vstack([-w, w]) / 2, np.hstack([-b, b]) / 2
    for other in (port, file, (w[0], b[0]), np.r_[w[0], b], np.r_[b, w[0]], softmax):
        for rows in (X, X[:1], sparse.csr_array(X), torch.tensor(X)):
            logitlab.assert_agree(model, other, rows)
    with pytest.raises(AssertionError, match="tolerance=1e-12"):
        logitlab.assert_agree(model, port, X, tolerance=1e-12)


def test_a_failure_gives_the_figures_and_with_labels_the_cause():
    a, b = fitted(), fitted(C=0.01)
    largest = np.abs(a.predict_proba(X) - b.predict_proba(X)).max()
    figures = f"{largest:.3g} (tolerance=0.0001), and {(a.predict(X) != b.predict(X)).sum()} of 300"
    with pytest.raises(AssertionError, match=re.escape(figures)) as failure:
        logitlab.assert_agree(a, b, X)
    assert "Cause:" not in str(failure.value)
    with pytest.raises(AssertionError, match=r"Cause: .*C = 1;.*C = 0\.01"):
        logitlab.assert_agree(a, b, X, y)
    logitlab.assert_agree(a, b, X, tolerance=largest * 1.001)
    with pytest.raises(AssertionError):
        logitlab.assert_agree(a, b, X, tolerance=largest * 0.999)


def test_a_pipeline_is_given_raw_rows_and_names_are_matched():
    frame = pd.DataFrame(X * [1, 10, 100, 5] + 3, columns=list("abcd"))
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(C=np.inf, tol=1e-10))
    plain = fitted(frame[list("dcba")], C=np.inf, solver="newton-cholesky")
    logitlab.assert_agree(pipeline.fit(frame, y), plain, frame)
    with pytest.raises(AssertionError):
        logitlab.assert_agree(pipeline, pipeline[-1], frame)


def test_the_same_weights_under_another_link_disagree():
    pytest.importorskip("torch")
    rows, labels = make_data(300, 4, 3)
    options = {"multiclass": "ovr", "standardize": False, "test_size": 0, "backends": "numpy"}
    run = logitlab.compare(rows, labels, **options).runs["reference"]
    oracle = OneVsRestClassifier(LogisticRegression(tol=1e-10)).fit(rows, labels)
    for same in (run, run.to_sklearn(), run.to_torch()):
        logitlab.assert_agree(oracle, same, rows)
    with pytest.raises(AssertionError):
        logitlab.assert_agree(oracle, (run.coef, run.intercept), rows)


def test_refusals():
    model = fitted()
    for rows, options, words in [
        (X[:, :2], {}, r"shape \(1, 4\)"),
        (np.where(X > 2, np.nan, X), {}, "missing"),
        (X, {"tolerance": -1}, "tolerance"),
    ]:
        with pytest.raises(logitlab.InputError, match=words):
            logitlab.assert_agree(model, model, rows, **options)

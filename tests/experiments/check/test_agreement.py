import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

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


def linear_of(model):
    torch = pytest.importorskip("torch")
    layer = torch.nn.Linear(*model.coef_.shape[::-1])
    weights = {"weight": model.coef_, "bias": model.intercept_}
    layer.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return layer


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_module_is_judged_by_its_forward_pass(n_classes):
    nn = pytest.importorskip("torch").nn
    rows, labels = make_data(300, 4, n_classes)
    model = fitted(rows, labels)
    layer, squash = linear_of(model), nn.Sigmoid() if n_classes == 2 else nn.Softmax(dim=1)
    right = nn.Sequential(nn.Dropout(), layer, squash)
    logitlab.assert_agree(model, right, rows)
    logitlab.assert_agree(layer, right, rows, labels)
    assert right[0].training
    for after in ([squash, squash], [nn.ReLU()], [nn.Tanh(), squash], [nn.Softmax(dim=0)]):
        for other in (model, right):
            with pytest.raises(AssertionError, match="right weights, but its forward pass is wr"):
                logitlab.assert_agree(other, nn.Sequential(layer, *after), rows, labels)


def test_logits_between_0_and_1_are_still_logits():
    model = fitted()
    scores = model.decision_function(X)
    logitlab.assert_agree(model, linear_of(model), X[(scores > 0) & (scores < 1)])
    model.coef_[:], model.intercept_[:] = 0, 0.3
    logitlab.assert_agree(model, linear_of(model), X)


def test_a_port_of_a_pipeline_must_scale_as_it_does():
    torch = pytest.importorskip("torch")
    raw = X * [1, 10, 100, 5] + 3
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(raw, y)
    layer, scaler = linear_of(pipeline[-1]), torch.nn.BatchNorm1d(4, eps=1e-12)
    scaler.running_mean[:] = torch.tensor(pipeline[0].mean_)
    scaler.running_var[:] = torch.tensor(pipeline[0].var_)
    logitlab.assert_agree(pipeline, torch.nn.Sequential(scaler, layer), raw, y)
    with pytest.raises(AssertionError, match="pipeline's weights, but not its preprocessing"):
        logitlab.assert_agree(pipeline, layer, raw)
    refits = torch.nn.BatchNorm1d(4, eps=1e-12, affine=False, track_running_stats=False)
    with pytest.raises(AssertionError, match="forward pass is wrong"):
        logitlab.assert_agree(pipeline, torch.nn.Sequential(refits, layer), raw)
    scaler.running_var[:] = torch.tensor(raw.var(axis=0, ddof=1))
    with pytest.raises(AssertionError, match="prepares its rows in another way"):
        logitlab.assert_agree(pipeline, torch.nn.Sequential(scaler, layer), raw)
    with pytest.raises(logitlab.InputError, match=r"rows of 4 features.*pipeline\[-1\]"):
        logitlab.assert_agree(pipeline, torch.nn.Linear(6, 1), raw)


def test_a_port_must_fill_in_missing_values_itself():
    holed = np.where(X > 1.5, np.nan, X)
    pipeline = make_pipeline(SimpleImputer(strategy="median"), LogisticRegression()).fit(holed, y)

    def served(rows):
        filled = np.where(np.isnan(rows), np.nanmedian(holed, axis=0), rows)
        return filled @ pipeline[-1].coef_[0] + pipeline[-1].intercept_

    logitlab.assert_agree(pipeline, served, holed, y)
    with pytest.raises(AssertionError, match="is nan"):
        logitlab.assert_agree(pipeline, linear_of(pipeline[-1]), holed, y)


def test_a_class_of_ones_own_is_judged_by_its_predict_proba():
    model = fitted()

    class Port:
        coef_, intercept_ = model.coef_, model.intercept_

        def predict_proba(self, rows):
            return model.predict_proba(rows)[:, ::-1]

    with pytest.raises(AssertionError, match="300 of 300 labels"):
        logitlab.assert_agree(model, Port(), X)


@pytest.mark.parametrize("labels", [None, y])
@pytest.mark.parametrize("levels", [["basic", "plus", "team"], [1, 2, 3]])
def test_a_served_function_may_take_the_data_frame(labels, levels):
    frame = pd.DataFrame({"fee": X[:, 0], "plan": np.repeat([levels], 100, axis=0).ravel()})
    frame.index, before = X[:, 1], frame.to_numpy().copy()
    columns = make_column_transformer((StandardScaler(), ["fee"]), (OneHotEncoder(), ["plan"]))
    pipeline = make_pipeline(columns, LogisticRegression()).fit(frame, y)

    def served(rows, stretch=1):
        rows["fee"] = (rows.fee - X[:, 0].mean()) / X[:, 0].std() * stretch
        features = pd.get_dummies(rows, columns=["plan"]).to_numpy(float)
        return pipeline[-1].predict_proba(features)

    logitlab.assert_agree(pipeline, served, frame, labels)
    logitlab.assert_agree(pipeline, pipeline.predict_proba, frame, labels)
    np.testing.assert_array_equal(frame, before)
    with pytest.raises(AssertionError, match="function shows no weights"):
        logitlab.assert_agree(pipeline, lambda rows: served(rows, 2), frame, labels)
    with pytest.raises(logitlab.InputError, match=r"the data frame \(KeyError: 'age'"):
        logitlab.assert_agree(pipeline, lambda rows: rows["age"], frame, labels)
    with pytest.raises(logitlab.InputError, match=r"^Linear .*pipeline\[-1\]"):
        logitlab.assert_agree(pipeline, linear_of(pipeline[-1]), frame, labels)


def test_a_slip_in_copying_is_not_blamed_on_training():
    rows, labels = make_data(300, 4, 3)
    model = fitted(rows, labels)
    W, b = model.coef_, model.intercept_
    for port, words in [
        ((W.astype("float32"), 0 * b), "not the same intercept"),
        ((W[:, [1, 0, 2, 3]], b), "in another order"),
        ((W.T.reshape(3, 4), b), "in another order"),
    ]:
        with pytest.raises(AssertionError, match=words) as failure:
            logitlab.assert_agree(model, port, rows, labels)
        assert str(failure.value).count("Cause:") == 1

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import get_scorer

import logitlab
from logitlab.experiments import export
from logitlab.experiments.model import LinearModel
from support import make_data

LINKS = ("binary", "multinomial", "ovr")
X = np.random.default_rng(0).normal(size=(50, 3)) * [1, 10, 0.1]


def model_and_probabilities(link, features=("x1", "x2", "x3")):
    theta = np.random.default_rng(1).normal(size=(4, 1 if link == "binary" else 3))
    z = X @ theta[:-1] + theta[-1]
    p = {
        "binary": np.c_[expit(-z), expit(z)],
        "multinomial": softmax(z, axis=1),
        "ovr": expit(z) / expit(z).sum(axis=1, keepdims=True),
    }[link]
    return LinearModel(theta, link, features, ("c", "a", "b")[: p.shape[1]]), p


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("link", LINKS)
def test_sklearn_gives_each_class_its_probability(link):
    model, p = model_and_probabilities(link)
    native = pickle.loads(pickle.dumps(export.to_sklearn(model)))
    order = [model.class_values.index(label) for label in native.classes_]
    assert list(native.classes_) == sorted(model.class_values)
    np.testing.assert_allclose(native.predict_proba(X), p[:, order], rtol=0, atol=1e-12)
    assert list(native.predict(X)) == [model.class_values[k] for k in p.argmax(axis=1)]


@pytest.mark.parametrize("link", LINKS)
def test_sklearn_refuses_named_columns_in_another_order(link):
    native = export.to_sklearn(model_and_probabilities(link, ("age", "fee", "plan=b"))[0])
    assert native.expected_columns == ("age", "fee", "plan=b")
    with pytest.raises(ValueError, match="same order"):
        native.predict_proba(pd.DataFrame(X, columns=["fee", "age", "plan=b"]))


def test_sklearn_takes_classes_that_are_fractions():
    model, p = model_and_probabilities("ovr")
    native = export.to_sklearn(replace(model, class_values=(0.5, 1.5, 2.5)))
    np.testing.assert_array_equal(native.predict(X), p.argmax(axis=1) + 0.5)


@pytest.mark.parametrize("link", LINKS)
def test_torch_gives_logits_and_leaves_the_generator_alone(link):
    torch = pytest.importorskip("torch")
    (model, p), state = model_and_probabilities(link), torch.get_rng_state()
    native = export.to_torch(model)
    z = native(torch.tensor(X)).detach()
    found, wanted = (z.sigmoid(), p[:, 1:]) if link == "binary" else (z.softmax(dim=1), p)
    np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-12)
    assert (native.expected_columns, tuple(native.classes_)) == (model.features, model.class_values)
    assert torch.equal(state, torch.get_rng_state())


def test_keras_gives_probabilities(tmp_path):
    script = """
import pickle, sys
import keras, numpy as np
from logitlab.experiments.export import to_keras
X, cases = pickle.load(sys.stdin.buffer)
for model, p in cases:
    native = to_keras(model)
    wanted = p[:, 1:] if model.link == "binary" else p
    np.testing.assert_allclose(native.predict(X, verbose=0), wanted, rtol=0, atol=1e-12)
    assert tuple(native.expected_columns) == model.features
    native.save("model.keras")
    again = keras.models.load_model("model.keras")
    np.testing.assert_allclose(again(X), wanted, rtol=0, atol=1e-12)
"""
    cases = pickle.dumps((X, [model_and_probabilities(link) for link in LINKS]))
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, input=cases, capture_output=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr.decode()


def test_a_run_with_the_first_class_positive_scores_as_it_reported():
    rows, y = make_data()
    run = logitlab.compare(rows, y, positive=0, test_size=0, backends="numpy").runs["numpy"]
    auc = get_scorer("roc_auc")(run.to_sklearn(), rows, y)
    assert auc == pytest.approx(run.metrics["train"].auc)

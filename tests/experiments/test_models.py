"""A model is read as the function that it computes, or refused with the cause."""

import subprocess
import sys

import numpy as np
import pytest
import statsmodels.api as sm
import torch
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

import logitlab
from logitlab.experiments.models import as_model
from support import make_data

Z, y = make_data(300, 3)
X = Z * [1, 10, 0.2] + [3, 200, 0]
PIPELINE = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, tol=1e-10)).fit(X, y)
W, B = torch.tensor(PIPELINE[-1].coef_).float(), torch.tensor(PIPELINE[-1].intercept_).float()
MEAN, STD = torch.tensor(X.mean(axis=0)).float(), torch.tensor(X.std(axis=0)).float()


def linear():
    layer = nn.Linear(3, 1)
    layer.load_state_dict({"weight": W, "bias": B})
    return layer


class Port(nn.Module):
    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, nn.Parameter(part) if torch.is_tensor(part) else part)

    def forward(self, x):
        return self.function(self, x)


def batch_norm():
    scaler = nn.BatchNorm1d(3, eps=1e-12)
    scaler.running_mean, scaler.running_var = MEAN, STD**2
    return scaler


@pytest.mark.parametrize(
    "port",
    [
        Port(lambda m, x: m.fc((x - MEAN) / STD).squeeze(), fc=linear()),
        nn.Sequential(batch_norm(), nn.Dropout(), linear(), nn.Sigmoid()),
    ],
)
def test_a_module_that_scales_its_rows_is_the_pipeline(port):
    before = {key: value.clone() for key, value in port.state_dict().items()}
    result = logitlab.explain([PIPELINE, port], X, y)
    assert result.predictions.largest_difference < 1e-5
    assert (result.agree, result.differences) == (True, ())
    assert not logitlab.explain([PIPELINE[-1], port], X, y).agree
    torch.testing.assert_close(port.state_dict(), before, rtol=0, atol=0)
    assert all(part.training and "forward" not in vars(part) for part in port.modules())
    other = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10)).fit(X, y)
    with pytest.raises(AssertionError, match=r"Cause: .*C = 1;.*C = 0\.1"):
        logitlab.assert_agree(other, port, X, y)


def test_a_module_may_choose_its_columns():
    port = Port(lambda m, x: m.fc((x[:, 1:] - MEAN) / STD), fc=linear())
    (found,) = logitlab.explain(port, np.c_[X[:, 0] ** 2, X], y).weights
    assert (found.status, found.objective.C) == ("identified", pytest.approx(0.1, rel=0.01))


@pytest.mark.parametrize(
    "port",
    [
        Port(lambda m, x: (x @ m.w + m.b).sigmoid(), w=W[0], b=B),
        Port(lambda m, x: x @ m.theta[1:] + m.theta[0], theta=torch.cat([B, W[0]])),
        Port(lambda m, x: x @ m.theta[:-1] + m.theta[-1], theta=torch.cat([W[0], B])),
        Port(lambda m, x: x @ m.fc.weight.T + m.fc.bias, fc=linear()),
        nn.utils.parametrizations.weight_norm(linear()),
    ],
)
def test_weights_are_laid_out_as_the_module_uses_them(port):
    weights = as_model(port).weights
    np.testing.assert_allclose(np.append(weights.coef, weights.intercept), np.append(W, B), 1e-6)


class ScalesItself:
    coef_, intercept_ = PIPELINE[-1].coef_, PIPELINE[-1].intercept_
    predict_proba = PIPELINE.predict_proba


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (Port(lambda m, x: (x - MEAN) / STD @ m.w + m.b, w=W[0], b=B), "of its own weights"),
        (Port(lambda m, x: m.fc(x) / 2, fc=linear()), "of its own weights"),
        (Port(lambda m, x: m.fc((x - MEAN) / STD) / 2, fc=linear()), "of its own weights"),
        (nn.Sequential(linear(), nn.Sigmoid(), nn.Sigmoid()), "of its own weights"),
        (nn.Sequential(nn.Linear(3, 3), linear()), "one layer"),
        (nn.ParameterDict({"w": W, "b": B}), "cannot be run"),
        (nn.Sequential(nn.BatchNorm1d(3, affine=False), linear()).state_dict(), "running_mean"),
        (ScalesItself(), "of its own weights"),
        (type("LogisticRegression", (ScalesItself,), {})(), "of its own weights"),
        (SGDClassifier("modified_huber", random_state=0).fit(Z, y), "of its own weights"),
        (sm.Probit(y, sm.add_constant(X)).fit(disp=0), "of its own weights"),
        (sm.GLM(y, X, sm.families.Binomial(), offset=Z[:, 0]).fit(), "offset"),
    ],
)
def test_a_model_that_computes_something_else_is_refused(model, words):
    with pytest.raises(logitlab.InputError, match=words):
        logitlab.explain(model, X, y)


def test_the_link_is_the_one_that_the_model_applies():
    rows, labels = make_data(200, 3, 3)
    for model, link in [
        (SGDClassifier("log_loss", random_state=0), "ovr"),
        (logitlab.LogitClassifier(multiclass="ovr"), "ovr"),
        (logitlab.LogitClassifier(), "multinomial"),
    ]:
        assert as_model(model.fit(rows, labels)).link == link
        logitlab.assert_agree(model, model.predict_proba, rows)


def test_a_pipeline_may_be_nested_and_have_a_step_that_learns_nothing():
    class Halve(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None):
            return self

        def transform(self, X):
            return X / 2

    inner = make_pipeline("passthrough", Halve(), LogisticRegression(tol=1e-10))
    pipeline = make_pipeline(StandardScaler(), inner).fit(X, y)
    logitlab.assert_agree(pipeline, lambda rows: pipeline.predict_proba(rows), X)
    assert logitlab.explain(pipeline, X, y).weights[0].objective.C == 1


KERAS = """
import keras, logitlab, numpy as np, pytest
from keras.layers import Dense, Normalization, Rescaling
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

rng = np.random.default_rng(0)
X = rng.normal(3, 5, (100, 2))
y = X[:, 0] + 5 * rng.logistic(size=100) > 3
pipeline = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10)).fit(X, y)
scaler, adapted, dense = pipeline[0], Normalization(), Dense(1, "sigmoid")
adapted.adapt(X)
dense.build(X.shape)
dense.set_weights([pipeline[-1].coef_.T, pipeline[-1].intercept_])

class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.dense = dense
    def call(self, x):
        return self.dense((x - scaler.mean_) / scaler.scale_)

stated = Normalization(mean=scaler.mean_, variance=scaler.var_)
ports = [keras.Sequential([keras.Input((2,)), first, dense]) for first in (adapted, stated)]
for port in (*ports, Subclassed()):
    assert logitlab.explain([pipeline, port], X, y).agree
    assert not logitlab.explain([pipeline[-1], port], X, y).agree
    logitlab.assert_agree(pipeline, port, X)
with pytest.raises(logitlab.InputError, match="of its own weights"):
    logitlab.explain(keras.Sequential([keras.Input((2,)), dense, Rescaling(0.5)]), X, y)
with pytest.raises(logitlab.InputError, match="build it first"):
    logitlab.explain(keras.Sequential([Dense(1)]), X, y)
ports[0].add(keras.layers.Activation("sigmoid"))
with pytest.raises(AssertionError, match="forward pass is wrong"):
    logitlab.assert_agree(pipeline, ports[0], X)
run = logitlab.compare(X, y, backends="numpy").runs["reference"]
logitlab.assert_agree(run, run.to_keras(), X, tolerance=1e-12)
"""


def test_keras_models():
    done = subprocess.run([sys.executable, "-c", KERAS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

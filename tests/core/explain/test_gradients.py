"""Objectives are told from autograd's gradients, and their optima are scikit-learn's."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression, Ridge
from torch.nn import functional as F

from logitlab.core.explain.data import Data
from logitlab.core.explain.gradients import from_gradients
from logitlab.core.explain.objective import Objective
from logitlab.core.explain.optimum import optimum
from logitlab.core.rows import Rows
from support import make_data

X, Y = make_data(100, 3)
DATA = Data(Rows(X, Y), 2)
THETAS = list(np.random.default_rng(0).normal(size=(3, 4, 1)))
bce = F.binary_cross_entropy_with_logits


def match(loss):
    gradients = []
    for theta in THETAS:
        t = torch.tensor(theta, dtype=torch.float32, requires_grad=True)
        loss(
            torch.tensor(X).float() @ t[:-1] + t[-1], torch.tensor(Y[:, None]).float(), t
        ).backward()
        gradients.append(t.grad.double().numpy())
    return from_gradients(DATA, THETAS, gradients)


@pytest.mark.parametrize(
    ("loss", "scale", "expected"),
    [
        (lambda z, y, t: bce(z, y), 1, {}),
        (lambda z, y, t: bce(z, y, reduction="sum") + t[:-1].square().sum(), 100, {"C": 0.5}),
        (lambda z, y, t: bce(z, y) + t.abs().sum() / 100, 1, {"C": 1, "l1_ratio": 1}),
        (lambda z, y, t: bce(z.sigmoid(), y), 1, {"loss": "double_sigmoid"}),
        (lambda z, y, t: F.mse_loss(z, y), 2, {"loss": "squared"}),
        (
            lambda z, y, t: bce(z, y, pos_weight=torch.tensor(3.0)),
            1 + 2 * Y.mean(),
            {"class_weight": (1, 3)},
        ),
    ],
)
def test_an_objective_is_told_from_its_gradients(loss, scale, expected):
    found = match(loss)
    assert found.scale == pytest.approx(scale, rel=1e-4)
    for name, value in ({"loss": "logistic", "C": np.inf} | expected).items():
        wanted = value if isinstance(value, str) else pytest.approx(value, rel=1e-3)
        assert getattr(found.objective, name) == wanted


def test_an_unknown_loss_matches_nothing():
    assert match(lambda z, y, t: F.relu(1 - z * (2 * y - 1)).mean()) is None


@pytest.mark.parametrize(
    ("changes", "model"),
    [
        ({"intercept": "penalized"}, LogisticRegression(C=0.2, solver="liblinear", tol=1e-10)),
        ({"multiclass": "multinomial"}, LogisticRegression(C=0.4, tol=1e-10)),
        ({"loss": "squared"}, Ridge(alpha=5)),
    ],
)
def test_a_candidates_optimum(changes, model):
    objective = replace(Objective(C=0.2), **changes)
    theta = optimum(DATA, objective, 1 + ("multiclass" in changes))
    found = theta[:, 1] - theta[:, 0] if "multiclass" in changes else theta[:, 0]
    model.fit(X, Y)
    np.testing.assert_allclose(found, np.append(model.coef_, model.intercept_), atol=1e-6)

"""The libraries' own fits for the `explain` cases. Nothing here uses logitlab's mathematics."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Indices, Matrix, Vector
from ...core.explain.objective import Objective


@dataclass(frozen=True)
class Fitted:
    coef: Matrix
    intercept: Vector | None
    ending: str
    """`tight`, `default` (the library's own tolerance), `stopped` (out of iterations) or `none`
    (they are no logistic fit to these rows)."""


def sklearn(X: Matrix, y: Indices, o: Objective, solver: str, tight: bool) -> Fitted:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier

    effort = {"tol": 1e-10, "max_iter": min(5000, 100 + 30_000_000 // X.size)} if tight else {}
    model = LogisticRegression(
        C=o.C,
        l1_ratio=o.l1_ratio,
        solver=solver,
        fit_intercept=o.intercept != "none",
        class_weight=o.class_weight,
        random_state=0,
        **effort,
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ovr = o.multiclass == "ovr"
        parts = OneVsRestClassifier(model).fit(X, y).estimators_ if ovr else [model.fit(X, y)]
    stopped = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    return Fitted(
        np.vstack([part.coef_ for part in parts]),
        np.hstack([part.intercept_ for part in parts]),
        "stopped" if stopped else "tight" if tight else "default",
    )


def statsmodels(X: Matrix, y: Indices, o: Objective, solver: str, tight: bool) -> Fitted:
    import statsmodels.api as sm

    design = X if o.intercept == "none" else sm.add_constant(X, solver == "first", "add")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = (sm.Logit if y.max() == 1 else sm.MNLogit)(y, design).fit(disp=0)
    ending = "tight" if result.mle_retvals["converged"] else "stopped"
    return Fitted(np.atleast_2d(result.params.T), None, ending)


def torch(X: Matrix, y: Indices, o: Objective, solver: str, tight: bool) -> Fitted:
    """L-BFGS in float64; or in float32, Adam, or gradient descent that is stopped early."""
    import torch
    from torch.nn import functional as F

    torch.manual_seed(len(y))
    dtype = torch.float64 if solver == "lbfgs" else torch.float32
    k = 1 if o.multiclass == "binary" else int(y.max()) + 1
    layer = torch.nn.Linear(X.shape[1], k, bias=o.intercept != "none", dtype=dtype)
    if solver == "gd-zeros":
        for parameter in layer.parameters():
            torch.nn.init.zeros_(parameter)
    inputs, labels = torch.tensor(X, dtype=dtype), torch.tensor(y)
    targets = F.one_hot(labels)[:, -k:].to(dtype)
    weights = torch.tensor(_row_weights(y, o), dtype=dtype)
    decayed = list(layer.parameters()) if o.intercept == "penalized" else [layer.weight]

    def closure() -> Any:
        layer.zero_grad()
        z = layer(inputs)
        if o.loss == "double_sigmoid":
            z = z.softmax(1) if o.multiclass == "multinomial" else z.sigmoid()
        if o.loss == "squared":
            rows = (z - targets).square().sum(1) / 2
        elif o.multiclass == "multinomial":
            rows = F.cross_entropy(z, labels, reduction="none")
        else:
            rows = F.binary_cross_entropy_with_logits(z, targets, reduction="none").sum(1)
        penalty = sum(p.square().sum() for p in decayed) / (2 * o.C * len(y))
        value = (rows * weights).mean() + penalty
        value.backward()
        return value

    optimizer: Any
    if solver == "lbfgs":
        optimizer = torch.optim.LBFGS(
            layer.parameters(), 1, 600, None, 1e-10, 1e-16, 30, "strong_wolfe"
        )
    elif solver == "adam":
        optimizer = torch.optim.Adam(layer.parameters(), 0.05)
    else:
        optimizer = torch.optim.SGD(layer.parameters(), 1 / (1 + np.square(X).sum() / len(y)))
    for _ in range({"lbfgs": 1, "adam": 800}.get(solver, 30 + len(y) * X.shape[1] % 431)):
        optimizer.step(closure)
    closure()
    slope = max(float(p.grad.abs().max()) for p in layer.parameters() if p.grad is not None)
    bias = np.zeros(k) if layer.bias is None else layer.bias.detach().numpy()
    return Fitted(layer.weight.detach().numpy(), bias, _ending(slope))


def keras(X: Matrix, y: Indices, o: Objective, solver: str, tight: bool) -> Fitted:
    """Full-batch Adam with a decaying step, in float32."""
    import keras
    import tensorflow as tf

    keras.utils.set_random_seed(len(y))
    k = 1 if o.multiclass == "binary" else int(y.max()) + 1
    decay = keras.regularizers.L2(1 / (2 * o.C * len(y))) if math.isfinite(o.C) else None
    layer = keras.layers.Dense(
        k,
        "softmax" if k > 1 else "sigmoid",
        use_bias=o.intercept != "none",
        kernel_regularizer=decay,
        bias_regularizer=decay if o.intercept == "penalized" else None,
    )
    model, steps = keras.Sequential([keras.Input((X.shape[1],)), layer]), 1000
    model.compile(
        keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.2, steps)),
        "sparse_categorical_crossentropy" if k > 1 else "binary_crossentropy",
        steps_per_execution=steps,
    )
    batch = X.astype("float32"), y[:, None].astype("float32"), _row_weights(y, o).astype("float32")
    model.fit(tf.data.Dataset.from_tensors(batch).repeat(steps), verbose=0, shuffle=False)
    with tf.GradientTape() as tape:
        value = model.compute_loss(batch[0], batch[1], model(batch[0]), batch[2])
    slope = max(np.abs(part).max() for part in tape.gradient(value, model.trainable_weights))
    kernel, *bias = layer.get_weights()
    return Fitted(kernel, bias[0] if bias else np.zeros(k), _ending(slope))


def other_model(X: Matrix, y: Indices, o: Objective, solver: str, tight: bool) -> Fitted:
    """No logistic regression at all, with scikit-learn's defaults."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.linear_model import RidgeClassifier, SGDClassifier
    from sklearn.svm import LinearSVC

    model = {
        "lda": LinearDiscriminantAnalysis(),
        "ridge": RidgeClassifier(),
        "squared hinge": LinearSVC(random_state=0),
        "hinge": LinearSVC(loss="hinge", random_state=0),
        "sgd hinge": SGDClassifier(random_state=0),
    }[solver]
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y)
    return Fitted(np.atleast_2d(model.coef_), model.intercept_, "none")


def _ending(slope: float) -> str:
    return "tight" if slope < 1e-6 else "default" if slope < 1e-4 else "stopped"


def _row_weights(y: Indices, o: Objective) -> Vector:
    counts = np.bincount(y)
    return np.asarray(len(y) / (len(counts) * counts[y])) if o.class_weight else np.ones(len(y))


LIBRARIES = {
    "sklearn": sklearn,
    "statsmodels": statsmodels,
    "torch": torch,
    "keras": keras,
    "other model": other_model,
}

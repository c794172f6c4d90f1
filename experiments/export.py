"""Fitted weights as native scikit-learn, torch and Keras models, in float64.

Each takes the encoded features in the file's units. Its `expected_columns` names them in order,
and its `classes_` gives the order of its outputs.
"""

from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from ..core.arrays import Matrix, Vector
from ..core.data.arrays import numbered
from ..core.errors import InputError
from .model import LinearModel


def to_sklearn(model: LinearModel) -> Any:
    """A `LogisticRegression`; for one-vs-rest, a `OneVsRestClassifier` of them."""
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.preprocessing import LabelBinarizer

    # scikit-learn's scorers take the classes to be sorted, whatever `classes_` says.
    order = np.argsort(model.class_values)
    classes = np.array(model.class_values)[order]
    if model.link == "binary":
        sign = 1 if order[0] == 0 else -1
        return _logistic(model, sign * model.coef, sign * model.intercept, classes)
    if model.link == "multinomial":
        return _logistic(model, model.coef[order], model.intercept[order], classes)
    parts = [_logistic(model, model.coef[[k]], model.intercept[[k]], [0, 1]) for k in order]
    whole = OneVsRestClassifier(type(parts[0])())
    whole.estimators_, whole.label_binarizer_ = parts, LabelBinarizer().fit(order)
    return _as_fitted(whole, model, classes)


def to_torch(model: LinearModel) -> Any:
    """A module that gives logits: take their sigmoid for two classes, and otherwise softmax."""
    torch = _framework("torch", "torch")
    shape = model.coef.shape[::-1]
    # A random start would use up numbers from the user's seeded generator.
    linear = torch.nn.utils.skip_init(torch.nn.Linear, *shape, dtype=torch.float64)
    weights = {"weight": model.coef, "bias": model.intercept}
    linear.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    # The softmax of log-sigmoids is the sigmoids over their sum.
    module = torch.nn.Sequential(linear, torch.nn.LogSigmoid()) if model.link == "ovr" else linear
    return _labelled(module, model, model.class_values)


def to_keras(model: LinearModel) -> Any:
    """A model that gives probabilities: of the second class for two, and otherwise of each."""
    keras = _framework("keras", "tensorflow")
    k, d = model.coef.shape
    activation = {"binary": "sigmoid", "multinomial": "softmax", "ovr": "log_sigmoid"}[model.link]
    layers = [
        keras.Input((d,), dtype="float64"),
        keras.layers.Dense(k, activation, kernel_initializer="zeros", dtype="float64"),
    ]
    if model.link == "ovr":
        layers.append(keras.layers.Softmax(dtype="float64"))
    network = keras.Sequential(layers)
    network.set_weights([model.coef.T, model.intercept])
    network.predict = partial(_predict_in_float64, network)
    return _labelled(network, model, model.class_values)


def _predict_in_float64(network: Any, x: Any, *args: Any, **options: Any) -> Any:
    """Keras's own `predict` rounds an array to float32, whatever the model's type."""
    if hasattr(x, "__array__"):
        return network.predict_on_batch(np.asarray(x, dtype=np.float64))
    return type(network).predict(network, x, *args, **options)


def _logistic(model: LinearModel, coef: Matrix, intercept: Vector, classes: Any) -> Any:
    from sklearn.linear_model import LogisticRegression

    estimator = LogisticRegression()
    estimator.coef_, estimator.intercept_ = coef, intercept
    return _as_fitted(estimator, model, classes)


def _as_fitted(estimator: Any, model: LinearModel, classes: Any) -> Any:
    estimator.n_features_in_ = len(model.features)
    if model.features != numbered(len(model.features)):
        estimator.feature_names_in_ = np.array(model.features, dtype=object)
    return _labelled(estimator, model, classes)


def _labelled(native: Any, model: LinearModel, classes: Any) -> Any:
    native.expected_columns, native.classes_ = model.features, np.array(classes)
    return native


def _framework(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"{module} is not installed: pip install {extra}") from error

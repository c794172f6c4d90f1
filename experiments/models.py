"""Fitted models from any library, and files, as plain weights. No library is imported for it."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.explain.objective import Objective
from ..core.explain.weights import Weights
from ..core.problem import Link
from .weight_files import from_array, from_mapping, numbers, read_weights


@dataclass(frozen=True)
class Model:
    weights: Weights
    preprocessing: Any = None
    """A pipeline's fitted steps before the last. The weights apply to its `transform(X)`."""
    link: Link | None = None
    """How its scores become probabilities, where the model says."""


def as_model(model: Any, source: str | None = None) -> Model:
    """From a path, arrays, `(coef, intercept)`, a dict, or a fitted model. It is left unchanged."""
    if isinstance(model, Model):
        return model
    if isinstance(model, str | os.PathLike):
        return Model(read_weights(Path(model)))
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    plain = libraries <= {"builtins", "collections", "numpy", "pandas", "typing"}
    source = source or ("weights" if plain else type(model).__name__)
    if "sklearn" in libraries or hasattr(model, "coef_"):
        return _from_sklearn(model, source)
    if "statsmodels" in libraries:
        return Model(_from_statsmodels(model, source))
    if "torch" in libraries and hasattr(model, "state_dict"):
        return Model(from_mapping(model.state_dict(), source))
    if libraries & {"keras", "tf_keras"} and hasattr(model, "get_weights"):
        return _from_keras(model, source)
    if isinstance(model, Mapping):
        return Model(from_mapping(model, source))
    if hasattr(model, "coef") and hasattr(model, "intercept"):  # a run of `compare`
        weights = from_mapping({"coef": model.coef, "intercept": model.intercept}, source)
        return Model(weights, link=getattr(getattr(model, "model", model), "link", None))
    if is_coef_and_intercept(model):
        return Model(from_mapping({"coef": model[0], "intercept": model[1]}, source))
    return Model(from_array(model, source))


def is_coef_and_intercept(value: Any) -> bool:
    """Whether this is `(w, b)`, as opposed to two rows of weights or two models."""
    if not isinstance(value, tuple | list) or len(value) != 2:
        return False
    try:
        coef, intercept = (numbers(part, "") for part in value)
    except InputError:
        return False
    if coef.shape == intercept.shape:
        return coef.ndim > 0 and coef.size == 1
    return intercept.size == 1 or (coef.ndim == 2 and intercept.size in coef.shape)


def _from_sklearn(model: Any, source: str) -> Model:
    model = getattr(model, "best_estimator_", model)
    if hasattr(model, "steps"):
        last = _from_sklearn(model.steps[-1][1], source)
        if last.preprocessing is not None:
            raise InputError(f"{source}: flatten the pipeline; its last step is another pipeline.")
        return replace(last, preprocessing=model[:-1] if len(model.steps) > 1 else None)
    one_per_class = type(model).__name__ == "OneVsRestClassifier"
    parts = getattr(model, "estimators_", [model]) if one_per_class else [model]
    if not all(hasattr(part, "coef_") for part in parts):
        raise InputError(f"{source} has no coef_: it is not fitted yet, or is not a linear model.")
    coef = np.vstack([numbers(part.coef_, source) for part in parts])
    intercept = np.hstack([getattr(part, "intercept_", 0.0) for part in parts])
    link: Link = "binary" if len(coef) == 1 else "multinomial"
    if len(coef) > 1 and (one_per_class or type(model).__name__ == "SGDClassifier"):
        link = "ovr"
    weights = Weights(
        source,
        coef,
        np.broadcast_to(numbers(intercept, source), len(coef)),
        _texts(getattr(model, "feature_names_in_", None)),
        _texts(getattr(model, "classes_", None)),
        _claimed(parts[0], link),
        any(_is_logistic(part) and np.max(part.n_iter_) >= part.max_iter for part in parts),
        float(parts[0].tol) if _is_logistic(parts[0]) else 0.0,
    )
    return Model(weights, link=link)


def _is_logistic(model: Any) -> bool:
    return type(model).__name__ == "LogisticRegression" and hasattr(model, "n_iter_")


def _claimed(model: Any, link: Link) -> Objective | None:
    if not _is_logistic(model) or isinstance(model.class_weight, Mapping):
        return None
    penalty = getattr(model, "penalty", "deprecated")
    C = math.inf if penalty is None else float(model.C)
    ratio = {"l1": 1.0, "l2": 0.0}.get(penalty, model.l1_ratio or 0.0)
    penalised = model.solver == "liblinear" and math.isfinite(C)
    return Objective(
        multiclass=link,
        C=C,
        l1_ratio=float(ratio) if math.isfinite(C) else 0.0,
        intercept="none" if not model.fit_intercept else "penalized" if penalised else "free",
        class_weight=model.class_weight,
    )


def _from_statsmodels(result: Any, source: str) -> Weights:
    if not hasattr(result, "params"):
        raise InputError(f"{source} has no params: pass the result of its fit().")
    coef = np.atleast_2d(numbers(result.params, source).T)
    names = _texts(getattr(result.model, "exog_names", None))
    return Weights(source, coef, names=names)


def _from_keras(model: Any, source: str) -> Model:
    layers = [layer for layer in getattr(model, "layers", [model]) if layer.get_weights()]
    if len(layers) != 1 or not hasattr(layers[0], "kernel"):
        found = ", ".join(type(layer).__name__ for layer in layers) or "none: build it first"
        raise InputError(f"{source} must have weights in one Dense layer alone; it has {found}.")
    kernel, *bias = (numbers(array, source) for array in layers[0].get_weights())
    weights = Weights(source, kernel.T, bias[0] if bias else np.zeros(kernel.shape[1]))
    activation = getattr(layers[0].activation, "__name__", "")
    return Model(weights, link="ovr" if activation == "sigmoid" else None)


def _texts(values: Any) -> tuple[str, ...] | None:
    return None if values is None else tuple(map(str, values))

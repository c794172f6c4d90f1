"""Fitted models from any library, and files, as plain weights. No library is imported for it.

A model that can be called is: its weights stand for it only if they give what it gives.
"""

import math
import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Theta
from ..core.errors import InputError
from ..core.explain.objective import Objective
from ..core.explain.weights import Weights
from ..core.problem import Link
from .forward import Forward, forward_of, framework_of, libraries_of, link_of
from .networks import NOT_ITS_WEIGHTS, Network
from .weight_files import from_container, from_mapping, numbers, read_weights


@dataclass(frozen=True)
class Model:
    weights: Weights
    preprocessing: Any = None
    """What it does to its rows first. The weights apply to its `transform(X)`."""
    link: Link | None = None
    """How its scores become probabilities, where the model says."""


@dataclass(frozen=True)
class Steps:
    """A slice of a pipeline would not do: it refuses to end in a step that learns nothing."""

    steps: tuple[Any, ...]

    def transform(self, X: Any) -> Any:
        for step in self.steps:
            X = step.transform(X)
        return X


def as_model(model: Any) -> Model:
    """From a path, arrays, `(coef, intercept)`, a dict, or a fitted model. It is left unchanged."""
    if isinstance(model, Model):
        return model
    if isinstance(model, str | os.PathLike):
        return Model(read_weights(Path(model)))
    libraries = libraries_of(model)
    plain = libraries <= {"builtins", "collections", "numpy", "pandas", "typing"}
    source = "weights" if plain else type(model).__name__
    if network := as_network(model):
        if network.prepares_its_rows():
            return Model(network.weights, network)
        return _verified(network.weights, network.forward)
    if "sklearn" in libraries or hasattr(model, "coef_"):
        return _from_sklearn(model, source)
    if "statsmodels" in libraries:
        return _from_statsmodels(model, source)
    if hasattr(model, "coef") and hasattr(model, "intercept"):  # such as a run
        weights = from_mapping({"coef": model.coef, "intercept": model.intercept}, source)
        if hasattr(model, "predict_proba"):
            return _verified(weights, model.predict_proba)
        return Model(weights, link=getattr(getattr(model, "model", model), "link", None))
    return Model(from_container(model, source))


def as_network(model: Any) -> Network | None:
    forward = forward_of(model) if framework_of(model) else None
    return None if forward is None else Network(model, type(model).__name__, forward)


def _verified(weights: Weights, forward: Forward) -> Model:
    """The weights, laid out as the model uses them, and the link that it is seen to apply."""
    errors, thetas = [], list(_arrangements(weights))
    for theta in thetas:
        try:
            with warnings.catch_warnings(action="ignore"):  # made-up rows have no column names
                link = link_of(forward, theta)
        except Exception as error:  # from the user's own code
            errors.append(error)
            continue
        if link:
            return Model(replace(weights, coef=theta[:-1].T, intercept=theta[-1]), link=link)
    if errors and len(errors) == len(thetas):
        raise InputError(
            f"{weights.source} cannot be run on an array of rows ({errors[0]}), so its weights "
            "may not be what it computes. To judge the weights alone, pass (coef, intercept)."
        ) from errors[0]
    raise InputError(f"{weights.source} {NOT_ITS_WEIGHTS}")


def _arrangements(weights: Weights) -> Iterator[Theta]:
    """Either way round; and without an intercept apart, with none or with one at either end."""
    for table in (weights.coef.T, weights.coef):
        if weights.intercept is None:
            yield np.vstack([table, 0 * table[0]])
            yield from (table, np.roll(table, -1, axis=0)) if len(table) > 1 else ()
        elif len(weights.intercept) in (1, table.shape[1]):
            yield np.vstack([table, np.broadcast_to(weights.intercept, table.shape[1])])


def _from_sklearn(model: Any, source: str) -> Model:
    model = getattr(model, "best_estimator_", model)
    if isinstance(getattr(model, "steps", None), list):
        *before, final = (step for _, step in model.steps)
        last = _from_sklearn(final, source)
        steps = tuple(step for step in (*before, last.preprocessing) if hasattr(step, "transform"))
        return replace(last, preprocessing=Steps(steps) if steps else None)
    one_per_class = type(model).__name__ == "OneVsRestClassifier"
    parts = getattr(model, "estimators_", [model]) if one_per_class else [model]
    if not all(getattr(part, "coef_", None) is not None for part in parts):
        raise InputError(f"{source} has no coef_: it is not fitted yet, or is not a linear model.")
    intercepts = [part.intercept_ for part in parts if hasattr(part, "intercept_")]
    weights = Weights(
        source,
        np.vstack([numbers(part.coef_, source) for part in parts]),
        numbers(np.hstack(intercepts), source) if intercepts else None,
        _texts(getattr(model, "feature_names_in_", None)),
        _texts(getattr(model, "classes_", None)),
    )
    # A LogisticRegression that was given its weights alone cannot be called, and need not be.
    if hasattr(model, "predict_proba") and not _is_logistic(model):
        found = _verified(weights, model.predict_proba)
    else:
        k = len(weights.coef)
        intercept = weights.intercept if any(map(np.any, intercepts)) else np.zeros(k)
        link: Link = "binary" if k == 1 else "ovr" if one_per_class else "multinomial"
        found = Model(replace(weights, intercept=intercept), link=link)
    if not (found.link and all(_is_logistic(part) and hasattr(part, "n_iter_") for part in parts)):
        return found
    weights = replace(
        found.weights,
        claimed=_claimed(parts[0], found.link),
        gave_up=any(np.max(part.n_iter_) >= part.max_iter for part in parts),
        tolerance=float(parts[0].tol),
    )
    return replace(found, weights=weights)


def _is_logistic(model: Any) -> bool:
    """scikit-learn's own: students give their classes the same name."""
    kind = type(model)
    return kind.__name__ == "LogisticRegression" and kind.__module__.startswith("sklearn")


def _claimed(model: Any, link: Link) -> Objective | None:
    if isinstance(model.class_weight, Mapping):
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


def _from_statsmodels(result: Any, source: str) -> Model:
    if not hasattr(result, "params"):
        raise InputError(f"{source} has no params: pass the result of its fit().")
    if np.any(getattr(result.model, "offset", None)):
        raise InputError(f"{source} was fitted with an offset, which no weights can stand for.")
    coef = np.atleast_2d(numbers(result.params, source).T)
    # The first of several classes has no weights of its own.
    whole = np.vstack([0 * coef[0], coef]) if np.ndim(result.params) == 2 else coef
    predict = partial(result.model.predict, np.asarray(result.params))
    link = _verified(Weights(source, whole, np.zeros(len(whole))), predict).link
    names = _texts(getattr(result.model, "exog_names", None))
    return Model(Weights(source, coef, names=names), link=link)


def _texts(values: Any) -> tuple[str, ...] | None:
    return None if values is None else tuple(map(str, values))

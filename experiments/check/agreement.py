"""`assert_agree`: a gate for a test suite, between a model and its port."""

import os
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from ...core import losses
from ...core.arrays import Matrix
from ...core.data.arrays import from_array
from ...core.data.dataset import load
from ...core.data.options import DataOptions
from ...core.data.split import holdout
from ...core.errors import InputError
from ...core.explain.differences import Disagreement
from ...core.explain.names import aligned
from ...core.explain.weights import layouts
from ...core.options import from_keywords
from ...core.problem import Link
from ...core.rows import Features
from ..explain import explain
from ..explain_options import AgreementOptions
from ..models import Model, as_model
from .options import AllRowsOptions


def assert_agree(a: Any, b: Any, X: Any, y: Any = None, **options: Any) -> None:
    """Raise AssertionError if any probability on `X` differs by more than `tolerance=1e-4`.

    `a` and `b` are any models that `explain` takes. Given the rows and labels that they were
    fitted on, the message also says why they differ.
    """
    __tracebackhide__ = True
    reading, agreement = from_keywords(options, DataOptions, AgreementOptions)
    labelled = y is not None or reading.target is not None or isinstance(X, str | os.PathLike)
    models = [_model(given) for given in (a, b)]
    inputs = [_input(model, X, y, reading, labelled) for model in models]
    gap = _disagreement(models, inputs)
    if gap.largest <= agreement.tolerance:
        return
    lines = [
        f"{models[0].weights.source} and {models[1].weights.source} disagree: the largest "
        f"difference in a probability is {gap.largest:.3g} (tolerance={agreement.tolerance:g}), "
        f"and {gap.differ:,} of {gap.rows:,} labels differ."
    ]
    if not labelled:
        lines.append("To learn the cause, pass the training rows and their labels as X and y.")
    else:
        try:
            found = explain(models, X, y, **options).differences
            lines += [f"Cause: {one.message}\n  Fix: {one.fix}" for one in found] or [
                "Both solve the same objective: tighten their solvers, or loosen the tolerance."
            ]
        except InputError as error:
            lines.append(f"The cause could not be found: {error}")
    raise AssertionError("\n".join(lines))


def _model(given: Any) -> Model:
    """A run of `compare`, and what it exports, know whether they are one-vs-rest."""
    model = as_model(given)
    link = getattr(getattr(given, "model", given), "link", None)
    return replace(model, link="ovr") if link == "ovr" else model


def _input(
    model: Model, X: Any, y: Any, reading: DataOptions, labelled: bool
) -> tuple[Features, tuple[str, ...]]:
    """The features that the weights apply to, and their names."""
    if model.preprocessing is not None:
        try:
            X = model.preprocessing.transform(X)
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"{model.weights.source} cannot take these rows: {error}") from error
    elif labelled:
        split = holdout(load(X, y, reading), AllRowsOptions())
        return split.train.X, split.features
    records = from_array(X)
    if isinstance(records.values, np.ndarray) and np.isnan(records.values).any():
        raise InputError("X has missing values: fill them in as the models' training rows were.")
    return records.values, tuple(map(str, getattr(X, "columns", records.schema.columns)))


def _disagreement(
    models: list[Model], inputs: list[tuple[Features, tuple[str, ...]]]
) -> Disagreement:
    """With the fewest classes that suit both."""
    classes = models[0].weights.classes or models[1].weights.classes or ()

    def among(n_classes: int) -> Disagreement:
        sides = [
            _probabilities(model, *given, classes, n_classes)
            for model, given in zip(models, inputs, strict=True)
        ]
        return min((Disagreement.of(*pair) for pair in product(*sides)), key=lambda d: d.largest)

    sizes = {size for model in models for size in model.weights.coef.shape}
    for n_classes in sorted({2, *sizes} - {1}):
        with suppress(InputError):
            return among(n_classes)
    return among(max(len(classes), len(models[0].weights.coef), 2))


def _probabilities(
    model: Model, X: Features, features: tuple[str, ...], classes: tuple[str, ...], n_classes: int
) -> list[Matrix]:
    """One table; or two, for a bare vector whose intercept may be at either end."""
    readings = layouts(aligned(model.weights, features, classes), features, n_classes)
    link: Link = "binary" if readings[0].theta.shape[1] == 1 else model.link or "multinomial"
    return [
        losses.class_probabilities(link, losses.scores(X, reading.theta))
        for reading in readings[: 1 + (model.weights.intercept is None)]
        if reading.cost == readings[0].cost
    ]

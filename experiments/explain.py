"""`explain`: which objective some weights solve, and why two sets of them differ."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.data.dataset import load
from ..core.data.options import DataOptions
from ..core.data.split import Split, holdout
from ..core.errors import InputError
from ..core.explain.account import account
from ..core.explain.data import Data
from ..core.explain.differences import Disagreement, differences
from ..core.explain.identify import Identification, identify
from ..core.explain.names import aligned, with_ones_as_intercept
from ..core.explain.objective import Objective
from ..core.explain.optimum import probabilities
from ..core.explain.weights import Weights
from ..core.options import SplitOptions, from_keywords
from ..core.posing import require_every_class
from ..core.rows import Rows, Sparse
from .check.options import AllRowsOptions
from .explain_options import AgreementOptions
from .explain_result import Explanation, Predictions, Read
from .models import Model, as_model
from .weight_files import is_coef_and_intercept


def explain(model: Any, X: Any, y: Any = None, **options: Any) -> Explanation:
    """Say which objective a model's weights solve on the rows that it was fitted on.

    `model` is a fitted scikit-learn model or pipeline, a statsmodels result, a torch module, a
    Keras model, a file, a dict, an array or `(coef, intercept)`. A list of two of them also says
    why they differ. `X` and `y` are as for `compare`, and all rows are used by default.
    """
    groups = from_keywords(options, DataOptions, AllRowsOptions, AgreementOptions)
    return run_explain(model if _are_models(model) else [model], X, y, *groups)


def _are_models(value: Any) -> bool:
    if not isinstance(value, list | tuple) or is_coef_and_intercept(value):
        return False
    arrays = [isinstance(item, np.ndarray) for item in value]
    plain = any(isinstance(item, list | int | float | np.number) for item in value)
    return not plain and (len(value) == 2 or not any(arrays))


@dataclass(frozen=True)
class _Subject:
    weights: Weights
    data: Data
    features: tuple[str, ...]
    notes: tuple[str, ...] = ()
    scales_itself: bool = False
    """Whether it is a pipeline that applies the scaler which its weights need."""


def run_explain(
    given: Sequence[Any],
    source: Any,
    y: Any,
    reading: DataOptions,
    splitting: SplitOptions,
    agreement: AgreementOptions,
    show: Callable[[str], None] = lambda _: None,
) -> Explanation:
    if len(given) not in (1, 2):
        raise InputError(f"explain takes one set of weights or two, not {len(given)}.")
    models = _named_apart([as_model(model) for model in given])
    show("reading the data")
    plain = None
    subjects, reads = [], []
    for model in models:
        if model.preprocessing is not None:
            subject, read = _of_pipeline(model, source, y, reading, splitting)
        else:
            plain = plain or _read(source, y, reading, splitting)
            split, data, read = plain
            subject = _Subject(model.weights, data, split.features)
        subjects.append(_fitted_to_the_columns(subject, read.classes))
        reads.append(read)
    show("trying the candidates")
    found = [identify(s.data, s.weights, s.features) for s in subjects]
    accounts = tuple(
        account(s.weights.source, one, s.notes) for s, one in zip(subjects, found, strict=True)
    )
    reads = [replace(read, features=s.features) for read, s in zip(reads, subjects, strict=True)]
    if len(found) == 1:
        return Explanation(reads[0], accounts)
    show("measuring each difference")
    first, second = (_in_use(s, one) for s, one in zip(subjects, found, strict=True))
    names = accounts[0].source, accounts[1].source
    return Explanation(
        reads[0],
        accounts,
        differences(first, second, names),
        _predictions(first, second, agreement.tolerance),
    )


def _named_apart(models: list[Model]) -> list[Model]:
    if len({model.weights.source for model in models}) == len(models):
        return models
    return [
        replace(model, weights=replace(model.weights, source=f"{place} {model.weights.source}"))
        for place, model in zip(("first", "second"), models, strict=True)
    ]


def _read(
    source: Any, y: Any, reading: DataOptions, splitting: SplitOptions
) -> tuple[Split, Data, Read]:
    dataset = load(source, y, reading)
    split = holdout(dataset, splitting)
    rows, notes = split.train, (*dataset.notes, *split.notes)
    data = Data(rows, len(split.classes))
    require_every_class(data.class_totals, split.classes)
    name = str(source) if isinstance(source, str | os.PathLike) else dataset.name
    return split, data, Read(name, rows.shape[0], split.features, split.classes, notes)


def _of_pipeline(
    model: Model, X: Any, y: Any, reading: DataOptions, splitting: SplitOptions
) -> tuple[_Subject, Read]:
    """The weights apply to its output. Where that is a known scaler's, the answer names it."""
    name, weights = model.weights.source, replace(model.weights, names=None)
    if isinstance(X, str | os.PathLike) or y is None or isinstance(y, str):
        raise InputError(f"{name} needs its rows as it takes them: explain(pipeline, X, y).")
    try:
        output = model.preprocessing.transform(X)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{name} cannot transform these rows: {error}") from error
    split, data, read = _read(output, y, reading, splitting)
    if np.shape(X) == np.shape(output) and (raw := _raw(X, y, reading, splitting, split.train)):
        raw_split, raw_data, raw_read = raw
        if scaler := _scaler_between(raw_data, data):
            claimed = weights.claimed and replace(weights.claimed, scaling="weights", scaler=scaler)
            weights = replace(weights, claimed=claimed)
            return _Subject(weights, raw_data, raw_split.features, scales_itself=True), raw_read
    note = "The weights apply to the output of the pipeline's earlier steps."
    return _Subject(weights, data, split.features, (note,)), read


def _raw(
    X: Any, y: Any, reading: DataOptions, splitting: SplitOptions, output: Rows
) -> tuple[Split, Data, Read] | None:
    """A pipeline's input, where it is dense numbers with the shape of its output."""
    try:
        raw = _read(X, y, reading, splitting)
    except InputError:
        return None
    dense = not any(isinstance(rows.X, Sparse) for rows in (raw[0].train, output))
    return raw if dense and raw[0].train.shape == output.shape else None


def _scaler_between(raw: Data, scaled: Data) -> str | None:
    few = np.linspace(0, raw.n_rows - 1, 200).astype(np.intp)
    theirs = np.asarray(scaled.rows[few].X)
    for scaler in raw.scalers:
        ours = raw.scaling(Objective(scaling="weights", scaler=scaler)).apply(raw.rows[few]).X
        if np.allclose(np.asarray(ours), theirs, rtol=1e-6, atol=1e-6):
            return scaler
    return None


def _fitted_to_the_columns(subject: _Subject, classes: tuple[str, ...]) -> _Subject:
    """A column of ones, as from statsmodels' add_constant, is the intercept by another name."""
    weights, data, features = subject.weights, subject.data, subject.features
    weights = aligned(weights, features, classes)
    moments, X = data.columns.moments, data.rows.X
    ones = np.flatnonzero((moments.deviation == 0) & (moments.mean == 1))
    if len(ones) and len(features) > 1 and not isinstance(X, Sparse):
        at = int(ones[0])
        if folded := with_ones_as_intercept(weights, features, at):
            data = Data(replace(data.rows, X=np.delete(X, at, axis=1)), data.n_classes)
            note = f"The column of ones, {features[at]}, is taken as the intercept."
            features = features[:at] + features[at + 1 :]
            return _Subject(folded, data, features, (*subject.notes, note))
    return replace(subject, weights=weights)


def _in_use(subject: _Subject, found: Identification) -> Identification:
    """A pipeline predicts as its weights would in the data's units."""
    if not (subject.scales_itself and found.best and found.best.objective.scaling == "weights"):
        return found
    o = found.best.objective
    layout = replace(found.layout, theta=found.data.scaling(o).to_file_units(found.layout.theta))
    best = replace(found.best, objective=replace(o, scaling="penalty"))
    return replace(found, layout=layout, as_given=layout, best=best)


def _predictions(first: Identification, second: Identification, tolerance: float) -> Predictions:
    with np.errstate(all="ignore"):
        given = Disagreement.of(first.probabilities(), second.probabilities())
        trained = Disagreement.of(
            *(probabilities(one.data, one.yardstick, one.layout.theta) for one in (first, second))
        )
    return Predictions(given.rows, given.differ, given.largest, trained.differ, tolerance)

"""`assert_agree`: a gate for a test suite, between a model and its port."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from inspect import isroutine
from itertools import permutations, product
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
from ...core.rows import Features, Sparse
from .. import forward
from ..explain import explain
from ..explain_options import AgreementOptions
from ..models import Model, as_model, as_network
from ..networks import Network
from .options import AllRowsOptions

AFTER_THE_STEPS = (
    "If it is meant to take the pipeline's output, compare it with pipeline[-1] on "
    "pipeline[:-1].transform(X)."
)


@dataclass(frozen=True)
class _Side:
    name: str
    model: Model | None
    """None for a port whose weights cannot be read."""
    run: forward.Forward | None
    network: Network | None


@dataclass(frozen=True)
class _Rows:
    X: Any
    y: Any
    reading: DataOptions
    labelled: bool
    as_they_are: bool
    """Whether no option chooses or changes their columns."""


def assert_agree(a: Any, b: Any, X: Any, y: Any = None, **options: Any) -> None:
    """Raise AssertionError if any probability on `X` differs by more than `tolerance=1e-4`.

    `a` and `b` are any models that `explain` takes, or functions of the rows. Modules and
    functions are run, and may give logits or probabilities. Given the rows and labels that the
    models were fitted on, the message also says why they differ.
    """
    __tracebackhide__ = True
    reading, agreement = from_keywords(options, DataOptions, AgreementOptions)
    labelled = y is not None or reading.target is not None or isinstance(X, str | os.PathLike)
    rows = _Rows(X, y, reading, labelled, options.keys() <= {"tolerance"})
    sides = _side(a), _side(b)
    try:
        gap = _disagreement(sides, rows)
    except InputError as error:
        bare = [side for side in sides if _steps(side) is None]
        if len(bare) == 1 and str(error).startswith(bare[0].name):
            raise InputError(f"{error} {AFTER_THE_STEPS}") from error
        raise
    if gap.largest <= agreement.tolerance:
        return

    def agree(*pair: _Side) -> bool:
        with suppress(InputError):
            return bool(_disagreement(pair, rows).largest <= agreement.tolerance)
        return False

    lead = (
        f"{sides[0].name} and {sides[1].name} disagree: the largest difference in a probability "
        f"is {gap.largest:.3g} (tolerance={agreement.tolerance:g}), and {gap.differ:,} of "
        f"{gap.rows:,} labels differ."
    )
    why = (
        [*_in_a_forward_pass(sides, agree)]
        or [*_in_the_copying(*sides)]
        or _in_the_weights(a, b, rows, options)
    )
    raise AssertionError("\n".join([lead, *why]))


def _side(given: Any) -> _Side:
    """A network is run whatever it computes, and its weights serve only to name a fault."""
    network, run = as_network(given), forward.forward_of(given)
    # The weights of these stand for them, and are matched to the columns by name.
    if not network and type(given).__module__.startswith(("sklearn.", "logitlab.")):
        run = None
    try:
        model = Model(network.weights) if network else as_model(given)
    except InputError:
        if run is None:
            raise
        return _Side(getattr(given, "__name__", type(given).__name__), None, run, network)
    run = None if model.preprocessing is not None else run
    return _Side(model.weights.source, model, run, network)


def _steps(side: _Side) -> Any:
    return side.model and side.model.preprocessing


def _in_a_forward_pass(sides: tuple[_Side, _Side], agree: Callable[..., bool]) -> Iterator[str]:
    for side, other in permutations(sides):
        if side.run is None or side.model is None:
            continue
        weights = replace(side, run=None)
        stepped = replace(weights, model=replace(side.model, preprocessing=_steps(other)))
        if agree(side, weights):
            if _steps(other) is not None and agree(stepped, other):
                yield (
                    f"Cause: {side.name} has the pipeline's weights, but not its preprocessing.\n"
                    f"  Fix: Apply the same steps in its forward pass. {AFTER_THE_STEPS}"
                )
        elif agree(weights, other) or agree(stepped, other):
            lead = f"Cause: {side.name} has the right weights, but"
            if agree(side, replace(weights, model=replace(side.model, preprocessing=side.network))):
                yield (
                    f"{lead} it prepares its rows in another way.\n"
                    "  Fix: Copy the scaler's own numbers: mean_ and scale_, or var_ for Keras's "
                    "Normalization. The std of pandas and torch divides by n - 1, and scale_ by n."
                )
            else:
                yield (
                    f"{lead} its forward pass is wrong.\n"
                    "  Fix: One output takes one sigmoid, and several take one softmax across each "
                    "row. Look for another or a second activation, or scaling that differs from "
                    "training's."
                )


def _in_the_copying(first: _Side, second: _Side) -> Iterator[str]:
    """Weights that are equal to float32's last digits were copied, not trained."""
    if not (first.model and second.model):
        return
    a, b = first.model.weights, second.model.weights
    if a.intercept is None or b.intercept is None or a.coef.shape != b.coef.shape:
        return
    if a.names and b.names and a.names != b.names:  # then their order does not matter
        return

    def same(one: Matrix, two: Matrix) -> bool:
        return one.shape == two.shape and np.allclose(one, two, rtol=1e-6, atol=0)

    lead = f"Cause: {first.name} and {second.name} hold the same weights"
    if same(a.coef, b.coef):
        if not same(a.intercept, b.intercept):
            yield f"{lead}, but not the same intercept.\n  Fix: Copy intercept_ into the bias too."
    elif same(np.sort(a.coef, axis=None), np.sort(b.coef, axis=None)):
        yield (
            f"{lead}, in another order.\n"
            "  Fix: Keep the order of get_feature_names_out() and of classes_. torch's weight is "
            "coef_, and Keras's kernel is coef_.T: transposed, not reshaped."
        )


def _in_the_weights(a: Any, b: Any, rows: _Rows, options: dict[str, Any]) -> list[str]:
    if isroutine(a) or isroutine(b):
        return ["A function shows no weights. To learn the cause, pass the model inside it."]
    if not rows.labelled:
        return ["To learn the cause, pass the training rows and their labels as X and y."]
    try:
        found = explain([as_model(a), as_model(b)], rows.X, rows.y, **options).differences
    except InputError as error:
        return [f"The cause could not be found: {error}"]
    return [f"Cause: {one.message}\n  Fix: {one.fix}" for one in found] or [
        "Both solve the same objective: tighten their solvers, or loosen the tolerance."
    ]


def _disagreement(sides: tuple[_Side, ...], rows: _Rows) -> Disagreement:
    """With the fewest classes that suit both."""
    ran = [_run(side, side.run, rows) for side in sides if side.run is not None]
    models = [side.model for side in sides if side.model and side.run is None]
    inputs = [_features(side, rows) for side in sides if side.run is None]
    classes = next((model.weights.classes for model in models if model.weights.classes), ())

    def among(n_classes: int) -> Disagreement:
        tables = ran + [
            _of_weights(model, *given, classes, n_classes)
            for model, given in zip(models, inputs, strict=True)
        ]
        if len(shapes := {one[0].shape for one in tables}) > 1:
            listed = " and ".join(map(str, sorted(shapes)))
            raise InputError(f"The two models give probabilities of different shapes: {listed}.")
        return min((Disagreement.of(*pair) for pair in product(*tables)), key=lambda d: d.largest)

    sizes = {size for model in models for size in model.weights.coef.shape}
    for n_classes in sorted({2, *sizes, *(one[0].shape[1] for one in ran)} - {1}):
        with suppress(InputError):
            return among(n_classes)
    return among(max([len(classes), 2, *(len(model.weights.coef) for model in models[:1])]))


def _run(side: _Side, run: forward.Forward, rows: _Rows) -> list[Matrix]:
    failures: dict[str, Exception] = {}
    for X in _forms(side, rows):
        try:
            return forward.probabilities(run, X.matrix if isinstance(X, Sparse) else X)
        except Exception as error:  # from the user's own code
            form = "the data frame" if X is rows.X and _is_frame(X) else None
            failures[form or f"an array with rows of {X.shape[1]} features"] = error
    said = " and ".join(f"on {form} ({type(e).__name__}: {e})" for form, e in failures.items())
    raise InputError(f"{side.name} fails {said}.") from failures.popitem()[1]


def _forms(side: _Side, rows: _Rows) -> list[Any]:
    """The rows reach it untouched, missing values too: filling them in is the port's job.

    An array comes first, because code for frames fails on one, where code for arrays may not fail
    on a frame but give other numbers.
    """
    if not rows.as_they_are or isinstance(rows.y, str):
        return [_features(side, rows)[0]]
    frame = [rows.X] if _is_frame(rows.X) and not side.network else []
    with suppress(InputError):
        return [from_array(rows.X).values, *frame]
    try:
        return [*frame, _features(side, rows)[0]]
    except InputError:
        if frame and len(rows.X):
            return frame
        raise


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def _features(side: _Side, rows: _Rows) -> tuple[Features, tuple[str, ...]]:
    """The features that the weights apply to, and their names."""
    X = rows.X
    if (steps := _steps(side)) is not None:
        try:
            X = steps.transform(X)
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"{side.name} cannot take these rows: {error}") from error
    elif rows.labelled:
        split = holdout(load(X, rows.y, rows.reading), AllRowsOptions())
        return split.train.X, split.features
    try:
        records = from_array(X)
    except InputError as error:
        if _is_frame(X) and error.__cause__:
            message = f"{side.name} takes numbers, and X has other columns ({error.__cause__})."
            raise InputError(message) from error
        raise
    if isinstance(records.values, np.ndarray) and np.isnan(records.values).any():
        raise InputError("X has missing values: fill them in as the models' training rows were.")
    return records.values, tuple(map(str, getattr(X, "columns", records.schema.columns)))


def _of_weights(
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

"""The gradients that code may be computing: `explain`'s losses, and slips that have no optimum."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np

from ...core import losses
from ...core.arrays import Matrix, Theta
from ...core.explain.candidates import LOSSES, Loss
from ...core.explain.data import Data, slope_in_units
from ...core.explain.objective import Objective
from ...core.objective import pull_back
from ...core.problem import Link

BROADCAST = "an n × n table of errors, because a column (n, 1) is broadcast against a row (n,)"
BROADCAST_FIX = "Give the scores and y the same shape before they meet: call .ravel() on both."
RAW_SCORES = "raw scores in a loss that expects probabilities (no sigmoid or softmax)"
RAW_SCORES_FIX = "Use BCEWithLogitsLoss or from_logits=True, or end with a sigmoid or softmax."
SOFTMAX_FIX = "Divide each row by its own sum: e / e.sum(axis=1, keepdims=True), or dim=1."
SIGMOID_FIX = "The sigmoid is 1 / (1 + np.exp(-z))."


def _slip(code: str, words: str, fix: str, error: Callable[[Link, Matrix, Matrix], Matrix]) -> Loss:
    """`error` takes the scores and the labels as 0s and 1s."""
    return Loss(code, words, fix, 0, lambda link, z, y: error(link, z, losses.targets(y, len(z.T))))


def _shares(z: Matrix, axis: int | None) -> Matrix:
    e = np.exp(z - z.max())
    return np.asarray(e / e.sum(axis=axis, keepdims=True))


def _softmax_down_columns(link: Link, z: Matrix, t: Matrix) -> Matrix:
    """The gradient that autograd gives."""
    return np.asarray(_shares(z, 0) * t.sum(axis=0) - t)


def _without_log(link: Link, z: Matrix, t: Matrix) -> Matrix:
    p = losses.outputs(link, z)
    return np.asarray((p * t).sum(axis=1, keepdims=True) * (p - t))


def _scores_as_probabilities(link: Link, z: Matrix, t: Matrix) -> Matrix:
    """Keras clips them to between 0 and 1, where torch raises."""
    p = z.clip(1e-7, 1 - 1e-7)
    return np.asarray((p == z) * (p - t) / (p * (1 - p)))


_p = losses.outputs
SLIPS = (
    _slip("sigmoid_missing", RAW_SCORES, RAW_SCORES_FIX, _scores_as_probabilities),
    _slip("broadcast", BROADCAST, BROADCAST_FIX, lambda k, z, t: _p(k, z) - t.mean(axis=0)),
    _slip("broadcast", BROADCAST, BROADCAST_FIX, lambda k, z, t: _p(k, z).mean(axis=0) - t),
    _slip(
        "wrong_sign",
        "a sigmoid with the wrong sign: 1 / (1 + exp(z))",
        SIGMOID_FIX,
        lambda k, z, t: _p(k, -z) - t,
    ),
    _slip(
        "sigmoid_wrong",
        "1 / 1 + exp(-z) for the sigmoid, without its brackets",
        SIGMOID_FIX,
        lambda k, z, t: 1 + np.exp(-z) - t,
    ),
    _slip(
        "sigmoid_wrong",
        "1 / (1 - exp(-z)) for the sigmoid",
        SIGMOID_FIX,
        lambda k, z, t: -1 / np.expm1(-z) - t,
    ),
    _slip(
        "error_wrong",
        "the size of the error without its sign",
        "The error is sigmoid(X @ w + b) - y, with no abs().",
        lambda k, z, t: np.abs(_p(k, z) - t),
    ),
    _slip(
        "error_wrong",
        "sigmoid(z - y) for the error: the labels are inside the brackets",
        "The error is sigmoid(X @ w + b) - y.",
        lambda k, z, t: _p(k, z - t),
    ),
    _slip("sigmoid_wrong", "tanh for the sigmoid", SIGMOID_FIX, lambda k, z, t: np.tanh(z) - t),
    _slip(
        "signed_labels",
        "labels of -1 and +1 in the formula for labels of 0 and 1",
        "Take the error as sigmoid(X @ w + b) - y with y of 0 and 1: convert with (y + 1) / 2.",
        lambda k, z, t: _p(k, z) - (2 * t - 1),
    ),
    *(
        _slip(
            "thresholded",
            "predictions rounded to 0 or 1 in the error, as a perceptron does",
            "Take the error from the probabilities; round only to predict.",
            error,
        )
        for error in (lambda k, z, t: (_p(k, z) > 0.5) - t, lambda k, z, t: (_p(k, z) >= 0.5) - t)
    ),
)
SOFTMAX_SLIPS = (
    *(
        _slip("softmax_axis", "a softmax along the wrong axis, over the rows", SOFTMAX_FIX, error)
        for error in (
            lambda k, z, t: _shares(z, 0) - t,
            lambda k, z, t: _shares(z, None) - t,
            _softmax_down_columns,
        )
    ),
    _slip(
        "log_missing",
        "the probabilities in the loss without their log",
        "NLLLoss wants log_softmax, not softmax. CrossEntropyLoss takes the raw scores.",
        _without_log,
    ),
)


@dataclass(frozen=True)
class Rule:
    """How the mean gradient is computed, before any penalty."""

    objective: Objective
    loss: Loss = LOSSES["logistic"]
    intercept: Literal["inside", "unused", "outside", "subtracted"] = "inside"
    """Whether it is added to the scores, never added, added after the sigmoid, or subtracted."""

    @property
    def sound(self) -> bool:
        textbook = self.loss is LOSSES["logistic"]
        return textbook and self.intercept == "inside" and not self.objective.flipped

    def errors(self, data: Data, theta: Theta) -> Matrix:
        """Each row's slope in its scores. `theta` is in the units of training."""
        rows, scaling = data.weighted_rows(self.objective), data.scaling(self.objective)
        z = losses.scores(rows.X, scaling.to_file_units(theta))
        z -= {"inside": 0, "subtracted": 2}.get(self.intercept, 1) * theta[-1]
        errors = self.loss.slope(self.objective.multiclass, z, rows.y)
        return rows.weighted(errors + (self.intercept == "outside") * theta[-1])

    def gradient(self, data: Data, theta: Theta) -> Theta:
        slope = pull_back(data.rows.X, self.errors(data, theta))
        return slope_in_units(data.scaling(self.objective), slope) / data.n_rows


def textbook(outputs: int) -> Rule:
    return Rule(Objective(multiclass="binary" if outputs == 1 else "multinomial"))


def rules(data: Data, outputs: int) -> Iterator[Rule]:
    """The plainest first. Scaling and class weights are among them where the rows are varied."""
    links: list[Link] = ["binary"] if outputs == 1 else ["multinomial", "ovr"]
    bases = [Objective(multiclass=link) for link in links]
    if np.ptp(data.rows.y):
        ways = product(data.scalers, ("weights", "penalty"))
        changes = [{"scaler": scaler, "scaling": scaling} for scaler, scaling in ways]
        changes.append({"class_weight": "balanced"})
        bases += [replace(base, **change) for change in changes for base in bases]  # type: ignore[arg-type]
    yield from map(Rule, bases)
    for base in bases:
        if base.class_weight:  # faults are looked for with the usual choices alone
            continue
        softmax = base.multiclass == "multinomial"
        known = [(name, loss) for name, loss in LOSSES.items() if loss.softmax or not softmax]
        yield from (Rule(replace(base, loss=n), loss) for n, loss in known if n != "logistic")
        yield from (Rule(base, slip) for slip in (*SLIPS, *SOFTMAX_SLIPS * softmax))
        yield from (Rule(base, intercept=slip) for slip in ("unused", "outside", "subtracted"))
        if outputs <= 2:
            yield Rule(replace(base, flipped=True))

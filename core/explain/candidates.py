"""The tables of candidates. A new loss or scaler is one entry here, and nothing elsewhere.

A cost says how much better a candidate must fit before it is preferred to a plainer one, as the
log of the odds against it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .. import losses
from ..arrays import Indices, Matrix, Vector
from ..problem import Link
from ..scaling import Moments, Scaling
from .objective import Objective

# A mean squared slope below this is a loss that has gone flat, not one at its optimum.
SATURATED = 1e-6


@dataclass(frozen=True)
class Loss:
    code: str
    words: str
    fix: str
    """How to get the log loss instead."""
    cost: float
    slope: Callable[[Link, Matrix, Indices], Matrix]
    """The derivative of each row's loss in its scores."""
    value: Callable[[Link, Matrix, Indices], Vector] | None = None
    """Each row's loss, where it is convex and so has an optimum to measure from."""
    softmax: bool = True
    """Whether it has a multinomial form."""


def _errors(z: Matrix, y: Indices) -> Matrix:
    return z - losses.targets(y, z.shape[1])


def _through_outputs(
    slope: Callable[[Link, Matrix, Indices], Matrix],
) -> Callable[[Link, Matrix, Indices], Matrix]:
    """The slope of a loss that is given the sigmoid or softmax of the scores."""

    def chained(link: Link, z: Matrix, y: Indices) -> Matrix:
        p = losses.outputs(link, z)
        outer = slope(link, p, y)
        if link == "multinomial":
            return np.asarray(p * (outer - (p * outer).sum(axis=1, keepdims=True)))
        return p * (1 - p) * outer

    return chained


LOSSES = {
    "logistic": Loss("logistic", "the log loss", "", 0, losses.residuals, losses.row_losses),
    "squared": Loss(
        "sigmoid_missing",
        "least squares (the sigmoid is left out)",
        "Take the error as sigmoid(X @ w + b) - y, not X @ w + b - y; softmax for multinomial.",
        4,
        lambda link, z, y: _errors(z, y),
        lambda link, z, y: np.square(_errors(z, y)).sum(axis=1) / 2,
        softmax=False,
    ),
    "double_sigmoid": Loss(
        "sigmoid_twice",
        "the log loss with the sigmoid or softmax applied twice",
        "Give the loss raw scores: BCEWithLogitsLoss, CrossEntropyLoss and from_logits=True apply "
        "the sigmoid or softmax themselves.",
        4,
        _through_outputs(losses.residuals),
    ),
    "double_sigmoid/by_hand": Loss(
        "sigmoid_twice",
        "a hand-written gradient with the sigmoid or softmax applied twice",
        "Apply the sigmoid or softmax once: the error is sigmoid(X @ w + b) - y.",
        6,
        lambda link, z, y: losses.residuals(link, losses.outputs(link, z), y),
    ),
    "squared_probability": Loss(
        "squared_probability",
        "the squared error of the probabilities",
        "Use the log loss (cross-entropy), whose gradient has no factor p * (1 - p).",
        6,
        _through_outputs(lambda link, p, y: _errors(p, y)),
    ),
    "signed_labels": Loss(
        "signed_labels",
        "a formula for labels of -1 and +1 given labels of 0 and 1, which ignores the 0 rows",
        "Convert the labels with 2 * y - 1, or take the error as sigmoid(X @ w + b) - y.",
        6,
        lambda link, z, y: -losses.targets(y, z.shape[1]) * losses.sigmoid(-z),
        softmax=False,
    ),
}


@dataclass(frozen=True)
class Columns:
    """What scalers are made from."""

    moments: Moments
    weighted: Moments
    """The same, under the rows' weights."""
    n_rows: int
    extremes: Callable[[], tuple[Vector, Vector]]

    def scaling(self, offset: Vector, scale: Vector, *, indicators: bool = True) -> Scaling:
        kept = self.moments.indicator & (not indicators)
        return Scaling(np.where(kept, 0, offset), np.where(kept | (scale == 0), 1, scale))

    def standard(self, *, ddof: int = 0, centre: bool = True, indicators: bool = True) -> Scaling:
        scale = self.moments.deviation * np.sqrt(self.n_rows / max(self.n_rows - ddof, 1))
        return self.scaling(self.moments.mean * centre, scale, indicators=indicators)

    def to_unit_range(self) -> Scaling:
        low, high = self.extremes()
        return self.scaling(low, high - low)


@dataclass(frozen=True)
class Scaler:
    words: str
    cost: float
    make: Callable[[Columns], Scaling]
    own_penalty: bool = True
    """False where, in file units, its penalty is that of an earlier scaler at another C."""


SCALERS = {
    "standard": Scaler("standardised features", 0, Columns.standard),
    "numeric": Scaler(
        "standardised features, with the 0/1 columns left as they are",
        0.5,
        lambda c: c.standard(indicators=False),
    ),
    "numeric_centred": Scaler(
        "standardised features, with the 0/1 columns centred but not scaled",
        1,
        lambda c: c.moments.scaling(),
    ),
    "sample": Scaler(
        "features standardised with n - 1, as pandas and torch do",
        1,
        lambda c: c.standard(ddof=1),
        own_penalty=False,
    ),
    "numeric_sample": Scaler(
        "features standardised with n - 1, with the 0/1 columns left as they are",
        1.5,
        lambda c: c.standard(ddof=1, indicators=False),
        own_penalty=False,
    ),
    "uncentred": Scaler(
        "features divided by their standard deviation but not centred",
        2,
        lambda c: c.standard(centre=False),
    ),
    "minmax": Scaler("features scaled to the range 0 to 1", 2, Columns.to_unit_range),
    "maxabs": Scaler(
        "features divided by their largest size",
        3,
        lambda c: c.scaling(0 * c.moments.mean, np.abs(c.extremes()).max(axis=0)),
    ),
    "centred": Scaler(
        "features centred but not scaled",
        3,
        lambda c: c.scaling(c.moments.mean, np.ones_like(c.moments.mean)),
        own_penalty=False,
    ),
    "weighted": Scaler(
        "features standardised under the rows' weights, with the 0/1 columns not scaled",
        1,
        lambda c: c.weighted.scaling(),
    ),
}


def cost(objective: Objective) -> float:
    """How far an objective is from the textbook's."""
    o = objective
    penalty = 0 if not o.penalised else 3 if o.l1_ratio == 0 else 5 if o.l1_ratio == 1 else 9
    return (
        LOSSES[o.loss].cost
        + penalty
        + 2 * (o.multiclass == "ovr" and LOSSES[o.loss].softmax)
        + 3 * (o.intercept == "penalized")
        + (0 if o.class_weight is None else 3 if o.class_weight == "balanced" else 9)
        + (0 if o.scaling == "none" else 3 + SCALERS[o.scaler].cost)
        + 3 * o.flipped
        + 3 * (not o.row_weights)
    )

"""Linear classifiers that are no logistic regression, whose weights can pass for an unfinished one.

Each is recognised by its own condition for an optimum, which it meets far better than chance would.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .. import losses
from ..arrays import Indices, Matrix, Theta
from ..objective import pull_back
from . import screening
from .candidates import LOSSES
from .data import Data, slope_in_units
from .noise import FINEST
from .objective import Objective
from .stationary import MOST_EVIDENCE, OTHER_ROWS

# The chance that a model which is not theirs fits the weights as well.
LUCK = 1e-4
# Rows are on an SVM's margin if they are within one of these of it, and near it within the last.
ON_MARGIN, NEAR_MARGIN = np.array([1e-4, 1e-3, 1e-2]), 0.1
# The log of the odds against so many being on it by luck.
CROWDED = 10


@dataclass(frozen=True)
class OtherModel:
    words: str
    slope: Callable[[Matrix, Indices], Matrix]
    """From scores and labels: row by row, what the features must be orthogonal to."""
    tests_intercept: bool = True

    def tests(self, theta: Theta) -> float:
        """The equations that count, of which one goes to the penalty's strength."""
        count = np.count_nonzero(theta if self.tests_intercept else theta[:-1])
        return float(np.clip(count - 1, 1e-9, MOST_EVIDENCE))


def _signs(z: Matrix, y: Indices) -> Matrix:
    return 2 * losses.targets(y, z.shape[1]) - 1


def _squared_hinge(z: Matrix, y: Indices) -> Matrix:
    signs = _signs(z, y)
    return -signs * np.maximum(1 - signs * z, 0)


def _balanced_squared_hinge(z: Matrix, y: Indices) -> Matrix:
    """With several classes, liblinear weights each in its own fit, and leaves the rest at 1."""
    counts = np.bincount(y)
    weights = len(y) / (len(counts) * counts[y, None])
    return _squared_hinge(z, y) * np.where(_signs(z, y) > 0, weights, 1)


def _probit(z: Matrix, y: Indices) -> Matrix:
    from scipy.special import erfcx

    signs = _signs(z, y)
    return np.asarray(-signs / erfcx(-signs * z / math.sqrt(2)))


def _discriminant(z: Matrix, y: Indices, *, unbiased: bool) -> Matrix:
    """The covariance within the classes, times the weights, gives the classes' means."""
    counts = np.bincount(y).clip(1)
    members = losses.targets(y, len(counts))
    within = z - (members.T @ z / counts[:, None])[y]
    slopes = within / (len(y) - len(counts) * unbiased)
    means = members / counts
    if z.shape[1] == 1:
        return np.asarray(slopes - np.diff(means))
    slopes -= means - 1 / len(y)
    return np.asarray(slopes - slopes.mean(axis=1, keepdims=True))


SVM = "a support vector machine with the squared hinge loss"
LDA = "linear discriminant analysis"
MODELS = (
    OtherModel("a ridge classifier (least squares on labels of ±1)", lambda z, y: z - _signs(z, y)),
    OtherModel(SVM, _squared_hinge),
    OtherModel(SVM, _balanced_squared_hinge),
    OtherModel("a probit regression", _probit),
    OtherModel(LDA, partial(_discriminant, unbiased=False), tests_intercept=False),
    OtherModel(LDA, partial(_discriminant, unbiased=True), tests_intercept=False),
)


def other_model(
    data: Data, theta: Theta, found: Objective, misfit: float, *, at_rest: bool
) -> str | None:
    """In words, one that fits far better than `found`, which leaves `misfit` standard errors.

    Weights that are `at_rest` have already shown their scaling and their class weights.
    """
    own = replace(found, scaling="none") if found.scaling == "penalty" else found
    y = data.weighted_rows(own).y
    slopes = LOSSES[own.loss].slope(own.multiclass, data.scores(own, theta), y)
    misfit = max(min(_unrest(data, own, theta, slopes), misfit, OTHER_ROWS), FINEST)
    terms = [
        replace(own, scaling=scaling, class_weight=class_weight)
        for scaling in ("none", "weights")
        for class_weight in (None, "balanced")
    ]
    for term in [own] if at_rest else terms:
        z = data.scores(term, theta)
        shares = {model: _unrest(data, term, theta, model.slope(z, y)) / misfit for model in MODELS}
        # An SVM with every row inside its margin is least squares, so two can tie.
        best = [model for model in MODELS if shares[model] <= 1.01 * min(shares.values())]
        if all(shares[model] < LUCK ** (1 / model.tests(theta)) for model in best):
            return " or ".join(dict.fromkeys(model.words for model in best))
        if _crowd_the_margin(z, y, theta.size):
            return "a support vector machine with the hinge loss"
    return None


def _unrest(data: Data, term: Objective, theta: Theta, slopes: Matrix) -> float:
    """What no penalty can cancel of the gradient, in its standard errors."""
    rows = data.weighted_rows(term)
    weighted = rows.weighted(slopes)
    slope = slope_in_units(data.scaling(term), pull_back(rows.X, weighted))
    left = screening.left_over(data, term, theta, slope, any_scale=term.scaling == "none")
    noise = float(weighted.var(axis=0).sum()) * len(weighted) * len(theta)
    return math.sqrt(left / noise) if noise > 0 and left >= 0 else math.inf


def _crowd_the_margin(z: Matrix, y: Indices, n_weights: int) -> bool:
    """The hinge has a kink at a margin of 1, and its optimum holds about a row per weight there.

    Far more are scores that hardly vary, which an SVM's are only where they all sit on the margin.
    """
    gaps = np.abs(_signs(z, y) * z - 1)
    near = np.unique(gaps[gaps < NEAR_MARGIN])  # rows that repeat are no further evidence
    on, due = np.searchsorted(near, ON_MARGIN), len(near) * ON_MARGIN / NEAR_MARGIN
    telling = (on > due) & ((on - due < 3 * n_weights) | (on[0] > len(near) / 4))
    on, due = on[telling], due[telling]
    return bool((on * np.log(on / due) - on + due > CROWDED).any())

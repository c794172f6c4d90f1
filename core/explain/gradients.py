"""Which objective has these gradients at these weights. Nothing is trained, so nothing is noisy."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ..arrays import Matrix, Theta
from . import candidates
from .data import Data
from .objective import Objective

# A gradient computed in float32 is right to about this share of its length.
SINGLE_PRECISION = 1e-5


@dataclass(frozen=True)
class Match:
    objective: Objective
    scale: float
    """The gradients are the objective's times this: 1 for a mean loss, n for a summed one."""
    left: float
    """The length of what it does not account for."""
    dof: int
    """The equations that test it."""


def from_gradients(
    data: Data,
    thetas: Sequence[Theta],
    gradients: Sequence[Theta],
    tolerance: float = SINGLE_PRECISION,
) -> Match | None:
    """The plainest objective that leaves at most `tolerance` of the gradients' length.

    Two or three unrelated weights are enough. Where there is no intercept, give it as zero in
    both. Class weights of any size are found, relative to the first class.
    """
    at, target = np.array(thetas), np.array(gradients)
    allowed = tolerance * float(np.linalg.norm(target))
    terms = sorted(data.data_terms(at.shape[2]), key=candidates.cost)
    for term in chain(terms, _with_fitted_class_weights(data, terms, at, target)):
        found = list(matches(data, term, at, loss_gradients(data, term, at), target))
        least = min((match.left for match in found), default=math.inf)
        if least <= allowed:
            # A weak penalty is below the tolerance, and still plain to see above the rounding.
            return next(match for match in found if match.left <= max(3 * least, allowed / 1e4))
    return None


def loss_gradients(data: Data, term: Objective, thetas: Matrix) -> Matrix:
    return np.array([data.loss_gradient(term, theta) for theta in thetas])


def matches(
    data: Data,
    term: Objective,
    thetas: Matrix,
    slopes: Matrix,
    gradients: Matrix | None,
    signs: Matrix | None = None,
) -> Iterator[Match]:
    """`term` with each kind of penalty at its best strength, the plainest first.

    `slopes` are the term's own gradients. Without `gradients`, the weights are at rest. `signs`
    are those that an L1 term sees, if not the weights' own.
    """
    signs = np.sign(thetas) if signs is None else signs
    trained = np.ones(thetas.shape, dtype=bool)
    trained[:, -1] = (thetas if gradients is None else gradients)[:, -1].any()
    intercepts = ("free", "penalized") if trained.all() else ("none",)
    for l2, l1 in ((False, False), (True, False), (False, True), (True, True)):
        for intercept in intercepts[: 1 + (l1 or l2)]:
            penalised = np.ones(thetas.shape, dtype=bool)
            penalised[:, -1] = intercept == "penalized"
            used = trained & ~(l1 & penalised & (signs == 0))
            pulls = [(thetas * penalised)[used]] * l2 + [(signs * penalised)[used]] * l1
            if gradients is None:
                factors, left = regress(-slopes[used], pulls)
                scale = 1.0
            else:
                (scale, *factors), left = regress(gradients[used], [slopes[used], *pulls])
            # A softmax's gradient sums to zero over the classes, whatever the weights.
            dof = used.sum() - used.all(axis=2).sum() * (term.multiclass == "multinomial")
            dof -= len(pulls) + (gradients is not None)
            if scale and dof > 0 and all(factor * scale > 0 for factor in factors):
                found = replace(term, intercept=intercept)  # type: ignore[arg-type]
                if factors:
                    C = scale / (sum(factors) * data.total_weight(term))
                    found = replace(found, C=C, l1_ratio=l1 * factors[-1] / sum(factors))
                yield Match(found, scale, left, int(dof))


def regress(target: Matrix, columns: Sequence[Matrix]) -> tuple[list[float], float]:
    """The least-squares factors of the columns, and the length of what is left."""
    table = np.reshape(columns, (len(columns), target.size)).T
    if not (np.isfinite(table).all() and np.isfinite(target).all()):
        return [0.0] * len(columns), math.inf
    lengths = np.linalg.norm(table, axis=0).clip(1e-300)
    factors = np.linalg.lstsq(table / lengths, target.ravel())[0] / lengths
    return factors.tolist(), float(np.linalg.norm(target.ravel() - table @ factors))


def _with_fitted_class_weights(
    data: Data, terms: Sequence[Objective], thetas: Matrix, gradients: Matrix
) -> Iterator[Objective]:
    """The gradient is linear in the class weights, so one regression gives them."""
    trained = slice(None if gradients[:, -1].any() else -1)
    intercepts = np.zeros_like(thetas)
    intercepts[:, -1] = thetas[:, -1]
    pulls = [thetas, intercepts, np.sign(thetas), np.sign(intercepts)]
    for term in terms:
        if term.class_weight is None:
            alone = [replace(term, class_weight=tuple(row)) for row in np.eye(data.n_classes)]
            sums = [loss_gradients(data, o, thetas) * data.total_weight(o) for o in alone]
            factors, _ = regress(gradients[:, trained], [c[:, trained] for c in (*sums, *pulls)])
            weights = np.array(factors[: data.n_classes])
            if (weights * weights[0] > 0).all():
                yield replace(term, class_weight=tuple((weights / weights[0]).tolist()))

"""The optimum of a candidate objective, and how far some weights are from it."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Matrix, Theta
from ..problem import Problem
from ..rows import Rows, Sparse
from ..solver import solve
from .candidates import LOSSES
from .data import Data
from .objective import Objective
from .point import MOST_WEIGHTS

# The share of the largest weight within which a descent counts as finished.
ARRIVED = 1e-3


@dataclass(frozen=True)
class Gap:
    objective: float
    """(F − F*) / F*."""
    weights: float
    """The largest error in a weight over the largest optimal weight."""
    probability: float
    """The largest difference in a probability."""
    optimum: Theta
    """In the units of the weights as they were given."""


def gap(data: Data, objective: Objective, theta: Theta) -> Gap | None:
    """None where the objective is not convex, or has no optimum that can be found."""
    if (best := optimum(data, objective, theta.shape[1])) is None:
        return None
    value, least = (_value(data, objective, data.trained(objective, t)) for t in (theta, best))
    error = theta - best
    if objective.multiclass == "multinomial":
        error = error - error.mean(axis=1, keepdims=True)
    ours, theirs = (probabilities(data, objective, t) for t in (theta, best))
    return Gap(
        max(value - least, 0) / max(least, 1e-300),
        float(np.abs(error).max()) / max(float(np.abs(best).max()), 1e-300),
        float(np.abs(ours - theirs).max()),
        best,
    )


def time_left(data: Data, objective: Objective, theta: Theta, best: Theta) -> float | None:
    """The step size × steps in which gradient descent would come within ARRIVED of the optimum."""
    theta, best = data.trained(objective, theta), data.trained(objective, best)
    ridge = data.penalty_gradient(objective, np.ones_like(best)).ravel()
    free = slice(-best.shape[1] if objective.intercept == "none" else None)
    hessian = data.sample_for_hessian(theta).loss_hessian(objective, best) + np.diag(ridge)
    rates, axes = np.linalg.eigh(hessian[free, free])
    errors = np.abs((theta - best).ravel()[free] @ axes) / (ARRIVED * np.abs(best).max())
    # A direction with no curvature changes no score, and is never travelled.
    slow = (errors > 1) & (rates > 1e-11 * rates[-1])
    return float((np.log(errors[slow]) / rates[slow]).max()) if slow.any() else None


def probabilities(data: Data, objective: Objective, theta: Theta) -> Matrix:
    """(n, classes), from weights as given, used with the scaler and labels they were trained on."""
    if objective.scaling == "weights":
        theta = data.scaling(objective).to_file_units(theta)
    found = data.probabilities(objective.multiclass, theta)
    return found[:, ::-1] if objective.flipped else found


def optimum(data: Data, objective: Objective, n_outputs: int) -> Theta | None:
    """In the units that `objective.scaling` says its weights are given in."""
    if objective.loss == "logistic":
        theta = _logistic(data, objective, n_outputs)
    elif objective.loss == "squared" and not objective.l1_ratio:
        theta = _least_squares(data, objective, n_outputs)
    else:
        return None
    if theta is None or objective.scaling != "penalty":
        return theta
    return data.scaling(objective).to_file_units(theta)


def _logistic(data: Data, o: Objective, n_outputs: int) -> Theta | None:
    rows, scaling = data.weighted_rows(o), data.scaling(o)
    X, pair = rows.X, n_outputs == 2
    if isinstance(X, Sparse):
        from scipy import sparse

        matrix, offset = X.matrix / scaling.scale, (X.offset + scaling.offset) / scaling.scale
        if o.intercept == "penalized":
            matrix, offset = sparse.hstack([matrix, np.ones((X.shape[0], 1))]), np.append(offset, 0)
        X = Sparse(sparse.csr_array(matrix), offset)
    else:
        X = np.asarray(scaling.apply(rows).X)
        X = np.column_stack([X, np.ones(len(X))]) if o.intercept == "penalized" else X
    # A two-class softmax's vectors are ±w/2, which halves the L2 term and keeps the L1 term.
    halved = pair and o.multiclass == "multinomial"
    l1, l2 = o.l1_ratio, (1 - o.l1_ratio) / (2 if halved else 1)
    problem = Problem(
        Rows(X, rows.y, rows.weights),
        data.n_classes,
        o.C / (l1 + l2),
        l1 / (l1 + l2),
        o.intercept == "free",
        "ovr" if o.multiclass == "ovr" else "multinomial",
    )
    if not problem.class_totals.all():
        return None
    solution = solve(problem)
    if not solution.certified:
        return None
    theta = solution.theta[:-1] if o.intercept == "penalized" else solution.theta
    return np.hstack([-theta, theta]) / (2 if halved else 1) if pair else theta


def _least_squares(data: Data, o: Objective, n_outputs: int) -> Theta | None:
    theta = np.zeros((data.n_features + 1, n_outputs))
    if len(theta) > MOST_WEIGHTS:
        return None
    ridge = data.penalty_gradient(o, np.ones((len(theta), 1))).ravel()
    hessian = data.loss_hessian(replace(o, multiclass="binary"), theta[:, :1]) + np.diag(ridge)
    free = slice(-1 if o.intercept == "none" else None)
    unit = np.sqrt(np.diag(hessian)[free]).clip(1e-150)[:, None]
    slope = data.loss_gradient(o, theta)[free]
    theta[free] = -np.linalg.lstsq(hessian[free, free] / unit / unit.T, slope / unit)[0] / unit
    return theta


def _value(data: Data, o: Objective, theta: Theta) -> float:
    rows, row_losses = data.weighted_rows(o), LOSSES[o.loss].value
    assert row_losses is not None
    loss = rows.weighted(row_losses(o.multiclass, data.scores(o, theta), rows.y)).sum()
    W = theta if o.intercept == "penalized" else theta[:-1]
    size = (1 - o.l1_ratio) / 2 * np.square(W).sum() + o.l1_ratio * np.abs(W).sum()
    return float(loss / data.total_weight(o) + data.strength(o) * size)

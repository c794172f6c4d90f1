"""Solving the programme: keep every margin at or above zero, and lift as many as can be above it.

The answer rests on certificates. Weights prove the margins that they make positive. Positive
multipliers under which some inequalities sum to zero prove that those can only be ties (Stiemke's
theorem). Newton's method on a smooth penalty supplies both; unlike a simplex solver, which takes
any margin below 1e-7 for zero, it keeps its precision as the margins shrink.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Matrix, Vector
from ..losses import sigmoid, softplus
from .constraints import Constraints, Mask, UndecidedError
from .whitening import Whitening

TIE = 1e-12
"""A margin this small, for rows and weights of length 1, is a tie."""

_MAX_STEPS = 80
_ALWAYS_PRECISE = 200  # unknowns; above this, cheaper steps are used for as long as they gain


@dataclass(frozen=True)
class Answer:
    strict: Mask
    """The inequalities that can be strict, all at once. The others are ties in every solution."""
    theta: Vector
    """Weights that make them so."""
    free: Matrix | None = None
    """An orthonormal basis of the weights that keep the ties. None if it was not needed."""


def maximise(constraints: Constraints) -> Answer:
    # A margin right at the tolerance can have neither certificate. It is then taken for a tie.
    for tie in (TIE, 1e2 * TIE, 1e4 * TIE):
        if (answer := _maximise(constraints, tie)) is not None:
            return answer
    raise UndecidedError


def _maximise(constraints: Constraints, tie: float) -> Answer | None:
    theta, precise = np.zeros(constraints.n_unknowns), constraints.n_unknowns <= _ALWAYS_PRECISE
    if not theta.size:
        return Answer(np.zeros(len(constraints), dtype=bool), theta, np.zeros((0, 0)))
    for count in range(_MAX_STEPS):
        margins = constraints.margins(theta)
        if (margins > tie / 30 * np.linalg.norm(theta)).all():
            return Answer(margins > 0, theta)
        multipliers = sigmoid(-margins)
        step = _newton_step(constraints, multipliers, multipliers * sigmoid(margins), tie, precise)
        change = constraints.margins(step)
        if multipliers @ np.abs(change) < 0.02 * multipliers.sum():
            for floor in (1e-7, 1e-14):
                likely = (multipliers > floor * multipliers.sum()) & (change < 0.5)
                if (proof := _prove_ties(constraints, multipliers, likely, tie)) is not None:
                    return _within_ties(constraints, *proof, tie)
            precise = True
        theta = theta + step_length(margins, change) * step
        precise = precise or count > _MAX_STEPS // 2
    return None


def _newton_step(
    constraints: Constraints, multipliers: Vector, curvature: Vector, tie: float, precise: bool
) -> Vector:
    total = curvature.sum()
    slope = constraints.combine(multipliers) / total
    if precise:
        root = constraints.whitening(curvature / total, tie / 10).range
        return np.asarray(root @ (slope @ root))
    hessian = constraints.gram(curvature / total)
    return np.asarray(np.linalg.solve(hessian + 1e-13 * np.eye(len(slope)), slope), np.float64)


def step_length(margins: Vector, change: Vector) -> float:
    """A power of two that lowers the penalty most. Long steps hurry separated rows apart."""

    def penalty(length: float) -> float:
        return float(softplus(-margins - length * change).sum())

    length, start, value = 1.0, penalty(0), penalty(1)
    while value > start and length > 1e-12:
        length /= 2
        value = penalty(length)
    while 1 <= length < 16 and (longer := penalty(2 * length)) < value * (1 - 1e-9):
        length, value = 2 * length, longer
    return length


def _prove_ties(
    constraints: Constraints, multipliers: Vector, tied: Mask, tie: float
) -> tuple[Mask, Whitening] | None:
    """A part of `tied` that sums to zero under positive multipliers, and what that part spans.

    Taking the share `cut` off each multiplier makes the sum zero; no cut may be near the whole.
    """
    for _ in range(8):
        if not tied.any():
            break
        part, weights = constraints[tied], multipliers[tied] / multipliers[tied].sum()
        weighted = part.whitening(weights, tie / 10)
        root = weighted.range
        cut = part.margins(root @ (part.combine(weights) @ root))
        if weighted.smallest < 1e-6:
            cut += 1e-15 * np.linalg.norm(part.margins(root) @ root.T, axis=1)  # its rounding
        if (cut < 0.5).all():
            if not weighted.null.size:
                return tied, weighted
            span = part.whitening(np.full(len(part), 1 / len(part)), tie / 10)
            return (tied, span) if span.null.shape == weighted.null.shape else None
        tied = tied.copy()
        tied[tied] = cut < 0.5
    return None


def _within_ties(
    constraints: Constraints, tied: Mask, span: Whitening, tie: float
) -> Answer | None:
    """Every solution keeps the proven ties, which leaves a smaller programme of the same kind."""
    strict, free = np.zeros(len(constraints), dtype=bool), span.null
    if not free.size or tied.all():
        return Answer(strict, np.zeros(len(free)), free)
    rest = constraints[~tied]
    A = rest.margins(free)
    if span.smallest < 1e-3:  # `free` is less sure where the ties are nearly dependent
        A /= 1 + 0.01 * np.linalg.norm(rest.margins(span.range), axis=1, keepdims=True)
    moved = np.linalg.norm(A, axis=1) > tie
    if (inner := _maximise(Constraints.explicit(A[moved]), tie)) is None:
        return None
    strict[np.flatnonzero(~tied)[moved]] = inner.strict
    return Answer(strict, free @ inner.theta, free if inner.free is None else free @ inner.free)

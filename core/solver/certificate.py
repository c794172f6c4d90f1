"""A bound on F(theta) - F*: the duality gap at a dual point made from Newton's step.

A dual point gives each row probabilities q. Against the model's own, p, the gap is

    mean KL(q, p)  +  penalty(W) + penalty*(a) - a·W,      a = -mean x (q - y),

where the residuals q - y must sum to zero in each class if the intercept is free, and a must be
zero if there is no penalty. Newton's step v meets both: take q = p + (curvature) x·v on the rows
that its Hessian was measured on, and q = p on the rest. Each term is small and not negative, so no
digits cancel.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import losses
from ..arrays import Matrix, Theta, Vector
from ..objective import pull_back
from ..problem import Link, Problem
from ..rows import Rows
from .cholesky import Cholesky
from .hessian import Hessian
from .points import EPS, Point, gradient_rounding
from .sampling import Sample

Mask: TypeAlias = NDArray[np.bool_]

# A dual point may take away this share of a probability. On separable data Newton's step takes all.
MARGIN = 0.5
_SIDES = np.array([[-1.0], [1.0]])


def plain_gap(
    problem: Problem, point: Point, sample: Sample, sizes: Vector, *, careful: bool = False
) -> float:
    """The gap where only the intercepts take the step. It needs a penalty, and no large matrix."""
    if not problem.penalised:
        return math.inf
    intercepts = Hessian.at(sample, point.theta, np.arange(0))
    return duality_gap(problem, point, intercepts, sizes, careful=careful)


def duality_gap(
    problem: Problem, point: Point, model: Hessian, sizes: Vector, *, careful: bool = False
) -> float:
    """inf if the step leads to no feasible point. `sizes` are the columns' root mean squares.

    With `careful`, a pass measures the gradient's rounding; otherwise `sizes` bound it.
    """
    theta, step, sample = point.theta, model.step(point), model.sample
    terms = sample.problem.rows.gather(
        _dual_terms, problem.link, theta, model.anchor, step, sample.boost
    )
    divergences, pulls, takings, stretches = zip(*terms, strict=True)
    if not (all(taken <= MARGIN for taken in takings) and math.isfinite(sum(stretches))):
        return math.inf
    divergence, stretch = sum(divergences) / problem.total_weight, max(stretches)
    slope = point.gradient + sum(pulls) / problem.total_weight
    slope[:-1] -= problem.l2 * theta[:-1]
    if careful:
        noise = gradient_rounding(problem, theta)
    else:  # a residual's square is at most its row's loss
        noise = np.full(theta.shape, 8 * EPS * math.sqrt(point.loss)) * sizes[:, None]

    # Where Newton's equations hold, an exact step would give exactly the slope `wanted`. The
    # distance to that step, which comes of rounding, is charged in the Hessian's own norm.
    target = theta + step
    wanted = -problem.l2 * target - problem.l1 * np.sign(target)
    wanted[-1] = 0
    solved, implied = _solved_entries(problem, model, target)
    own = solved.ravel()[model.free]
    factor = model.factor if own.all() else Cholesky.of(model.matrix[own][:, own])
    error, leverage = (slope - wanted)[solved], np.sqrt(factor.inverse_diagonal())
    slack = math.sqrt(max(float(error @ factor.solve(error)), 0)) + noise[solved] @ leverage
    # No row is above sqrt(n) times the typical one, so that this distance keeps q feasible.
    reach = math.sqrt(problem.n_rows) * np.linalg.norm(sizes[solved.nonzero()[0]] * leverage)
    if factor.damped or not slack * reach * stretch <= MARGIN:
        return math.inf

    slope = np.where(solved, wanted, slope)
    slope[implied] = -(wanted * solved).sum(axis=1)[implied.any(axis=1)]
    doubt = np.where(solved | implied, 0, noise + slack * sizes[:, None])
    gap = _with_penalty_gap(problem, point, divergence, -slope[:-1], doubt[:-1])
    rounding = 16 * EPS * point.value + float(np.vdot(noise, np.abs(theta)))
    return float((math.sqrt(gap) + 2 * slack * math.sqrt(stretch)) ** 2 + rounding)


def _solved_entries(problem: Problem, model: Hessian, target: Theta) -> tuple[Mask, Mask]:
    """The slopes that Newton's equations set, and those that follow as the classes' sum to 0."""
    solved = np.zeros(target.shape, dtype=bool)
    solved.ravel()[model.free] = True
    if problem.l1:
        solved[:-1] &= target[:-1] != 0
    if problem.link != "multinomial":
        return solved, np.zeros_like(solved)
    solved[solved.all(axis=1), np.argmin(solved[-1])] = False
    return solved, ~solved & (solved.sum(axis=1, keepdims=True) == target.shape[1] - 1)


def _with_penalty_gap(
    problem: Problem, point: Point, divergence: float, a: Matrix, doubt: Matrix
) -> float:
    """The whole gap, at its largest for any slope within `doubt` of `a`."""
    W, l1, l2 = point.theta[:-1], problem.l1, problem.l2
    if l2:
        ends = a + _SIDES[:, :, None] * doubt
        held = ends.clip(-l1, l1)
        gaps = (l2 * W - (ends - held)) ** 2 / (2 * l2) + (l1 * np.abs(W) - held * W)
        return divergence + float(gaps.max(axis=0).sum())
    # Without an L2 term, q is moved toward the labels until no slope is above l1.
    steepest = float((np.abs(a) + doubt).max(initial=0))
    kept = l1 / steepest if steepest > l1 else 1.0
    slackness = float((l1 * np.abs(W) - kept * (a * W - doubt * np.abs(W))).sum())
    return divergence + (1 - kept) * point.loss + max(slackness, 0)


def _dual_terms(
    rows: Rows, link: Link, theta: Theta, anchor: Theta, step: Theta, boost: Vector
) -> tuple[float, Theta, float, float]:
    """A bound on the summed KL(q, p); the sum of x (q - p); the largest share of a probability that
    q takes away; and the most by which the model overstates a row's curvature."""
    k = theta.shape[1]
    z = losses.scores(rows.X, np.concatenate([theta, anchor, step], axis=1))
    if k == 1:
        # Each class's own score, so that neither probability is taken from 1.
        signed = _SIDES * z.T[:, None]
        p, before = losses.sigmoid(signed[:2]).transpose(0, 2, 1)
        moves = before[:, ::-1] * signed[2].T
    else:
        now, then, moves = z[:, :k], z[:, k : 2 * k], z[:, 2 * k :]
        p, before = losses.outputs(link, now), losses.outputs(link, then)
        # Measured from the likeliest class, whose own small move would otherwise cancel to nothing.
        moves = moves - (moves * (before > 0.5)).sum(axis=1, keepdims=True)
        moves -= (before * moves).sum(axis=1, keepdims=True)
    change = rows.weighted(before * moves)
    # A probability that has underflowed in the model is left alone.
    stretch = before / (p + (before == 0)) * boost[rows.y][:, None]
    shares = stretch * moves
    taken = -shares.min(initial=0)
    # (1 + t) log(1 + t) - t is at most t²/2 for t >= 0, and t²/2 (1 - t) for -1 <= t < 0.
    divergence = (change * shares).sum() * (1 + taken) / 2
    return divergence, pull_back(rows.X, change[:, -k:]), taken, stretch.max(initial=0)

"""Whether the weights lie on the path of a gradient descent, and how far along.

With small steps the path depends on step size × steps alone, which is its time here. It is followed
with an exponential integrator, so a million steps cost about as much as fifty.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Matrix, Theta, Vector
from . import candidates
from .objective import Objective
from .point import Point
from .stationary import Reading, range_of_C

COST = 4
RANDOM_START_COST = 2
MOST_WEIGHTS = 700
HESSIAN_WORK = 1e8
GROWTH = 0.4


@dataclass(frozen=True)
class _State:
    time: float
    theta: Vector
    """The trained weights, flat."""
    by_strength: Vector
    by_start: Matrix
    """Their derivatives in the L2 strength and in the starting weights."""


class _Path:
    def __init__(self, point: Point, objective: Objective, start: Theta) -> None:
        self.point, self.objective, self.start = point, objective, start
        self.free = point.trained(objective.intercept)
        penalised = self.free.copy()
        penalised[-1] &= objective.intercept == "penalized"
        self.penalised, self.target = penalised[self.free], point.theta[self.free]
        self.sample = point.data.sample(max(int(HESSIAN_WORK / start.size**2), 2000))
        self.bend = self._part(point.hessian)
        # Distances are those between the gradients, in their standard errors.
        self.metric = np.linalg.solve(point.standard_error(self.free), self.bend)

    def nearest(self, strength: float) -> tuple[_State, Vector]:
        """The state nearest to the weights, and the path's direction there."""
        size = len(self.target)
        state = _State(0, self.start[self.free], np.zeros(size), np.eye(size))
        best, rises = (math.inf, state, state), 0
        for _ in range(70):
            before, state = state, self._advance(state, strength)
            distance = float(np.linalg.norm(self.metric @ (state.theta - self.target)))
            rises = 0 if distance < best[0] * (1 - 1e-4) else rises + 1
            best = min(best, (distance, before, state), key=lambda entry: entry[0])
            if rises == 6 or not distance < 2 * best[0]:
                break
        _, before, state = best
        for _ in range(3):
            heading = self.metric @ self._slope(state.theta, strength)
            shift = (
                heading @ self.metric @ (state.theta - self.target) / (heading @ heading + 1e-300)
            )
            span = state.time - before.time
            state = self._advance(before, strength, span + float(np.clip(shift, -span, span)))
        return state, -self._slope(state.theta, strength)

    def _whole(self, theta: Vector) -> Theta:
        whole = self.start.copy()
        whole[self.free] = theta
        return whole

    def _part(self, hessian: Matrix | None) -> Matrix:
        assert hessian is not None
        return hessian[np.ix_(self.free.ravel(), self.free.ravel())]

    def _slope(self, theta: Vector, strength: float) -> Vector:
        slope = self.point.data.loss_gradient(self.objective, self._whole(theta))[self.free]
        return np.asarray(slope + strength * self.penalised * theta)

    def _advance(self, state: _State, strength: float, span: float | None = None) -> _State:
        hessian = self._part(self.sample.loss_hessian(self.objective, self._whole(state.theta)))
        rates, axes = np.linalg.eigh(hessian + np.diag(strength * self.penalised))
        rates = rates.clip(0)
        if span is None:
            span = GROWTH * state.time or 0.3 / max(rates[-1], 1e-12)
        x = (rates * span).clip(1e-300)
        first = -np.expm1(-x) / x
        safe = x.clip(1e-2)
        third = np.where(x > 1e-2, (0.5 - (1 - first) / safe) / safe, 1 / 6)
        slope = self._slope(state.theta, strength)
        step = -span * first * (slope @ axes)
        curved = (self._slope(state.theta + axes @ step, strength) - slope) @ axes - rates * step
        theta = state.theta + axes @ (step - 2 * span * third * curved)
        decay = axes * np.exp(-x) @ axes.T
        pull = axes @ (span * first * (self.penalised * (state.theta + theta) / 2 @ axes))
        return _State(
            state.time + span, theta, decay @ state.by_strength - pull, decay @ state.by_start
        )


def descents(point: Point, objective: Objective, start: Theta | None = None) -> Iterator[Reading]:
    """Descents on the point's loss, from `start`, or else from zero or from small random weights.

    The objective's own L2 penalty is tried first, and then the one that fits best.
    """
    if point.hessian is None or point.theta.size > MOST_WEIGHTS:
        return
    path = _Path(point, objective, np.zeros_like(point.theta) if start is None else start)
    strength, total = point.data.strength(objective), point.data.total_weight(objective)
    # PyTorch and Keras start near the first of these; the second is a standard normal.
    spreads = [0.0] if start is not None else [0.0, 1 / math.sqrt(2 * len(point.theta)), 1.0]
    dof = len(path.target) - 1
    if objective.multiclass == "multinomial" and point.layout.pinned is None:
        dof -= int(path.free.all(axis=1).sum())
    for fitted in (0, 1, 1, 1):
        state, heading = path.nearest(strength)
        if dof - fitted < 1 or not (state.time > 0 and np.isfinite(state.theta).all()):
            return
        gap = path.bend @ (path.target - state.theta)
        columns = -path.bend @ np.column_stack([heading, state.by_strength])
        rounding, options = point.rounding(path.free, 0), []
        for spread in spreads:
            known = np.hstack([rounding, spread * path.bend @ state.by_start])
            noise = point.noises_with(path.free, known)[0]
            fit = noise.regress(gap, columns[:, :1], dof - fitted)
            options.append((fit.misfit * (2 if spread else 1), spread, fit, noise))
        _, spread, fit, noise = min(options, key=lambda option: option[0])
        freed = noise.regress(gap, columns, dof - 1)
        better = max(strength + freed.factors[1], 0)
        error = 3 * (freed.known_error[1] + freed.solver_error[1]) + abs(better - strength)
        found = replace(objective, C=1 / (strength * total) if strength else math.inf)
        if strength or objective.intercept != "penalized":
            yield Reading(
                point,
                found,
                range_of_C(strength, error if dof > 1 else math.inf, total),
                fit.misfit,
                fit.excess,
                math.inf,
                dof - fitted,
                COST
                + RANDOM_START_COST * bool(spread)
                + point.layout.cost
                + candidates.cost(found),
                float(state.time + np.clip(fit.factors[0], -state.time / 2, state.time)),
                not spread,
            )
        if freed.misfit > fit.misfit / 2 or better == strength:
            return
        strength = better

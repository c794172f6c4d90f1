"""Whether the weights lie on the path of a gradient descent, and how far along.

With small steps the path depends on step size × steps alone, which is its time here. It is followed
with an exponential integrator, so a million steps cost about as much as fifty.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..arrays import Matrix, Theta, Vector
from . import candidates
from .candidates import LOSSES, SATURATED
from .noise import Noise, Regression
from .objective import Objective
from .point import MANY_WEIGHTS, Point
from .stationary import Reading, Way, range_of_C

COST = 4
START_COSTS = {"zero": 0, "ones": 2, "random weights": 2}
MOST_WEIGHTS = 700
HESSIAN_WORK = 1e8
# Each state's time is this much later than the last one's; with many weights, twice it.
GROWTH = 0.4
MOST_STATES = 70
# The path is too rough to show a penalty that has shrunk the weights by less than this share.
FAINTEST = 3e-3


@dataclass(frozen=True)
class _State:
    time: float
    theta: Vector
    """The trained weights, flat."""
    by_strength: Vector
    by_start: Matrix
    """Their derivatives in the L2 strength and in the starting weights."""
    rates: Vector
    axes: Matrix
    """The curvatures on the way here, and their directions."""


@dataclass(frozen=True)
class _Fit:
    time: float
    spread: float
    dof: int
    fixed: Regression
    freed: Regression
    """With the L2 strength as it is, and with that fitted too."""

    def strength_error(self, strength: float) -> float:
        if self.dof <= 1:
            return math.inf
        change = abs(max(self.freed.factors[1], -strength))
        noise = 3 * (self.freed.known_error[1] + self.freed.solver_error[1])
        return float(noise + change + FAINTEST / self.time)


class _Path:
    def __init__(self, point: Point, objective: Objective, start: float) -> None:
        self.point, self.objective = point, objective
        self.trained = point.trained(objective.intercept)
        self.free, self.bend = self.trained.free, self.trained.bend
        self.start = self.free * float(start)
        penalised = self.free.copy()
        penalised[-1] &= objective.intercept == "penalized"
        self.penalised, self.target = penalised[self.free], point.theta[self.free]
        self.sample = point.data.sample(max(int(HESSIAN_WORK / point.theta.size**2), 2000))
        # Distances are those between the gradients, in their standard errors.
        self.metric = self.trained.to_errors @ self.bend

    def states(self, strength: float) -> list[_State]:
        """From the start until the path has passed the weights."""
        size = len(self.target)
        eye, zeros = np.eye(size), np.zeros(size)
        found = [_State(0, self.start[self.free], zeros, eye, zeros, eye)]
        least, rises, growth = math.inf, 0, GROWTH if size <= MANY_WEIGHTS else 1.0
        while len(found) < MOST_STATES and rises < 6:
            last = found[-1]
            rates, axes = self._curvature(last.theta, strength)
            span = growth * last.time or 0.3 / max(rates[-1], 1e-12)
            state = self._advance(last, strength, span, rates, axes)
            if not (distance := self._distance(state)) < 3 * least:
                break
            found.append(state)
            rises = 0 if distance < least * (1 - 1e-4) else rises + 1
            least = min(least, distance)
        return found

    def nearest(self, states: list[_State]) -> int:
        return 1 + int(np.argmin([self._distance(state) for state in states[1:]]))

    def likeliest(self, states: list[_State], spreads: Vector) -> tuple[int, float]:
        """The state and the start's spread. What has not yet decayed of the start is noise."""
        surprises = []
        curved = self.trained.n_curved
        for before, state in pairwise(states):
            rates, axes = state.rates[-curved:].clip(1e-300), state.axes[:, -curved:]
            left = np.square((self.target - state.theta) @ axes)
            kept = np.square(axes.T @ state.by_start).sum(axis=1)
            # The states are far apart, and the path is not linear in its start.
            slack = np.square((state.theta - before.theta) @ axes / 3)
            slack = slack + np.geomspace(1e-6, 1, 4)[:, None] * (left * rates).mean() / rates
            variances = np.square(spreads)[:, None, None] * kept + slack
            surprises.append((np.log(variances) + left / variances).sum(axis=2).min(axis=1))
        at, spread = divmod(int(np.nan_to_num(surprises, nan=np.inf).argmin()), len(spreads))
        return at + 1, float(spreads[spread])

    def fit(self, states: list[_State], at: int, strength: float, spread: float) -> "_Fit | None":
        """Slide from a state to the time that fits best."""
        before, state = states[at - 1 : at + 1]
        rounding = self.trained.rounding()

        def noise_at(state: _State) -> Noise:
            of_start = [spread * self.bend @ state.by_start] if spread else []
            return self.trained.curved_noise(np.hstack([rounding, *of_start]))

        if not np.isfinite(state.by_start).all():
            return None
        noise = noise_at(state)
        for last in (False, False, False, True):
            heading = -self._slope(state.theta, strength)
            gap = self.bend @ (self.target - state.theta)
            # Steps of a finite size stray from the path, along the last of these.
            stray = self.bend @ heading
            columns = -self.bend @ np.column_stack([heading, state.by_strength, stray])
            if not (np.isfinite(gap).all() and np.isfinite(columns).all()):
                return None
            noise = noise_at(state) if spread and last else noise
            extra = [2] * (len(noise.known) > 4)
            dof = len(noise.known) - 1 - len(extra)
            fit = noise.regress(gap, columns[:, [0, *extra]], dof)
            span = state.time - before.time
            shift = float(np.clip(fit.factors[0], -0.9 * span, span))
            if last or abs(shift) < 1e-3 * state.time:
                break
            state = self._advance(before, strength, span + shift, state.rates, state.axes)
        if abs(fit.factors[0]) > 10 * state.time:
            return None  # the path has come to rest, and its heading is only rounding
        freed = noise.regress(gap, columns[:, [0, 1, *extra]], dof - 1)
        return _Fit(float(state.time + shift), spread, dof, fit, freed)

    def _distance(self, state: _State) -> float:
        return float(np.linalg.norm(self.metric @ (state.theta - self.target)))

    def _whole(self, theta: Vector) -> Theta:
        whole = self.start.copy()
        whole[self.free] = theta
        return np.asarray(whole)

    def _slope(self, theta: Vector, strength: float) -> Vector:
        slope = self.point.data.loss_gradient(self.objective, self._whole(theta))[self.free]
        return np.asarray(slope + strength * self.penalised * theta)

    def _curvature(self, theta: Vector, strength: float) -> tuple[Vector, Matrix]:
        hessian = self.trained.part_of(self.sample.loss_hessian(self.objective, self._whole(theta)))
        rates, axes = np.linalg.eigh(np.nan_to_num(hessian) + np.diag(strength * self.penalised))
        return rates.clip(0), axes

    def _advance(
        self, state: _State, strength: float, span: float, rates: Vector, axes: Matrix
    ) -> _State:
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
        by_strength, by_start = decay @ state.by_strength - pull, decay @ state.by_start
        return _State(state.time + span, theta, by_strength, by_start, rates, axes)


def descents(point: Point, objective: Objective, start: float = 0.0) -> Iterator[Reading]:
    """Descents on the point's loss from weights that are all `start`, or random around zero.

    The objective's own L2 penalty is tried first, and then the one that fits best.
    """
    if point.theta.size > MOST_WEIGHTS or not _has_descended(point, start):
        return
    path = _Path(point, objective, start)
    if path.trained.n_curved < 2:
        return
    strength, total = point.data.strength(objective), point.data.total_weight(objective)
    # Small random weights, PyTorch's, Keras's, and a standard normal.
    spreads = np.array([0.01, *np.sqrt(np.array([1 / 3, 2]) / len(point.theta)), 1])
    for fitted in (0, 1, 1, 1):
        if len(states := path.states(strength)) < 2:
            return
        fits = [path.fit(states, path.nearest(states), strength, 0)]
        if not start:
            at, spread = path.likeliest(states, spreads)
            fits.append(path.fit(states, at, strength, spread))
        found = replace(objective, C=1 / (strength * total) if strength else math.inf)
        usable = [fit for fit in fits if fit and fit.dof > fitted + 2 * bool(fit.spread)]
        for fit in usable if strength or objective.intercept != "penalized" else ():
            origin = "random weights" if fit.spread else "ones" if start else "zero"
            yield Reading(
                point,
                found,
                range_of_C(strength, fit.strength_error(strength), total),
                fit.fixed.misfit,
                fit.fixed.excess,
                math.inf,
                fit.dof - fitted,
                COST + START_COSTS[origin] + point.layout.cost + candidates.cost(found),
                Way(fit.time, origin, fit.spread),
            )
        if not usable:
            return
        best = min(usable, key=lambda fit: fit.freed.misfit * (1.5 if fit.spread else 1))
        better = max(strength + float(best.freed.factors[1]), 0)
        faint = abs(better - strength) * best.time < FAINTEST / 3
        if best.freed.misfit > best.fixed.misfit / 1.5 or faint:
            return
        strength = better


def _has_descended(point: Point, start: float) -> bool:
    """Whether the weights predict better than zeros do, without having saturated an odd loss."""
    o = point.objective
    if o.loss != "logistic" and point.spread < SATURATED:
        return False
    if start or not LOSSES[o.loss].value:
        return True
    return point.spread < point.data.loss_gradient_and_spread(o, np.zeros_like(point.theta))[1]

"""Fit each penalty's strength to the condition that the gradient vanishes at an optimum."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Matrix, Theta, Vector
from . import candidates
from .noise import Noise, Regression
from .objective import Objective
from .point import Point

# scikit-learn's default: its solvers stop once no entry of the gradient is larger.
TOLERANCE = 1e-4
# What may be left of the gradient, in its standard errors: at rest, nearly, as by a fit to three
# quarters of the rows, and at the most.
AT_REST, NEAR, OTHER_ROWS, FAR = 0.02, 0.25, 0.6, 10
# A solver's errors are far from independent, so many equations count as no more than this.
MOST_EVIDENCE = 4
# The cost of a penalty whose range includes none at all.
DOUBTFUL_PENALTY = 4


@dataclass(frozen=True)
class Way:
    time: float
    """Step size × steps."""
    start: str
    spread: float
    """The size of the random part of the start."""


@dataclass(frozen=True)
class Reading:
    """An objective, and how well it accounts for the weights."""

    point: Point
    objective: Objective
    C_range: tuple[float, float]
    misfit: float
    """What is left of the gradient, in its standard errors, as a geometric mean."""
    excess: float
    """The same as a root mean square, without what rounding explains."""
    largest: float
    """The largest entry that is left, as a solver would see it."""
    dof: float
    """The equations that test it."""
    cost: float
    descent: Way | None = None
    """Where the weights are those of a gradient descent that stopped early."""
    ratio_range: tuple[float, float] | None = None
    """The L1 ratios that cannot be ruled out, where it is not plain which."""

    @property
    def score(self) -> float:
        """Lower is better: roughly the log of the chance of so good a fit by luck."""
        unfinished = self.descent is None and not self.at_rest
        return min(self.dof, MOST_EVIDENCE) * math.log(self.misfit) + self.cost + 2 * unfinished

    @property
    def at_rest(self) -> bool:
        small = self.excess < AT_REST or (
            self.within_tolerance and min(self.misfit, self.excess) < NEAR
        )
        return self.descent is None and small

    @cached_property
    def settled(self) -> float:
        """The log of the odds that a solver left this gradient, and not another set of rows.

        A solver finishes the most curved directions first; other rows disturb all alike.
        """
        point, trained = self.point, self.point.trained(self.objective.intercept)
        if point.hessian is None:
            return 0.0
        slope = point.slope + point.data.penalty_gradient(self.objective, point.theta)
        _, axes, errors = trained.axes
        squares = np.square(slope[trained.free] @ axes / errors)
        if len(squares) < 3 or not squares.mean() < FAR**2:
            return 0.0
        counts = np.arange(1, len(squares) // 2 + 1)
        sums = np.cumsum(squares)[: len(counts)]
        first, rest = np.sqrt([sums / counts, (squares.sum() - sums) / (len(squares) - counts)])
        odds = np.minimum(counts, 16) * np.log(np.minimum(rest, OTHER_ROWS) / first.clip(1e-4))
        return float(np.max(odds, where=rest > 3 * first, initial=0))

    @cached_property
    def evidence(self) -> float:
        """The log of the odds against weights of this size fitting so well by luck."""
        start = self.descent.spread if self.descent else None
        chance = self.point.trained(self.objective.intercept).misfit_of_chance(start)
        if self.descent is None and self.objective.loss == "logistic":
            chance = max(chance, OTHER_ROWS)  # even the true weights leave the rows' own noise
        ratio = chance / self.misfit
        tests = min(self.dof, 4 * MOST_EVIDENCE, self.point.data.n_rows - 2)
        return tests * math.log(max(ratio, 1e-300)) + self.point.cancellation - self.cost

    @property
    def within_tolerance(self) -> bool:
        steep = self.objective.loss == "logistic" or self.misfit < 2 * AT_REST
        return steep and self.descent is None and self.largest <= 1.5 * TOLERANCE


def readings(point: Point) -> Iterator[Reading]:
    """The point's loss with each kind of penalty and intercept."""
    intercepts = ["free"] * point.has_intercept + ["none"] * point.may_lack_intercept
    for intercept in (*intercepts, "penalized"):
        objective = replace(point.objective, intercept=intercept)  # type: ignore[arg-type]
        yield from _Equations(point, objective).readings()


def check(point: Point, objective: Objective) -> Reading:
    """How well an objective fits with its strength as given."""
    return _Equations(point, objective).given()


def _best(fits: list[Regression]) -> Regression:
    return min(fits, key=lambda fit: fit.misfit)


def _strength_error(fits: list[Regression]) -> Vector:
    """How far from its fitted value each factor could be.

    Early stopping looks like a penalty, so a solver's error along the penalty can be many times
    what is seen of it elsewhere; but at a default tolerance it is bounded by that.
    """
    best = _best(fits)
    tolerated = np.abs(best.influence).sum(axis=1) * TOLERANCE
    solver = np.maximum(3 * best.solver_error, np.minimum(30 * best.solver_error, tolerated))
    return np.asarray(3 * best.known_error + solver)


def range_of_C(strength: float, error: float, total_weight: float) -> tuple[float, float]:
    low, high = strength - error, max(strength, 0) + error
    return 1 / max(high * total_weight, 1e-300), 1 / (low * total_weight) if low > 0 else math.inf


class _Equations:
    """slope + l2 × weights + l1 × signs = 0, for one treatment of the intercept."""

    def __init__(self, point: Point, objective: Objective) -> None:
        self.point, self.objective = point, objective
        self.total = point.data.total_weight(objective)
        self.free = point.trained(objective.intercept).free
        self.penalised = self.free.copy()
        self.penalised[-1] &= objective.intercept == "penalized"
        self.weights = point.theta * self.penalised
        self.zero = self.penalised & point.zero

    def readings(self) -> Iterator[Reading]:
        ridge = self._regress(self.free, [self.weights])
        strength, error = _best(ridge).factors[0], _strength_error(ridge)[0]
        if self.objective.intercept != "penalized":
            low = range_of_C(strength, error, self.total)[0] if self._dof(self.free, 1) > 0 else 0
            yield self._reading(self._regress(self.free, []), self.free, 0, 0, (low, math.inf))
        if strength > 0 and self._dof(self.free, 1) > 0:
            C_range = range_of_C(strength, error, self.total)
            yield self._reading(ridge, self.free, strength, 0, C_range)
            if 0.8 < C_range[0] <= 1 <= C_range[1] < 1.25:
                # scikit-learn's default is not fitted, so one more equation tests it.
                default = 1 / self.total
                fits = self._regress(self.free, [], self.point.slope + default * self.weights)
                yield self._reading(fits, self.free, default, 0, C_range)
        if self.weights.any():
            yield from self._sparse_readings()
        elif self.objective.intercept == "free":
            yield self._all_zero()

    def given(self) -> Reading:
        o, strength = self.objective, self.point.data.strength(self.objective)
        l1, l2 = strength * o.l1_ratio, strength * (1 - o.l1_ratio)
        active, signs = self._active(l1) if l1 else (self.free, np.sign(self.weights))
        fits = self._regress(active, [], self.point.slope + l2 * self.weights + l1 * signs)
        return replace(self._reading(fits, active, l2, l1, (o.C, o.C)), objective=o)

    def _sparse_readings(self) -> Iterator[Reading]:
        net, ((l2, l1), (l2_error, l1_error)) = self._sparse_reading(elastic=True)
        lasso, _ = self._sparse_reading(elastic=False)
        if net.dof > 0:
            most_l2, least_l1 = max(l2, 0) + l2_error, max(l1 - l1_error, 0)
            least_l2, most_l1 = max(l2 - l2_error, 0), max(l1, 0) + l1_error
            ratios = least_l1 / (least_l1 + most_l2), most_l1 / (most_l1 + least_l2)
            if min(l2 - l2_error / 3, l1 - l1_error / 3) > 0:
                yield replace(net, ratio_range=ratios)
            if ratios[0] < 0.95 and ratios[1] == 1:  # it may hide an L2 term
                C_range = min(net.C_range[0], lasso.C_range[0]), lasso.C_range[1]
                lasso = replace(lasso, C_range=C_range, ratio_range=ratios)
        if lasso.objective.penalised and lasso.dof > 0:
            yield lasso

    def _sparse_reading(self, *, elastic: bool) -> tuple[Reading, Matrix]:
        """Also the fitted strengths, L2 first, above their errors."""
        active, signs = self._active(math.inf)
        for _ in range(2):
            fits = self._regress(active, [self.weights] * elastic + [signs])
            factors, errors, before = _best(fits).factors, _strength_error(fits), active
            active, signs = self._active(factors[-1] + errors[-1] / 6)
            if (active == before).all():
                break
        C_range = range_of_C(factors.sum(), errors.sum(), self.total)
        l2, l1 = max(factors[0], 0) * elastic, max(factors[-1], 0)
        return self._reading(fits, before, l2, l1, C_range), np.array([factors, errors])

    def _all_zero(self) -> Reading:
        """Any L1 penalty above the largest slope leaves the intercept alone."""
        l1 = max(float(np.abs(self.point.slope[self.penalised]).max()), 1e-300)
        active = self.free & ~self.penalised
        return self._reading(self._regress(active, []), active, 0, l1, (0, 1 / (l1 * self.total)))

    def _active(self, l1: float) -> tuple[np.ndarray, Theta]:
        """An L1 penalty holds a weight at zero, with no equation, while its slope is below l1."""
        pushed = self.zero & (np.abs(self.point.slope) > l1)
        signs = np.where(self.zero, -np.sign(self.point.slope) * pushed, np.sign(self.weights))
        return self.free & (~self.zero | pushed), signs

    def _dof(self, active: np.ndarray, fitted: int) -> int:
        if isinstance(self.objective.class_weight, tuple):
            fitted += self.point.data.n_classes - 1
        mirrored = self.objective.multiclass == "multinomial" or active.shape[1] == 2
        if mirrored and self.point.layout.pinned is None:
            # The gradient sums to zero over a softmax's classes, or over two mirrored fits.
            fitted += int(active.all(axis=1).sum())
        return int(active.sum()) - fitted

    def _noises(self, active: np.ndarray) -> list[Noise]:
        point, theta = self.point, self.point.theta[:-1]
        # The penalty's share in the effect of rounding: a rough strength is enough.
        rough = 0.0
        if (used := np.abs(theta) > 10 * point.error[:-1]).any():
            rough = float(np.median(np.abs(point.slope[:-1][used] / theta[used])))
        on_intercept = rough * (self.objective.intercept == "penalized")
        return point.subspace(active).noises((rough, on_intercept))

    def _regress(
        self, active: np.ndarray, columns: list[Theta], slope: Theta | None = None
    ) -> list[Regression]:
        slope = self.point.slope if slope is None else slope
        table: Matrix = np.reshape([c[active] for c in columns], (len(columns), active.sum())).T
        dof = self._dof(active, len(columns))
        return [noise.regress(slope[active], table, dof) for noise in self._noises(active)]

    def _reading(
        self,
        fits: list[Regression],
        active: np.ndarray,
        l2: float,
        l1: float,
        C_range: tuple[float, float],
    ) -> Reading:
        objective, best = self.objective, _best(fits)
        cost = self.point.layout.cost
        if l1 + l2 > 0:
            C, ratio = 1 / ((l1 + l2) * self.total), l1 / (l1 + l2)
            objective = replace(objective, C=float(C), l1_ratio=float(ratio))
        held = int(self.free.sum() - active.sum())
        if objective.intercept == "penalized" and (self.free & ~active)[-1].all():
            cost -= 4  # liblinear's L1 at zero is likelier than no intercept and a small slope
        if held and self.point.moments[1][(self.free & ~active).any(axis=1)].any():
            cost -= 3  # nothing else puts the weight of a varying feature at zero
        elif objective.penalised and math.isinf(C_range[1]):
            cost += DOUBTFUL_PENALTY
        by_luck = self.point.has_intercept and self.point.cancellation < 3
        if objective.intercept == "none" and by_luck:
            cost += 3
        if 0.95 < C_range[0] <= 1 <= C_range[1] < 1.05:
            cost -= 2  # scikit-learn's default
        dof = self._dof(active, len(best.factors))
        return Reading(
            self.point,
            objective,
            (float(C_range[0]), float(C_range[1])),
            best.misfit if dof > 0 else max(best.misfit, 1e-3),
            fits[0].excess,
            min(float(np.abs(fit.left).max()) for fit in fits),
            max(dof, 0) + min(held, 1),
            cost + candidates.cost(objective),
        )

"""Whether some first-order solver, from an unknown start, stopped at these weights.

Along an axis of the Hessian with curvature λ, a descent keeps exp(-λt) of its start. So the most
curved directions are at rest while the others are still noise. Neither unrelated weights nor a fit
to other rows has that pattern, and the three are compared by how likely each makes the weights.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Matrix, Vector
from . import candidates
from .objective import Objective
from .point import Point
from .subspace import Subspace

CLOSE_LOOKS = 4
STRENGTHS_AS_C = np.append(math.inf, np.geomspace(100, 1e-3, 16))
# What a solver, or other rows, may leave of the gradient, in its standard errors.
LEFTOVERS = np.geomspace(1e-3, 10, 16)
# The start's size, as a share of the weights' own.
STARTS = np.array([0.03, 0.1, 0.25, 0.5, 0.7, 0.85, 1, 1.15, 1.4, 2])
# The log of the odds by which a strength must lose to be ruled out.
RULED_OUT = 6


@dataclass(frozen=True)
class Stop:
    """The odds are logs, against unrelated weights, and allow for the objective's cost."""

    point: Point
    objective: Objective
    least_C: float
    odds: float
    odds_of_other_rows: float


def stops(points: Iterable[Point]) -> list[Stop]:
    """The likeliest first. The points share their numbers, and the first is the plainest."""
    views = [_Axes(point) for point in points]
    views = [view for view in views if len(view.rates) > 1]
    best = sorted(views, key=lambda view: view.cost - view.odds(math.inf)[0])[:CLOSE_LOOKS]
    found = [view.stop() for view in dict.fromkeys([*best, *views[:1]])]
    return sorted(found, key=lambda stop: -stop.odds)


class _Axes:
    """The weights and their gradient along the Hessian's axes, less those that change no score."""

    def __init__(self, point: Point) -> None:
        self.point = point
        intercept = "none" if point.may_lack_intercept else "free"
        self.objective = replace(point.objective, intercept=intercept)  # type: ignore[arg-type]
        self.cost = point.layout.cost + candidates.cost(self.objective)
        trained = point.trained(intercept)
        free, (self.rates, axes, self.errors) = trained.free, trained.axes
        penalised = free.copy()
        penalised[-1] = False
        self.theta, self.slope = point.theta[free] @ axes, point.slope[free] @ axes
        self.pull = (point.theta * penalised)[free] @ axes
        self.penalised = penalised[free] @ np.square(axes)
        self.rounding = np.square(point.error[free]) @ np.square(axes) / 3
        self.size = _size(point.theta[free])
        # Leaving out the flat directions must not pass for an explanation.
        self.chance = _log_size_by_chance(trained) + min(math.log(_size(self.theta) / self.size), 0)

    def stop(self) -> Stop:
        stopped, other_rows = np.transpose([self.odds(C) for C in STRENGTHS_AS_C])
        allowed = np.flatnonzero(stopped >= stopped.max() - RULED_OUT)[-1] + 2
        least = STRENGTHS_AS_C[allowed] if allowed < len(STRENGTHS_AS_C) else 0.0
        # Stopping early looks like a penalty, so one is named only where it is plain.
        penalised = stopped.max() > stopped[0] + RULED_OUT
        objective = replace(self.objective, C=float(STRENGTHS_AS_C[stopped.argmax() * penalised]))
        odds = self.odds(STRENGTHS_AS_C[stopped.argmax()], every=1)[0] - self.cost
        return Stop(self.point, objective, float(least), odds, other_rows.max() - self.cost)

    def odds(self, C: float, every: int = 3) -> tuple[float, float]:
        """Of a solver that stopped, and of a fit to other rows. `every` thins the LEFTOVERS."""
        strength = self.point.data.strength(replace(self.objective, C=C))
        rates = np.abs(self.rates + strength * self.penalised).clip(1e-150)
        newton = (self.slope + strength * self.pull) / rates
        leftovers = np.square(LEFTOVERS[:, None] * self.errors / rates)
        # A solver that stops on the gradient's size leaves about as much along every axis.
        alike = np.square(LEFTOVERS[:, None] * np.median(self.errors) / rates)
        kept = np.exp(-np.geomspace(0.1 / rates.max(), 10 / rates.min(), 32)[:, None] * rates)
        starts = np.square(kept * (self.size * STARTS)[:, None, None])
        noise = np.square(1 - kept) * np.vstack([leftovers[::every], alike[::every]])[:, None, None]
        left = kept * self.theta + (1 - kept) * newton
        stopped = self._odds(left, starts + noise)
        # An average, so that the time, the start and the leftover buy nothing by being free.
        average = stopped.max() + np.log(np.exp(stopped - stopped.max()).mean())
        return float(average), float(self._odds(newton, leftovers).max())

    def _odds(self, left: Matrix, variances: Matrix) -> Matrix:
        variances = variances + self.rounding
        logs = (self.chance + 0.5 - (np.log(variances) + left**2 / variances) / 2).sum(axis=-1)
        return np.asarray(np.nan_to_num(logs, nan=-1e300))


def _size(values: Vector) -> float:
    return math.sqrt(max(float(values @ values) / max(len(values), 1), 1e-300))


def _log_size_by_chance(subspace: Subspace) -> float:
    """Unrelated weights are alike as given, or alike on standardised features."""
    point = subspace.point
    given, trained = point.layout.theta[subspace.free], subspace.sizes_by_weight(point.moments[1])
    plain = subspace.sizes_by_weight(point.data.moments(Objective())[1])
    log_size = min(math.log(_size(given)), math.log(_size(given * plain)) - np.log(plain).mean())
    change_of_units = np.log(plain / trained).mean() * (point.objective.scaling == "penalty")
    return float(log_size + change_of_units)

"""One reading of the weights under one loss, with the gradient and the Hessian there."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Matrix, Theta, Vector
from .data import Data, hessian_in_units, slope_in_units
from .objective import Objective
from .subspace import Subspace
from .weights import Layout

# Past this many, a close look is slow and a quick one is sure, so fewer candidates get one.
MANY_WEIGHTS = 150
# Past this many weights the Hessian's diagonal, roughly estimated, stands in for it.
MOST_WEIGHTS = 1000


@dataclass(frozen=True, eq=False)
class Point:
    data: Data
    layout: Layout
    objective: Objective
    """Without a penalty."""
    theta: Theta
    """In the units that it was trained in, as are the next three."""
    slope: Theta
    spread: float
    hessian: Matrix | None
    _subspaces: dict[bytes, Subspace] = field(default_factory=dict, init=False)

    @classmethod
    def at(cls, data: Data, layout: Layout, objective: Objective) -> "Point":
        """For an objective whose scaling is `none` or `weights`."""
        theta = layout.theta
        slope, spread = data.loss_gradient_and_spread(objective, theta)
        if theta.size > MOST_WEIGHTS:
            return cls(data, layout, objective, theta, slope, spread, None)
        sample = data.sample_for_hessian(theta)
        hessian = sample.loss_hessian(objective, theta)
        return cls(data, layout, objective, theta, slope, spread, hessian)._unrounded(sample)

    def _unrounded(self, sample: Data) -> "Point":
        """Rounding the weight of a large feature moves the scores too far to treat as linear.

        So such weights are first moved, within their last digit, to where the gradient vanishes.
        """
        given, error, point = self.layout.theta, self.layout.error, self
        coarse = (error * np.hypot(*self.moments)[:, None] > 3e-3).ravel()
        if not coarse.any():
            return self
        coarse[-given.shape[1] :] |= given[-1].any()
        for _ in range(3):
            assert point.hessian is not None
            step = np.zeros(given.size)
            block = point.hessian[np.ix_(coarse, coarse)]
            step[coarse] = np.linalg.lstsq(block, point.slope.ravel()[coarse])[0]
            theta = np.clip(point.theta - step.reshape(given.shape), given - error, given + error)
            slope, spread = self.data.loss_gradient_and_spread(self.objective, theta)
            hessian = sample.loss_hessian(self.objective, theta)
            point = replace(point, theta=theta, slope=slope, spread=spread, hessian=hessian)
        assert point.hessian is not None
        back = (point.hessian @ (given - point.theta).ravel()).reshape(given.shape)
        return replace(point, theta=given, slope=point.slope + back)

    def penalised_as(self, scaler: str) -> "Point":
        """The same model, had it been trained on scaled features."""
        objective = replace(self.objective, scaling="penalty", scaler=scaler)
        scaling, hessian = self.data.scaling(objective), self.hessian
        if hessian is not None:
            hessian = hessian_in_units(scaling, hessian, len(self.theta))
        theta, slope = scaling.from_file_units(self.theta), slope_in_units(scaling, self.slope)
        return replace(self, objective=objective, theta=theta, slope=slope, hessian=hessian)

    @cached_property
    def moments(self) -> tuple[Vector, Vector]:
        return self.data.moments(self.objective)

    @cached_property
    def error(self) -> Theta:
        """How far rounding may have moved each trained weight."""
        if self.objective.scaling != "penalty":
            return self.layout.error
        scaling = self.data.scaling(self.objective)
        return replace(scaling, offset=np.abs(scaling.offset)).from_file_units(self.layout.error)

    @property
    def has_intercept(self) -> bool:
        return bool(self.theta[-1].any())

    @property
    def may_lack_intercept(self) -> bool:
        return bool(self.zero[-1].all())

    @cached_property
    def zero(self) -> np.ndarray:
        """Which weights are zero, allowing for the rounding that a change of units gives."""
        zero = self.theta == 0
        zero[-1] = np.abs(self.theta[-1]) <= self._intercept_slack
        return np.asarray(zero)

    @property
    def cancellation(self) -> float:
        """The log of the odds against a change of units cancelling the intercept by luck."""
        given = self.layout.theta[-1]
        if not (self.may_lack_intercept and given.all()):
            return 0.0
        return float(np.log(np.abs(given) / self._intercept_slack).sum().clip(0, 10))

    @property
    def _intercept_slack(self) -> Vector:
        return np.asarray(self.error[-1] * 4 * (self.objective.scaling == "penalty"))

    def trained(self, intercept: str) -> Subspace:
        """The weights that were free to move."""
        free = np.ones(self.theta.shape, dtype=bool)
        free[-1] = intercept != "none"
        if self.layout.pinned is not None:
            free[:, self.layout.pinned] = False
        return self.subspace(free)

    def subspace(self, free: np.ndarray) -> Subspace:
        return self._subspaces.setdefault(free.tobytes(), Subspace(self, free))

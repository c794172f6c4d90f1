"""One reading of the weights under one loss: the gradient there, and the noise to expect in it."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Matrix, Theta, Vector
from .data import Data, hessian_in_units, slope_in_units
from .noise import Noise, inverse
from .objective import Objective
from .weights import Layout

# Past this many, a close look is slow and a quick one is sure, so fewer candidates get one.
MANY_WEIGHTS = 150
# Past this many weights the Hessian's diagonal, roughly estimated, stands in for it.
MOST_WEIGHTS = 1000
HESSIAN_WORK = 4e9


@dataclass(frozen=True)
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
    _noises: dict[tuple[bytes, tuple[float, float]], list[Noise]] = field(
        default_factory=dict, init=False
    )
    _errors: dict[bytes, Matrix] = field(default_factory=dict, init=False)
    _curved: dict[bytes, Matrix] = field(default_factory=dict, init=False)

    @classmethod
    def at(cls, data: Data, layout: Layout, objective: Objective) -> "Point":
        """For an objective whose scaling is `none` or `weights`."""
        theta = layout.theta
        slope, spread = data.loss_gradient_and_spread(objective, theta)
        if theta.size > MOST_WEIGHTS:
            return cls(data, layout, objective, theta, slope, spread, None)
        sample = data.sample(int(HESSIAN_WORK / theta.size**2))
        point = cls(
            data, layout, objective, theta, slope, spread, sample.loss_hessian(objective, theta)
        )
        return point._unrounded(sample)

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
        return replace(
            self,
            objective=objective,
            theta=scaling.from_file_units(self.theta),
            slope=slope_in_units(scaling, self.slope),
            hessian=None
            if hessian is None
            else hessian_in_units(scaling, hessian, len(self.theta)),
        )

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

    def trained(self, intercept: str) -> np.ndarray:
        """Which weights were free to move."""
        free = np.ones(self.theta.shape, dtype=bool)
        free[-1] = intercept != "none"
        if self.layout.pinned is not None:
            free[:, self.layout.pinned] = False
        return free

    def noises(self, free: np.ndarray, l2: tuple[float, float]) -> list[Noise]:
        """For the gradient's `free` entries: first unit-free, then alike in every entry.

        The second is what a solver leaves that stops on the gradient's size.
        """
        key = free.tobytes(), l2
        if key not in self._noises:
            root, known = self.standard_error(free), self.rounding(free, l2)
            log_error = float(np.log(root if root.ndim == 1 else np.diag(root)).mean())
            alike = np.ones(len(root))
            self._noises[key] = [Noise.of(shape, known, log_error) for shape in (root, alike)]
        return self._noises[key]

    def curved(self, free: np.ndarray) -> Matrix:
        """A basis, in standard errors, of the directions in which the weights change a score."""
        key = free.tobytes()
        if key not in self._curved:
            forward = inverse(self.standard_error(free))
            sizes, axes = np.linalg.eigh(forward @ self._bend(free) @ forward.T)
            self._curved[key] = axes[:, np.abs(sizes) > 1e-4 * np.abs(sizes).max()]
        return self._curved[key]

    def curved_noise(self, free: np.ndarray, known_root: Matrix) -> Noise:
        return Noise.within(self.standard_error(free), known_root, self.curved(free))

    def misfit_of_chance(self, free: np.ndarray, start: float | None) -> float:
        """The misfit of weights as large as these, but unrelated to the rows.

        For a descent whose random `start` has this size, they may also be just that start.
        """
        theta, root = self.theta[free], self.standard_error(free)
        if self.hessian is None:
            return math.sqrt(np.square(self._rough_bend()[free] * theta / root).mean())
        bend = self._bend(free)
        found = math.sqrt(np.square(inverse(root) @ (bend @ theta)).mean())
        for size in () if start is None else {start, math.sqrt(np.square(theta).mean())} - {0}:
            noise = self.curved_noise(free, bend * size)
            fit = noise.regress(bend @ theta, np.zeros((len(theta), 0)), len(noise.known))
            found = min(found, fit.misfit)
        return found

    def axes(self, free: np.ndarray) -> tuple[Vector, Matrix]:
        """The Hessian's curvatures and axes, the most curved first, without the flat ones."""
        rates, axes = np.linalg.eigh(self._bend(free))
        order = np.argsort(-np.abs(rates))[: self.curved(free).shape[1]]
        return rates[order], axes[:, order]

    def by_curvature(self, free: np.ndarray, slope: Theta) -> Vector:
        """A gradient in standard errors along the Hessian's axes, the most curved first."""
        if self.hessian is None:
            return np.zeros(0)
        _, axes = self.axes(free)
        errors = np.linalg.norm(axes.T @ self.standard_error(free), axis=1)
        return np.asarray(slope[free] @ axes / errors)

    def _bend(self, free: np.ndarray) -> Matrix:
        assert self.hessian is not None
        return np.asarray(self.hessian[np.ix_(free.ravel(), free.ravel())])

    def _rough_bend(self) -> Theta:
        size = self.spread * np.square(np.hypot(*self.moments))
        return np.broadcast_to(size[:, None], self.theta.shape)

    def rounding(self, free: np.ndarray, l2: tuple[float, float] = (0, 0)) -> Matrix:
        """The root of the covariance that rounding the weights gives the gradient.

        `l2` is the penalty's strength on the weights, and on the intercept.
        """
        if self.hessian is None:
            return np.asarray(((self._rough_bend() + l2[0]) * self.error)[free] / math.sqrt(3))
        width, k = self.theta.shape
        effect = self.hessian + np.diag(np.repeat([l2[0]] * (width - 1) + [l2[1]], k))
        if self.objective.scaling == "penalty":
            change = self.data.scaling(self.objective).from_file_units(np.eye(width))
            effect = (change.T @ effect.reshape(-1, width, k)).reshape(effect.shape)
        return np.asarray(effect[free.ravel()] * self.layout.error.ravel() / math.sqrt(3))

    def standard_error(self, free: np.ndarray) -> Matrix:
        """The root of the gradient's covariance, were the rows drawn again."""
        key = free.tobytes()
        if key not in self._errors:
            self._errors[key] = self._standard_error(free)
        return self._errors[key]

    def _standard_error(self, free: np.ndarray) -> Matrix:
        n, k = self.data.n_rows, self.theta.shape[1]
        mean, deviation = self.moments
        spread = max(self.spread, 1e-200)
        if self.hessian is None:
            size = np.hypot(mean, deviation)
            size = np.repeat(np.where(size > 0, size, 1), k)[free.ravel()]
            return np.asarray(size * math.sqrt(spread / n))
        hessian = self._bend(free)
        bend = max(float(np.abs(np.diag(self.hessian)[-k:]).mean()), 1e-200)
        # A little curvature everywhere keeps flat directions, as of collinear columns, in scale.
        variance = np.repeat(np.where(deviation > 0, deviation, 1) ** 2, k)[free.ravel()]
        shape = hessian / bend + np.diag(variance / n + np.abs(np.diag(hessian)) / bend * 1e-9)
        try:
            root = np.linalg.cholesky(shape)
        except np.linalg.LinAlgError:  # the loss is not convex here
            unit = np.sqrt(np.abs(np.diag(shape)) + variance)
            values, axes = np.linalg.eigh(shape / np.outer(unit, unit))
            root = np.linalg.cholesky(axes * (np.abs(values) + 1e-9) @ axes.T) * unit[:, None]
        return np.asarray(root * math.sqrt(spread / n))

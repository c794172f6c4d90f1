"""Some of a point's weights: their Hessian, and the noise to expect in their gradient."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Matrix, Theta, Vector
from .noise import Noise, inverse

if TYPE_CHECKING:
    from .point import Point


class Subspace:
    """Vectors here hold the `free` entries alone. Without a Hessian, they stand for diagonals."""

    def __init__(self, point: Point, free: np.ndarray) -> None:
        self.point, self.free = point, free
        self._noises: dict[tuple[float, float], list[Noise]] = {}

    def part_of(self, hessian: Matrix | None) -> Matrix:
        assert hessian is not None
        return np.asarray(hessian[np.ix_(self.free.ravel(), self.free.ravel())])

    @cached_property
    def bend(self) -> Matrix:
        return self.part_of(self.point.hessian)

    @cached_property
    def standard_error(self) -> Matrix:
        """The root of the gradient's covariance, were the rows drawn again."""
        point = self.point
        n, k = point.data.n_rows, point.theta.shape[1]
        mean, deviation = point.moments
        scale = math.sqrt(max(point.spread, 1e-200) / n)
        if point.hessian is None:
            return self.sizes_by_weight(np.hypot(mean, deviation)) * scale
        unit = max(float(np.abs(np.diag(point.hessian)[-k:]).mean()), 1e-200)
        # A little curvature everywhere keeps flat directions, as of collinear columns, in scale.
        variance = self.sizes_by_weight(deviation) ** 2
        shape = self.bend / unit + np.diag(variance / n + np.abs(np.diag(self.bend)) / unit * 1e-9)
        try:
            root = np.linalg.cholesky(shape)
        except np.linalg.LinAlgError:  # the loss is not convex here
            sizes = np.sqrt(np.abs(np.diag(shape)) + variance)
            values, axes = np.linalg.eigh(shape / np.outer(sizes, sizes))
            root = np.linalg.cholesky(axes * (np.abs(values) + 1e-9) @ axes.T) * sizes[:, None]
        return np.asarray(root * scale)

    @cached_property
    def to_errors(self) -> Matrix:
        """Takes a gradient into standard errors."""
        return inverse(self.standard_error)

    @cached_property
    def curved(self) -> Matrix:
        """A basis, in standard errors, of the directions in which the weights change a score."""
        sizes, axes = np.linalg.eigh(self.to_errors @ self.bend @ self.to_errors.T)
        return np.asarray(axes[:, np.abs(sizes) > 1e-4 * np.abs(sizes).max()])

    @property
    def n_curved(self) -> int:
        return int(self.curved.shape[1])

    @cached_property
    def axes(self) -> tuple[Vector, Matrix, Vector]:
        """The Hessian's curvatures and axes, and the gradient's standard error along each.

        The most curved come first, and the flat ones are left out.
        """
        rates, axes = np.linalg.eigh(self.bend)
        order = np.argsort(-np.abs(rates))[: self.n_curved]
        axes = axes[:, order]
        return rates[order], axes, np.linalg.norm(axes.T @ self.standard_error, axis=1)

    def noises(self, l2: tuple[float, float]) -> list[Noise]:
        """First unit-free, then alike in every entry, as from a solver that stops on its size."""
        if l2 not in self._noises:
            root, known = self.standard_error, self.rounding(l2)
            log_error = float(np.log(root if root.ndim == 1 else np.diag(root)).mean())
            alike = np.ones(len(root))
            self._noises[l2] = [Noise.of(shape, known, log_error) for shape in (root, alike)]
        return self._noises[l2]

    def curved_noise(self, known_root: Matrix) -> Noise:
        """In standard errors, along the curved directions alone."""
        forward, back = self.curved.T @ self.to_errors, self.standard_error @ self.curved
        return Noise.within(forward, back, known_root)

    def misfit_of_chance(self, start: float | None) -> float:
        """The misfit of weights as large as these, but unrelated to the rows.

        For a descent whose random `start` has this size, they may also be just that start.
        """
        theta = self.point.theta[self.free]
        if self.point.hessian is None:
            slope = self._rough_bend()[self.free] * theta
            return math.sqrt(np.square(slope / self.standard_error).mean())
        slope = self.bend @ theta
        found = math.sqrt(np.square(self.to_errors @ slope).mean())
        for size in () if start is None else {start, math.sqrt(np.square(theta).mean())} - {0}:
            noise = self.curved_noise(self.bend * size)
            fit = noise.regress(slope, np.zeros((len(theta), 0)), self.n_curved)
            found = min(found, fit.misfit)
        return found

    def rounding(self, l2: tuple[float, float] = (0, 0)) -> Matrix:
        """The root of the covariance that rounding the weights gives the gradient.

        `l2` is the penalty's strength on the weights, and on the intercept.
        """
        point = self.point
        if point.hessian is None:
            effect = (self._rough_bend() + l2[0]) * point.error
            return np.asarray(effect[self.free] / math.sqrt(3))
        width, k = point.theta.shape
        effect = point.hessian + np.diag(np.repeat([l2[0]] * (width - 1) + [l2[1]], k))
        if point.objective.scaling == "penalty":
            change = point.data.scaling(point.objective).from_file_units(np.eye(width))
            effect = (change.T @ effect.reshape(-1, width, k)).reshape(effect.shape)
        return np.asarray(effect[self.free.ravel()] * point.layout.error.ravel() / math.sqrt(3))

    def _rough_bend(self) -> Theta:
        size = self.point.spread * np.square(np.hypot(*self.point.moments))
        return np.broadcast_to(size[:, None], self.free.shape)

    def sizes_by_weight(self, of_features: Vector) -> Vector:
        """For each weight, its feature's size, or 1 where that is zero."""
        sizes = np.where(of_features > 0, of_features, 1)
        return np.asarray(np.broadcast_to(sizes[:, None], self.free.shape)[self.free])

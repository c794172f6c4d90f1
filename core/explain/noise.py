"""How well a few free numbers cancel a gradient, allowing for rounding and a solver's tolerance.

What is left is taken to be noise of two parts: one whose size is known, such as the weights' last
digit, and one of a given shape whose size is fitted, which stands for the solver.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Matrix, Vector

# The standard errors below which float64 itself leaves a gradient.
FINEST = 1e-11


@dataclass(frozen=True)
class Regression:
    factors: Vector
    """Of the columns, such that `slope + columns @ factors` is least."""
    misfit: float
    """The noise's geometric mean, in standard errors of the gradient. Lower is a better fit."""
    left: Vector
    """`slope + columns @ factors`, less what the known noise accounts for."""
    excess: float
    """The root mean square of `left`, in this shape's units."""
    known_error: Vector
    solver_error: Vector
    """How far each part of the noise could have moved each factor."""
    influence: Matrix
    """How each factor depends on each entry of the slope."""


@dataclass(frozen=True)
class Noise:
    forward: Matrix
    back: Matrix
    """To and from coordinates in which both parts are uncorrelated; vectors where diagonal."""
    known: Vector
    """The known part's variance there."""
    log_unit: float
    """The log of one unit there, in standard errors."""

    @classmethod
    def of(cls, root: Matrix, known_root: Matrix, log_standard_error: float) -> "Noise":
        """Each root R gives a covariance R Rᵀ; `root` is triangular. Vectors are diagonals."""
        log_unit = np.log(root if root.ndim == 1 else np.diag(root)).mean() - log_standard_error
        if known_root.ndim == 1:
            return cls(1 / root, root, np.square(known_root / root), float(log_unit))
        forward = 1 / root if root.ndim == 1 else inverse(root)
        spread = _apply(forward, known_root)
        if len(root) > 60 and np.abs(spread).max() * math.exp(log_unit) < 1e-5:
            # Too small to be worth a decomposition.
            return cls(forward, root, np.square(spread).sum(axis=1), float(log_unit))
        axes, variances = _axes(spread)
        return cls(_apply(forward.T, axes).T, _apply(root, axes), variances, float(log_unit))

    @classmethod
    def within(cls, forward: Matrix, back: Matrix, known_root: Matrix) -> "Noise":
        """`forward` and `back` lead to and from some directions, in standard errors."""
        axes, variances = _axes(forward @ known_root)
        return cls(axes.T @ forward, back @ axes, variances, 0.0)

    def regress(self, slope: Vector, columns: Matrix, dof: int) -> Regression:
        """`dof` is the number of equations, less all the numbers that were fitted to them."""
        r, A = _apply(self.forward, slope), _apply(self.forward, columns)
        lengths = np.linalg.norm(A, axis=0).clip(1e-300)
        A, m = A / lengths, len(r)
        # Widening the known part covers what its first-order form leaves out.
        known, inflation = self.known * 1.5, m / max(dof, 1)
        plain = np.square(r - A @ np.linalg.lstsq(A, r)[0]).mean() * inflation
        finest = (FINEST / math.exp(self.log_unit)) ** 2
        sizes = np.array([max(plain, finest)])
        if known.max() > plain / 1e4 and m <= 5000:
            sizes = np.geomspace(max(min(known.min(), plain) / 30, finest), sizes[0] * 2, 48)
        variances = known + sizes[:, None]
        weighted = A.T / variances[:, None, :]
        estimators = -np.linalg.pinv(weighted @ A, rcond=1e-14, hermitian=True) @ weighted
        residuals = r + (estimators @ r) @ A.T
        misses = np.square(residuals) / variances * inflation
        surprise = (np.log(variances) + misses).mean(axis=1) / 2
        best = int(surprise.argmin())
        # A solver's error can hide under the rounding: take the largest that is not ruled out.
        largest = sizes[surprise <= surprise[best] + 0.5 / max(dof, 1)].max()
        estimator = estimators[best] / lengths[:, None]
        left = residuals[best] * sizes[best] / variances[best]
        return Regression(
            estimator @ r,
            math.exp(min(surprise[best] - 0.5 + self.log_unit, 300)),
            _apply(self.back, left),
            math.sqrt(np.square(left).mean() * inflation),
            np.sqrt(np.square(estimator) @ known),
            np.linalg.norm(estimator, axis=1) * math.sqrt(min(largest, sizes[best] * 1e6) * m),
            _apply(self.forward.T, estimator.T).T,
        )


def _apply(matrix: Matrix, values: Matrix) -> Matrix:
    return np.asarray(matrix @ values if matrix.ndim == 2 else (values.T * matrix).T)


def inverse(lower: Matrix) -> Matrix:
    """Of a lower triangular matrix, by halves: a fraction of the work of a general inverse."""
    if len(lower) < 64:
        return np.asarray(np.linalg.inv(lower))
    half, result = len(lower) // 2, np.zeros_like(lower)
    result[:half, :half] = first = inverse(lower[:half, :half])
    result[half:, half:] = second = inverse(lower[half:, half:])
    result[half:, :half] = -second @ lower[half:, :half] @ first
    return result


def _axes(root: Matrix) -> tuple[Matrix, Vector]:
    """The principal axes of R Rᵀ, and the variances along them."""
    if len(root) <= 100:  # slower, but it keeps the digits of the smallest
        axes, sizes, _ = np.linalg.svd(root, full_matrices=False)
        return axes, np.square(sizes)
    variances, axes = np.linalg.eigh(root @ root.T)
    return axes, variances.clip(variances[-1] * 1e-15)

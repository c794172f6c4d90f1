"""Solving with a positive semidefinite matrix, whatever the units of its rows and columns."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ..arrays import Matrix, Vector


@cache
def lapack() -> Any:
    """LAPACK itself: on small matrices the friendlier wrappers cost more than the work."""
    from scipy.linalg import lapack

    return lapack


@dataclass(frozen=True)
class Cholesky:
    lower: Matrix
    damped: bool
    """Whether the matrix was too near to singular, so that its diagonal had to be raised."""

    @classmethod
    def of(cls, matrix: Matrix) -> "Cholesky":
        diagonal = matrix.diagonal()
        lower, failed = lapack().dpotrf(matrix.T, lower=True)
        if not failed and (lower.diagonal() ** 2 > 1e-15 * diagonal).all():
            return cls(lower, damped=False)
        unit = np.where(diagonal > 0, diagonal, 1.0)
        for damping in (1e-13, 1e-10, 1e-6, 1e-2):
            lower, failed = lapack().dpotrf(matrix + np.diag(damping * unit), lower=True)
            if not failed:
                return cls(lower, damped=True)
        return cls(np.diag(np.sqrt(unit)), damped=True)

    def solve(self, right: Vector) -> Vector:
        return (
            np.asarray(lapack().dpotrs(self.lower, right, lower=True)[0]) if len(right) else right
        )

    def inverse(self) -> Matrix:
        """Of `lower`."""
        return (
            np.asarray(lapack().dtrtri(self.lower, lower=True)[0])
            if self.lower.size
            else self.lower
        )

    def inverse_diagonal(self) -> Vector:
        """Of the matrix itself."""
        inverse = self.inverse()
        return np.asarray(np.einsum("ij,ij->j", inverse, inverse))

"""The linear programme behind separation: one inequality for each row and each class not its own.

The row's own class must score at least as much as the other. That difference, the margin, is
`A @ theta` for a matrix A that is never formed. The first class's weights are held at zero.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..arrays import Indices, Matrix, Vector
from ..errors import InputError
from .whitening import Whitening, whiten

Mask: TypeAlias = NDArray[np.bool_]

MAX_CELLS = 100_000_000
"""The most margins that are held at once."""


class UndecidedError(InputError):
    def __init__(self, *_: object) -> None:
        super().__init__(
            "This problem is too large to decide whether it has an optimum without a penalty. "
            "Add a penalty (--C 1), or use fewer columns or classes."
        )


def scale_rows(Z: Any, factors: Vector) -> Any:
    dense = isinstance(Z, np.ndarray)
    return Z * factors[:, None] if dense else Z.multiply(factors[:, None]).tocsr()


@dataclass(frozen=True)
class Constraints:
    Z: Any
    """(n, q): an array or a csr_array. No row is longer than 1, so rounding is alike in all."""
    y: Indices
    n_classes: int
    row: Indices
    other: Indices
    """Each inequality's row, and the class that the row's own is held against."""

    @classmethod
    def of(cls, Z: Any, y: Indices, n_classes: int) -> "Constraints":
        if len(y) * (n_classes - 1) > MAX_CELLS / 4:
            raise UndecidedError
        return cls(Z, y, n_classes, *np.nonzero(y[:, None] != np.arange(n_classes)))

    @classmethod
    def explicit(cls, A: Matrix) -> "Constraints":
        return cls.of(A, np.ones(len(A), dtype=np.intp), 2)

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, chosen: Mask) -> "Constraints":
        return replace(self, row=self.row[chosen], other=self.other[chosen])

    @property
    def n_unknowns(self) -> int:
        return int(self.Z.shape[1] * (self.n_classes - 1))

    def margins(self, theta: Matrix) -> Matrix:
        """A @ theta, for a vector or a matrix."""
        (n, q), k, m = self.Z.shape, self.n_classes, int(np.prod(theta.shape[1:]))
        if n * (k - 1) * m > MAX_CELLS:
            raise UndecidedError
        z = np.zeros((n, k, m))
        z[:, 1:] = (self.Z @ theta.reshape(q, (k - 1) * m)).reshape(n, k - 1, m)
        own, other = (z.reshape(n * k, m).take(cells, axis=0) for cells in self._cells)
        return np.asarray((own - other).reshape(len(self), *theta.shape[1:]))

    def combine(self, multipliers: Matrix) -> Matrix:
        """Aᵀ @ multipliers, for a vector or a matrix."""
        table = -self.by_class(multipliers)
        table[np.arange(len(table)), self.y] = -table.sum(axis=1)
        combined = self.Z.T @ table[:, 1:].reshape(len(table), -1)
        return np.asarray(combined.reshape(self.n_unknowns, *multipliers.shape[1:]))

    def by_class(self, values: Matrix) -> Matrix:
        """(n, classes): each inequality's value, at its row and its other class."""
        table = np.zeros((len(self.y) * self.n_classes, *values.shape[1:]))
        table[self._cells[1]] = values
        return table.reshape(len(self.y), self.n_classes, *values.shape[1:])

    def gram(self, weights: Vector) -> Matrix:
        """Aᵀ diag(weights) A."""
        q, k, roots = self.Z.shape[1], self.n_classes, self.by_class(np.sqrt(weights))
        total = np.zeros((k, q, k, q))
        for own, (members, Z) in enumerate(self._classes):
            for other in np.flatnonzero(roots[members].any(axis=0)):
                scaled = scale_rows(Z, roots[members, other])
                block = scaled.T @ scaled
                block = block if isinstance(block, np.ndarray) else block.toarray()
                total[own, :, own] += block
                total[other, :, other] += block
                total[own, :, other] -= block
                total[other, :, own] -= block
        return total[1:, :, 1:].transpose(1, 0, 3, 2).reshape(self.n_unknowns, self.n_unknowns)

    def whitening(self, weights: Vector, tolerance: float) -> Whitening:
        """Of A's rows under these weights, which sum to 1."""

        def measure(directions: Matrix) -> tuple[Matrix, Matrix]:
            margins = self.margins(directions)
            weighted = margins * weights[:, None]
            return margins.T @ weighted, self.combine(weighted)

        return whiten(self.gram(weights), measure, tolerance)

    @cached_property
    def _cells(self) -> tuple[Indices, Indices]:
        start = self.row * self.n_classes
        return start + self.y[self.row], start + self.other

    @cached_property
    def _classes(self) -> list[tuple[Indices, Any]]:
        members = (np.flatnonzero(self.y == label) for label in range(self.n_classes))
        return [(rows, self.Z[rows]) for rows in members]

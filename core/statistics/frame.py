"""From a problem's rows to the programme's, in coordinates that do not depend on units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Indices, Matrix, Vector
from ..problem import Problem
from ..rows import Rows, Sparse
from .collinearity import ROUNDING, TOLERANCE
from .constraints import Constraints, scale_rows


@dataclass(frozen=True)
class Frame:
    """Coordinates in which a typical value of each chosen column is 1."""

    shift: Vector
    unit: Vector
    columns: Indices
    intercept: bool
    n_classes: int

    @classmethod
    def of(cls, problem: Problem, few: Rows) -> "Frame":
        shift, d = np.zeros(problem.n_features), problem.n_features
        if isinstance(few.X, Sparse):
            shift = -few.X.offset if problem.intercept else shift
            unit = np.maximum(_largest_entries(few.X.matrix), np.abs(shift + few.X.offset))
        else:
            if problem.intercept:  # a value from the column, so that indicators get their zeros
                shift = np.sort(few.X, axis=0)[len(few.y) // 2]
            # The median of what is not zero: neither outliers nor rare levels distort it.
            sizes = np.sort(np.abs(few.X - shift), axis=0)
            middle = (len(sizes) - 1 + (sizes == 0).sum(axis=0)) // 2
            unit = sizes[middle, np.arange(d)]
        if (unseen := np.flatnonzero(unit == 0)).size:
            unit[unseen] = np.max(problem.rows.gather(_largest, unseen, shift[unseen]), axis=0)
        columns = np.flatnonzero(unit)
        unit = np.maximum(unit, np.abs(shift) * (ROUNDING / TOLERANCE))
        unit[unit == 0] = 1
        return cls(shift, unit, columns, problem.intercept, problem.n_classes)

    def design(self, rows: Rows) -> Any:
        X, shift, unit = rows.X, self.shift[self.columns], self.unit[self.columns]
        ones = np.ones((len(rows.y), int(self.intercept)))
        if not isinstance(X, Sparse):
            return np.hstack([(X[:, self.columns] - shift) / unit, ones])
        from scipy.sparse import csr_array, hstack

        matrix, shift = X.matrix[:, self.columns], shift + X.offset[self.columns]
        if shift.any() or matrix.nnz > 0.05 * np.prod(matrix.shape) or len(unit) <= 32:
            return np.hstack([(matrix.toarray() - shift) / unit, ones])
        return hstack([matrix.multiply(1 / unit), csr_array(ones)], format="csr")

    def constraints(self, rows: Rows) -> Constraints:
        Z = self.design(rows)
        lengths = np.sqrt((Z * Z).sum(axis=1))
        Z = scale_rows(Z, 1 / np.where(lengths > 0, lengths, 1))
        return Constraints.of(Z, rows.y, self.n_classes)

    def weights(self, theta: Vector) -> Matrix:
        """The programme's unknowns as weights for the problem's own columns."""
        own = theta.reshape(-1, self.n_classes - 1)
        W = np.zeros((len(self.unit), self.n_classes - 1))
        W[self.columns] = own[: len(self.columns)] / self.unit[self.columns, None]
        return np.vstack([W, own[-1] - self.shift @ W if self.intercept else np.zeros(W.shape[1])])


def _largest(rows: Rows, columns: Indices, shift: Vector) -> Vector:
    if isinstance(rows.X, Sparse):
        return _largest_entries(rows.X.matrix)[columns]
    return np.asarray(np.abs(rows.X[:, columns] - shift).max(axis=0, initial=0))


def _largest_entries(matrix: Any) -> Vector:
    largest = np.zeros(matrix.shape[1])
    np.maximum.at(largest, matrix.indices, np.abs(matrix.data))
    return largest

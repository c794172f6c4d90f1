"""Whether some weights fit rows perfectly and none worse, so that no optimum exists."""

from dataclasses import dataclass

import numpy as np

from ..problem import Problem
from ..rows import Sparse
from .sampling import sample


@dataclass(frozen=True)
class Separation:
    complete: bool
    columns: tuple[int, ...]
    n_perfect: int
    classes: tuple[int, ...]


def separation(problem: Problem) -> Separation | None:
    from scipy import sparse as sp
    from scipy.optimize import linprog

    for part in problem.parts():
        rows = sample(part, 5000)
        X = rows.X.matrix.toarray() - rows.X.offset if isinstance(rows.X, Sparse) else rows.X
        X = np.column_stack([X - np.median(X, axis=0), np.ones(len(X))]) if part.intercept else X
        X = sp.csr_array(X / np.maximum(np.abs(X).max(axis=0), 1e-300))
        row, other = np.nonzero(rows.y[:, None] != np.arange(part.n_classes))
        signs = [1.0 * (rows.y[row] == c) - (other == c) for c in range(1, part.n_classes)]
        A = sp.hstack([X[row].multiply(sign[:, None]) for sign in signs], format="csr")
        theta = linprog(-A.sum(axis=0), -A, np.zeros(len(row)), bounds=(-1, 1)).x
        if (strict := A @ theta > 1e-6).any():
            used = np.abs(theta.reshape(-1, X.shape[1])).max(axis=0)[: part.n_features] > 1e-9
            columns, classes = np.flatnonzero(used).tolist(), np.unique(rows.y[row[strict]])
            return Separation(
                bool(strict.all()), tuple(columns), len(set(row[strict])), tuple(classes.tolist())
            )
    return None

"""A matrix's range and null space, to full precision, from sums over its rows.

A Gram matrix shows singular values down to about 1e-8 only. The directions that look smaller are
measured again on the rows themselves, apart from the large ones, until each is known.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Matrix

ONE_PASS = 1e-3
"""With no singular value below this, one Gram matrix gives an inverse good to nine digits."""

_RESOLVED = 1e-10  # eigenvalues this far below the largest still have a few right digits


@dataclass(frozen=True)
class Whitening:
    range: Matrix
    """A @ range has orthonormal columns."""
    null: Matrix
    """Orthonormal columns that A takes to zero, within the tolerance."""
    smallest: float
    """The least singular value that is not taken for zero."""


def whiten(
    gram: Matrix, measure: Callable[[Matrix], tuple[Matrix, Matrix]], tolerance: float
) -> Whitening:
    """`gram` is AᵀA, and `measure(V)` gives (AV)ᵀ(AV) and Aᵀ(AV)."""
    size = len(gram)
    try:  # the usual case, at a tenth of the cost of eigenvectors
        np.linalg.cholesky(gram - ONE_PASS**2 * np.eye(size))
        return Whitening(np.linalg.inv(np.linalg.cholesky(gram)).T, np.zeros((size, 0)), ONE_PASS)
    except np.linalg.LinAlgError:
        pass
    known, rest, smallest = np.zeros((size, 0)), np.eye(size), np.inf
    while True:
        values, vectors = np.linalg.eigh(gram)
        clear = values > max(_RESOLVED * values[-1], tolerance**2)
        if not clear.any():
            break
        rest = rest @ vectors
        known = np.hstack([known, rest[:, clear] / np.sqrt(values[clear])])
        smallest, rest = float(np.sqrt(values[clear][0])), rest[:, ~clear]
        if not rest.size:
            break
        for _ in range(3):
            gram, cross = measure(rest)
            leaked = known.T @ cross
            rest, gram = rest - known @ leaked, gram - leaked.T @ leaked
            if np.abs(leaked).max() < tolerance / 100:
                break
    return Whitening(known, np.linalg.qr(rest)[0], smallest)

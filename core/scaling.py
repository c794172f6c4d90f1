"""Standardising features for training, and giving the weights back in the file's units."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

import numpy as np

from .arrays import Matrix, Theta, Vector
from .blocks import each_block
from .errors import InputError
from .rows import Rows, RowSource, Sparse

_empty_like = ContextVar[Callable[[Matrix], Matrix]]("empty_like", default=np.empty_like)


@contextmanager
def standardising_into(empty_like: Callable[[Matrix], Matrix]) -> Iterator[None]:
    """Say where standardised rows are to be kept, such as in memory that workers can map."""
    token = _empty_like.set(empty_like)
    try:
        yield
    finally:
        _empty_like.reset(token)


@dataclass(frozen=True)
class Scaling:
    """Training sees (x - offset) / scale."""

    offset: Vector
    scale: Vector

    @classmethod
    def identity(cls, n_features: int) -> "Scaling":
        return cls(np.zeros(n_features), np.ones(n_features))

    def apply(self, rows: Rows) -> Rows:
        if not self.offset.any() and (self.scale == 1).all():
            return rows
        if isinstance(rows.X, Sparse):
            return replace(rows, X=Sparse(rows.X.matrix, rows.X.offset + self.offset))
        source, X = rows.X, _empty_like.get()(rows.X)

        def fill(block: slice) -> None:
            np.subtract(source[block], self.offset, out=X[block])
            X[block] /= self.scale

        each_block(fill, X)
        return replace(rows, X=X)

    def to_file_units(self, theta: Theta) -> Theta:
        W = theta[:-1] / self.scale[:, None]
        return np.vstack([W, theta[-1] - self.offset @ W])

    def from_file_units(self, theta: Theta) -> Theta:
        W = theta[:-1]
        return np.vstack([W * self.scale[:, None], theta[-1] + self.offset @ W])


@dataclass(frozen=True)
class Moments:
    """Each column's weighted mean and standard deviation (divided by S, as StandardScaler's)."""

    mean: Vector
    deviation: Vector
    indicator: np.ndarray
    """Whether the column holds only 0 and 1."""
    sparse: bool

    def scaling(self, *, centre: bool = True) -> Scaling:
        """0/1 and sparse columns are not scaled: that would free rare levels from the penalty."""
        unscaled = self.indicator | (self.deviation == 0) | self.sparse
        offset = self.mean if centre else np.zeros_like(self.mean)
        return Scaling(offset, np.where(unscaled, 1.0, self.deviation))


def moments(rows: RowSource) -> Moments:
    with np.errstate(over="ignore", invalid="ignore"):
        total, sums, others, sparse = rows.sum(_first_pass)
        rough = sums / total
        # The second pass corrects the mean too, which matters for timestamps.
        drift, squares = rows.sum(_second_pass, rough)
        mean = rough + drift / total
        deviation = np.sqrt(np.maximum(squares / total - (drift / total) ** 2, 0))
    if not np.isfinite(deviation).all():
        column = int(np.argmin(np.isfinite(deviation))) + 1
        raise InputError(f"Feature {column} has values too large to square in float64: rescale it.")
    deviation[deviation <= np.abs(mean) * np.finfo(np.float64).eps] = 0
    return Moments(mean, deviation, others == 0, bool(sparse))


def _first_pass(rows: Rows) -> tuple[float, Vector, Vector, int]:
    weights, X = rows.weighted(np.ones(rows.shape[0])), rows.X
    if isinstance(X, Sparse):
        values = X.matrix.data
        others = np.bincount(X.matrix.indices[(values != 0) & (values != 1)], minlength=X.shape[1])
    else:
        others = ((X != 0) & (X != 1)).any(axis=0)
    return float(weights.sum()), X.T @ weights, others.astype(float), int(isinstance(X, Sparse))


def _second_pass(rows: Rows, mean: Vector) -> tuple[Vector, Vector]:
    weights, X = rows.weighted(np.ones(rows.shape[0])), rows.X
    if isinstance(X, Sparse):
        squares = X.matrix.power(2).T @ weights - weights.sum() * (mean + X.offset) ** 2
        return np.zeros_like(mean), squares
    centred = X - mean
    drift = weights @ centred
    return drift, weights @ np.square(centred, out=centred)

"""Numeric rows, read in blocks. Every quantity that logitlab computes is a sum over blocks."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np

from .arrays import Indices, Matrix, Vector

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

# Cells in a dense block: small enough that a second look at it is served from the cache.
BLOCK_CELLS = 1 << 18


@dataclass(frozen=True)
class Sparse:
    """A sparse matrix less a row of offsets, which is never formed because it would be dense.

    It stands in for an array in `X @ W`, `X.T @ R` and `X[rows]`.
    """

    matrix: Any
    """A scipy.sparse.csr_array of float64, with sorted indices and no duplicates."""
    offset: Vector

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.matrix.shape[1]

    @property
    def T(self) -> _Transposed:
        return _Transposed(self)

    def __matmul__(self, W: Matrix) -> Matrix:
        return np.asarray(self.matrix @ W - self.offset @ W)

    def __getitem__(self, rows: Any) -> Sparse:
        return Sparse(self.matrix[rows], self.offset)

    def astype(self, dtype: Any, copy: bool = False) -> Sparse:
        return Sparse(self.matrix.astype(dtype, copy=copy), self.offset.astype(dtype, copy=copy))


@dataclass(frozen=True)
class _Transposed:
    of: Sparse

    def __matmul__(self, R: Matrix) -> Matrix:
        return np.asarray(self.of.matrix.T @ R - np.multiply.outer(self.of.offset, R.sum(axis=0)))


Features: TypeAlias = Matrix | Sparse


def in_one_piece(function: F) -> F:
    """Marks a function that gains nothing from small blocks, so that `Rows` does not cut any."""
    function.__dict__["in_one_piece"] = True
    return function


class RowSource(Protocol):
    """Rows in this process (`Rows`), or spread over a cluster."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def sum(self, function: Callable[..., T], *args: Any) -> T:
        """Add up `function(block, *args)` over blocks of `Rows`. Tuples add item by item."""

    def gather(self, function: Callable[..., T], *args: Any) -> list[T]:
        """The list of `function(block, *args)`, in row order."""

    def map(self, function: Callable[..., Rows], *args: Any) -> RowSource:
        """The rows that `function(rows, *args)` makes of these; it treats each row on its own."""


@dataclass(frozen=True)
class Rows:
    X: Features
    """(n, d), float64."""
    y: Indices
    """(n,), each row's class, counted from 0."""
    weights: Vector | None = None
    """(n,), or None where all are 1."""

    @property
    def shape(self) -> tuple[int, int]:
        n, d = self.X.shape
        return n, d

    def __getitem__(self, rows: Any) -> Rows:
        return Rows(
            self.X[rows], self.y[rows], None if self.weights is None else self.weights[rows]
        )

    def take(self, chosen: Indices | slice) -> Rows:
        return self[chosen]

    def weighted(self, values: Matrix) -> Matrix:
        """Each row of `values`, a vector or a matrix, times that row's weight."""
        return values if self.weights is None else np.asarray((values.T * self.weights).T)

    def blocks(self) -> Iterator[Rows]:
        n, d = self.shape
        size = n if isinstance(self.X, Sparse) else max(BLOCK_CELLS // max(d, 1), 256)
        if size >= n:
            yield self
        else:
            yield from (self[start : start + size] for start in range(0, n, size))

    def sum(self, function: Callable[..., T], *args: Any) -> T:
        if math.prod(self.X.shape) <= BLOCK_CELLS:  # small problems feel the cost of the loop
            return function(self, *args)
        return reduce(add, self._results(function, args))

    def gather(self, function: Callable[..., T], *args: Any) -> list[T]:
        return list(self._results(function, args))

    def map(self, function: Callable[..., Rows], *args: Any) -> Rows:
        return function(self, *args)

    def _results(self, function: Callable[..., T], args: tuple[Any, ...]) -> Iterator[T]:
        blocks = [self] if hasattr(function, "in_one_piece") else self.blocks()
        return (function(block, *args) for block in blocks)


def stacked(blocks: Sequence[Rows]) -> Rows:
    y, weights = np.concatenate([block.y for block in blocks]), None
    if any(block.weights is not None for block in blocks):
        weights = np.concatenate([block.weighted(np.ones(len(block.y))) for block in blocks])
    if sparse := [block.X for block in blocks if isinstance(block.X, Sparse)]:
        from scipy.sparse import vstack

        matrix = vstack([X.matrix for X in sparse], format="csr")
        return Rows(Sparse(matrix, sparse[0].offset), y, weights)
    return Rows(np.vstack([np.asarray(block.X) for block in blocks]), y, weights)


def add(first: Any, second: Any) -> Any:
    if isinstance(first, tuple):
        return tuple(map(add, first, second))
    return first + second


@in_one_piece
def class_totals(rows: Rows, n_classes: int) -> Vector:
    """The weight of each class."""
    if n_classes == 2 and rows.weights is None:
        positives = np.count_nonzero(rows.y)
        return np.array([len(rows.y) - positives, positives], dtype=np.float64)
    return np.bincount(rows.y, rows.weights, minlength=n_classes).astype(np.float64)


def one_against_rest(rows: Rows, positive: int) -> Rows:
    return replace(rows, y=(rows.y == positive).astype(np.intp))

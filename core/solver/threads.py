"""Rows whose sums are shared among the cores."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, TypeGuard, TypeVar

import numpy as np

from ..arrays import Indices, Vector
from ..cores import Team, cores
from ..problem import Problem
from ..rows import BLOCK_CELLS, Rows, RowSource, Sparse, add

T = TypeVar("T")

# In the units of `work`. Below these, threads and numba's import cost more than they save.
SHARED_WORK, COMPILED_WORK = 1 << 19, 1 << 22
_work_without_kernels = 0


def work(rows: Rows) -> int:
    """Cells of a dense matrix that take as long to go through as these rows."""
    n, d = rows.shape
    return int(8 * rows.X.matrix.nnz if isinstance(rows.X, Sparse) else n * d)


@dataclass(frozen=True, kw_only=True)
class Threaded(Rows):
    team: Team
    compiled: bool
    centre: Vector | None = None
    """Taken from each block as it is read, so that X is never copied."""

    @cached_property
    def shares(self) -> list[Rows]:
        """A few for each thread, where they are long, so that a slow one holds up little."""
        size, threads = work(self), self.team.size
        each = min(size // (16 * SHARED_WORK * threads) + 1, 4)
        if isinstance(self.X, Sparse):  # each share brings a long gradient of its own
            each = 1
        count = min(size // SHARED_WORK + 1, each * threads, len(self.y))
        ends = np.linspace(0, len(self.y), count + 1).astype(int)
        return [self._share(start, stop) for start, stop in pairwise(ends)]

    def sum(self, function: Callable[..., T], *args: Any) -> T:
        call = self._call(function, args)
        sums: list[T] = self.team.map(lambda share: share.sum(*call), self.shares)
        return reduce(add, sums)

    def gather(self, function: Callable[..., T], *args: Any) -> list[T]:
        call = self._call(function, args)
        lists = self.team.map(lambda share: share.gather(*call), self.shares)
        return [result for results in lists for result in results]

    def map(self, function: Callable[..., Rows], *args: Any) -> Rows:
        rows = function(self._centred(self[:]), *args)
        return self._holding(rows) if rows.shape[1] else rows  # the kernels need a column

    def take(self, chosen: Indices | slice) -> Threaded:
        """Some rows: a view for a slice, or else a copy in the same order of storage."""
        if isinstance(chosen, slice):
            part = self[chosen]
            return replace(self, X=part.X, y=np.ascontiguousarray(part.y), weights=part.weights)
        X, weights = self.X, None if self.weights is None else self.weights[chosen]
        if isinstance(X, Sparse):
            return self._holding(self[chosen])
        copy = np.empty_like(X, shape=(len(chosen), X.shape[1]))
        by_column = X.strides[0] < X.strides[1]

        def fill(part: slice) -> None:
            if by_column:
                for j in range(part.start, min(part.stop, X.shape[1])):
                    X[:, j].take(chosen, out=copy[:, j], mode="clip")
            elif X.flags.c_contiguous:
                X.take(chosen[part], axis=0, out=copy[part], mode="clip")
            else:
                copy[part] = X[chosen[part]]

        length = copy.shape[by_column]
        step = max(length * 4 * BLOCK_CELLS // copy.size, 1)
        self.team.map(fill, [slice(start, start + step) for start in range(0, length, step)])
        if self.centre is not None:
            copy -= self.centre
        return self._holding(Rows(copy, self.y[chosen], weights))

    def _holding(self, rows: Rows) -> Threaded:
        return replace(self, X=rows.X, y=rows.y, weights=rows.weights, centre=None)

    def _call(self, function: Callable[..., Any], args: tuple[Any, ...]) -> tuple[Any, ...]:
        if self.centre is None:
            return function, *args
        return (lambda block: function(self._centred(block), *args),)

    def _centred(self, rows: Rows) -> Rows:
        return rows if self.centre is None else replace(rows, X=np.asarray(rows.X) - self.centre)

    def _share(self, start: int, stop: int) -> Rows:
        if not isinstance(self.X, Sparse):
            return self[start:stop]
        # SciPy would copy the entries, both in a slice and in its constructor.
        whole = self.X.matrix
        part, ends = type(whole)((stop - start, self.shape[1])), whole.indptr[start : stop + 1]
        entries = slice(ends[0], ends[-1])
        part.data, part.indices = whole.data[entries], whole.indices[entries]
        part.indptr = ends - ends[0]
        weights = None if self.weights is None else self.weights[start:stop]
        return Rows(Sparse(part, self.X.offset), self.y[start:stop], weights)


def compiled(rows: RowSource) -> TypeGuard[Threaded]:
    """Whether the rows are so many that numba's kernels are worth loading."""
    return isinstance(rows, Threaded) and rows.compiled


@contextmanager
def threaded(problem: Problem, *, one_of_many: bool = False) -> Iterator[Problem]:
    """With its rows on as many cores as their size and the user's thread limits warrant."""
    rows, k = problem.rows, problem.n_outputs
    if not isinstance(rows, Rows) or _too_small_for_blas_threads(rows, k):
        yield problem
        return
    size = work(rows) * k
    kernels = size >= COMPILED_WORK or (one_of_many and _paid_for(size))
    with cores() as team:
        if kernels or size >= SHARED_WORK:
            shared = Threaded(rows.X, rows.y, rows.weights, team=team, compiled=kernels)
            problem = replace(problem, rows=shared)
        yield problem


def _too_small_for_blas_threads(rows: Rows, outputs: int) -> bool:
    return work(rows) * outputs < 1 << 15 and rows.shape[1] * outputs < 64


def _paid_for(size: int) -> bool:
    """Whether the kernels are loaded, or doing without them has cost as much as loading would."""
    global _work_without_kernels
    if size < SHARED_WORK / 2:  # calling them takes as long as they save
        return False
    _work_without_kernels += size
    return f"{__package__}.kernels" in sys.modules or _work_without_kernels > 32 * COMPILED_WORK

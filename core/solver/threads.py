"""Rows whose sums are shared among the cores.

The threads are Python's own and last for one solve, so solves may run side by side or in a forked
process. There are as many as BLAS may use, and BLAS gets one each: both then obey one limit.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from ..arrays import Indices, Vector
from ..rows import BLOCK_CELLS, Rows, Sparse, add
from .cholesky import lapack

T = TypeVar("T")

# In the units of `work`. Below these, threads and numba's import cost more than they save.
SHARED_WORK, COMPILED_WORK = 1 << 19, 1 << 22


def work(rows: Rows) -> int:
    """Cells of a dense matrix that take as long to go through as these rows."""
    n, d = rows.shape
    return int(8 * rows.X.matrix.nnz if isinstance(rows.X, Sparse) else n * d)


@dataclass(frozen=True)
class Team:
    helpers: ThreadPoolExecutor
    size: int

    def map(self, job: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
        """Each thread, this one too, takes the next item as soon as it is free."""
        results: list[Any] = [None] * len(items)
        queue = iter(list(enumerate(items)))

        def drain() -> None:
            for position, item in queue:
                results[position] = job(item)

        others = range(min(self.size, len(items)) - 1)
        helping = [self.helpers.submit(copy_context().run, drain) for _ in others]
        drain()
        for helper in helping:
            if not helper.cancel():
                helper.result()
        return results


@dataclass(frozen=True, kw_only=True)
class Threaded(Rows):
    team: Team
    compiled: bool
    centre: Vector | None = None
    """Taken from each block as it is read, so that X is never copied."""

    @cached_property
    def shares(self) -> list[Rows]:
        count = min(work(self) // SHARED_WORK + 1, 4 * self.team.size, len(self.y))
        if isinstance(self.X, Sparse):  # each share brings a long gradient of its own
            count = min(count, self.team.size)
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

    def map(self, function: Callable[..., Rows], *args: Any) -> Threaded:
        return self._holding(function(self._centred(self[:]), *args))

    def take(self, chosen: Indices) -> Threaded:
        """A copy of some rows, in the same order of storage."""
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


@contextmanager
def threaded(rows: Rows, outputs: int) -> Iterator[Rows]:
    """`rows`, on as many cores as their size and the user's thread limits warrant."""
    size = work(rows) * outputs
    if size < 1 << 15 and rows.shape[1] * outputs < 64:  # BLAS itself would use no threads
        yield rows
        return
    with _BLAS.one_thread() as allowed, ThreadPoolExecutor(max(allowed - 1, 1)) as helpers:
        if size < SHARED_WORK:
            yield rows
        else:
            team, compiled = Team(helpers, allowed), size >= COMPILED_WORK
            yield Threaded(rows.X, rows.y, rows.weights, team=team, compiled=compiled)


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    lapack()  # SciPy brings a BLAS of its own, which must be loaded to be found
    return ThreadpoolController().select(user_api="blas")


class _Blas:
    """Its thread limit belongs to the whole process, so the last solve to end puts it back."""

    def __init__(self) -> None:
        self.lock, self.users, self.allowed = threading.Lock(), 0, 1
        self.limit: Any = None

    @contextmanager
    def one_thread(self) -> Iterator[int]:
        """Gives the number of threads that was allowed before."""
        with self.lock:
            if not self.users:
                counts = [library.num_threads for library in _libraries().lib_controllers]
                self.allowed = min(counts, default=1)
                self.limit = _libraries().limit(limits=1)
            self.users += 1
        try:
            yield self.allowed
        finally:
            with self.lock:
                self.users -= 1
                if not self.users:
                    self.limit.restore_original_limits()

    def after_fork(self) -> None:
        """The solves of other threads do not live on in the child."""
        if self.users:
            self.limit.restore_original_limits()
        self.lock, self.users = threading.Lock(), 0


_BLAS = _Blas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_BLAS.after_fork)

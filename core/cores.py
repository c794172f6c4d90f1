"""Sharing work among the cores.

The threads are Python's own and last for one job, so jobs may run side by side or in a forked
process. There are as many as BLAS may use, and BLAS gets one each: both then obey one limit.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import copy_context
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

# Cells of a matrix below which a pass over it is too short to share.
LARGE = 1 << 22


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


@contextmanager
def cores() -> Iterator[Team]:
    with _BLAS.one_thread() as allowed, ThreadPoolExecutor(max(allowed - 1, 1)) as helpers:
        yield Team(helpers, allowed)


def each(job: Callable[[Any], T], items: Sequence[Any], cells: int) -> list[T]:
    """`job` of each item; on all cores if the matrix that they go through has many `cells`."""
    if cells < LARGE:
        return list(map(job, items))
    with cores() as team:
        return team.map(job, items)


def share_of_cores(processes: int) -> AbstractContextManager[Any]:
    """For one of several processes that work at once: idle BLAS threads spin, and starve them."""
    # The limit is the whole process's, so two threads that set it could leave it behind.
    if threading.current_thread() is not threading.main_thread():
        return nullcontext()
    limit: AbstractContextManager[Any] = _libraries().limit(limits=max(_allowed() // processes, 1))
    return limit


def scipy_on_one_thread() -> AbstractContextManager[Any]:
    """Where SciPy brings a BLAS of its own, that one's idle threads spin, and starve NumPy's."""
    import scipy.linalg

    found = [library.filepath for library in _libraries().lib_controllers]
    own = [path for path in found if path.startswith(os.path.realpath(scipy.__path__[0]))]
    limit: AbstractContextManager[Any] = _libraries().select(filepath=own).limit(limits=1)
    return limit


def _allowed() -> int:
    return int(min((library.num_threads for library in _libraries().lib_controllers), default=1))


def _libraries() -> Any:
    return _find_libraries("scipy.linalg" in sys.modules)


@cache
def _find_libraries(with_scipy: bool) -> Any:
    """SciPy brings a BLAS of its own, found only once loaded."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _Blas:
    """Its thread limit belongs to the whole process, so the last user to end puts it back."""

    def __init__(self) -> None:
        self.lock, self.users, self.allowed = threading.Lock(), 0, 1
        self.limit: Any = None

    @contextmanager
    def one_thread(self) -> Iterator[int]:
        """Gives the number of threads that was allowed before."""
        import scipy.linalg  # noqa: F401  (loaded during the job, its BLAS would escape the limit)

        with self.lock:
            if not self.users:
                self.allowed = _allowed()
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
        """The jobs of other threads do not live on in the child."""
        if self.users:
            self.limit.restore_original_limits()
        self.lock, self.users = threading.Lock(), 0


_BLAS = _Blas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_BLAS.after_fork)

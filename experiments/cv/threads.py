"""Shares the cores among processes that work at once. Idle BLAS threads spin, and starve them."""

import sys
import threading
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Any

from ...core.fit import Fit
from ...core.training import Training
from .. import hosting
from ..sharing import Handle


def share_of_cores(processes: int) -> AbstractContextManager[Any]:
    # The limit is the whole process's, so two threads that set it could leave it behind.
    if threading.current_thread() is not threading.main_thread():
        return nullcontext()
    pools = _blas(len(sys.modules))
    threads = min((pool.num_threads for pool in pools.lib_controllers), default=1)
    limit: AbstractContextManager[Any] = pools.limit(limits=max(threads // processes, 1))
    return limit


def train_among(processes: int, handle: Handle, training: Training) -> Fit | str:
    """Runs in a backend's worker."""
    with share_of_cores(processes):
        return hosting.train(handle, training)


@lru_cache(maxsize=1)
def _blas(modules_loaded: int) -> Any:
    """Finding the libraries is slow, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")

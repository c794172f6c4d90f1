"""Runs in a backend's worker, which shares the cores with the other backends' workers."""

import sys
from functools import lru_cache
from typing import Any

from ...core.fit import Fit
from ...core.training import Training
from .. import hosting
from ..sharing import Handle


def train_beside(others: int, handle: Handle, training: Training) -> Fit | str:
    """Train with a share of the cores: idle BLAS threads spin, and would starve the `others`."""
    pools = _blas(len(sys.modules))
    threads = max((pool.num_threads for pool in pools.lib_controllers), default=1)
    with pools.limit(limits=max(threads // (others + 1), 1)):
        return hosting.train(handle, training)


@lru_cache(maxsize=1)
def _blas(modules_loaded: int) -> Any:
    """Finding the libraries is slow, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")

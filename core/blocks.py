"""Filling a large matrix on all cores."""

import mmap
from collections.abc import Callable

import numpy as np

from .arrays import Matrix
from .cores import LARGE, each

# Cells in a block: 4 MB, so that two threads seldom wait for the same large page of memory.
_CELLS = 1 << 19
_FEWEST_ROWS = 256


def empty(n_rows: int, n_columns: int) -> Matrix:
    """NumPy would ask for large pages, which cannot reuse the small ones that a reader has freed.

    On a virtual machine, memory that is new costs more than all the work done in it.
    """
    if n_rows * n_columns < LARGE:
        return np.empty((n_rows, n_columns))
    try:
        memory = mmap.mmap(-1, 8 * n_rows * n_columns, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError(f"No room for {n_rows:,} × {n_columns:,} numbers") from error
    return np.ndarray((n_rows, n_columns), buffer=memory)


def each_block(job: Callable[[slice], object], X: Matrix) -> None:
    """Call `job` for each block of X's rows."""
    size = max(_CELLS // max(X.shape[1], 1), _FEWEST_ROWS)
    each(job, [slice(start, start + size) for start in range(0, len(X), size)], X.size)

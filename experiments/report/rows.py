"""The rows that a run trains on, for use in other code."""

from typing import Any

import numpy as np
from scipy.sparse import safely_cast_index_arrays

from ...core.arrays import Indices, Vector
from ...core.data.dataset import load
from ...core.data.options import DataOptions
from ...core.data.split import holdout
from ...core.options import SplitOptions, from_keywords
from ...core.rows import Sparse


def training_rows(data: Any = "iris", y: Any = None, **options: Any) -> tuple[Any, Indices, Vector]:
    """X, y and row weights, read, encoded and split as by `compare` with these options.

    X is in the data's units, and sparse if the data are. y counts the classes from 0. Rows that
    weigh nothing are left out.
    """
    reading, splitting = from_keywords(options, DataOptions, SplitOptions)
    rows = holdout(load(data, y, reading), splitting).train
    if rows.weights is not None:
        rows = rows[rows.weights > 0]
    X: Any = rows.X
    if isinstance(X, Sparse):  # scikit-learn's saga takes only 32-bit indices
        X = X.matrix.copy()
        X.indices, X.indptr = safely_cast_index_arrays(X, np.int32)
    return X, rows.y, rows.weighted(np.ones(len(rows.y)))

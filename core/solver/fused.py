"""Hands a block of rows to the compiled kernel that suits its layout."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..arrays import Matrix, Theta
from ..rows import Rows, Sparse, in_one_piece
from . import kernels

LINE = 8
"""Numbers in a cache line, and in the widest register."""


@in_one_piece
def loss_and_gradient_sums(rows: Rows, theta: Theta) -> tuple[float, Theta]:
    X, d, k = rows.X, rows.shape[1], theta.shape[1]
    b, gradient = theta[-1].copy(), np.zeros(theta.shape)
    weights = np.zeros(0) if rows.weights is None else rows.weights
    labels = _frozen(rows.y, np.intp), _frozen(weights, np.float64)
    if isinstance(X, Sparse):
        matrix, W = X.matrix, _frozen(theta[:-1], np.float64)
        entries = map(_frozen, (matrix.data, matrix.indices, matrix.indptr))
        b -= X.offset @ W
        sums = gradient[:-1], gradient[-1]
        loss = kernels.by_entries(*entries, labels, (W, b), sums, _tile(k, 32))
        gradient[:-1] -= np.multiply.outer(X.offset, gradient[-1])
        return loss, gradient
    if X.dtype != np.float64 or 8 not in X.strides or min(X.strides) < 0 or not X.flags.aligned:
        return _copied_block_sums(rows, theta)
    if X.strides[1] == 8:
        kernel, stride, size = kernels.by_rows, X.strides[0] // 8, 4 * min(max(1024 // d, 1), 8)
        ahead = size * stride * (2 if d < 64 else 1)
    else:
        kernel, stride, size = kernels.by_columns, X.strides[1] // 8, 512 if k == 1 else 256
        ahead = size if d <= 256 else 0  # two wider tiles would not fit in the cache
    span = sum((length - 1) * apart for length, apart in zip(X.shape, X.strides, strict=True))
    flat = as_strided(X, (span // 8 + 1,), (8,), writeable=False)
    W, G = _aligned_zeros(k, d + -d % LINE), _aligned_zeros(k, d + -d % LINE)
    W[:, :d] = theta[:-1].T
    loss = kernel(flat, stride, d, ahead, labels, (W, b), (G, gradient[-1]), _tile(k, size))
    gradient[:-1] = G[:, :d].T
    return loss, gradient


def _copied_block_sums(rows: Rows, theta: Theta) -> tuple[float, Theta]:
    """For a layout that no kernel reads."""

    def copied(block: Rows) -> tuple[float, Theta]:
        X = np.array(block.X, dtype=np.float64, order="C")
        return loss_and_gradient_sums(Rows(X, block.y, block.weights), theta)

    return rows.sum(copied)


def _tile(k: int, size: int) -> tuple[Matrix, Matrix]:
    return _aligned_zeros(k, size), _aligned_zeros(5, size)


def _aligned_zeros(height: int, width: int) -> Matrix:
    """A register that straddles two cache lines takes twice as long to load."""
    room = np.zeros(height * width + LINE)
    return room[-room.ctypes.data // 8 % LINE :][: height * width].reshape(height, width)


def _frozen(array: Any, dtype: Any = None) -> Any:
    """numba would compile again for read-only input, so all input is made so."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view

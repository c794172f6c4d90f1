"""Hands a block of rows to the compiled kernel that suits its layout."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..arrays import Matrix, Theta, Vector
from ..rows import Features, Rows, Sparse, in_one_piece
from . import kernels

LINE = 8
"""Numbers in a cache line, and in the widest register."""


@in_one_piece
def loss_and_gradient_sums(rows: Rows, theta: Theta) -> tuple[float, Theta]:
    X, d, k = rows.X, rows.shape[1], theta.shape[1]
    gradient = np.zeros(theta.shape)
    weights = np.zeros(0) if rows.weights is None else rows.weights
    labels = _frozen(rows.y, np.intp), _frozen(weights, np.float64)
    if isinstance(X, Sparse):
        matrix, W = X.matrix, _frozen(theta[:-1], np.float64)
        entries = map(_frozen, (matrix.data, matrix.indices, matrix.indptr))
        b = theta[-1] - X.offset @ W
        sums = gradient[:-1], gradient[-1]
        loss = kernels.by_entries(*entries, labels, (W, b), sums, _tile(k, 32))
        gradient[:-1] -= np.multiply.outer(X.offset, gradient[-1])
        return loss, gradient
    if not _readable(X):
        return _copied_block_sums(rows, theta)
    if X.strides[1] == 8:
        kernel, stride, size = kernels.by_rows, X.strides[0] // 8, 4 * min(max(1024 // d, 1), 8)
        ahead = size * stride * (2 if d < 64 else 1)
    else:
        kernel, stride, size = kernels.by_columns, X.strides[1] // 8, 512 if k == 1 else 256
        ahead = size if d <= 256 else 0  # two wider tiles would not fit in the cache
    G = _aligned_zeros(k, d)
    model, sums = _model(theta), (G, gradient[-1])
    loss = kernel(_flat(X), stride, d, ahead, labels, model, sums, _tile(k, size))
    gradient[:-1] = G[:, :d].T
    return loss, gradient


def has_hessian(X: Features, theta: Theta) -> bool:
    """Past this width the matrix leaves the cache, and BLAS is better at that."""
    narrow = theta.shape[1] == 1 and len(theta) <= 256
    return narrow and isinstance(X, np.ndarray) and _readable(X) and X.strides[1] == 8


@in_one_piece
def hessian_sum(rows: Rows, theta: Theta) -> Matrix:
    X, (n, d) = np.asarray(rows.X), rows.shape
    weights, packed = _frozen(rows.weighted(np.ones(n))), _aligned_zeros(32, d + 1)
    H, tile = _aligned_zeros(packed.shape[1], d + 1), (_aligned_zeros(1, len(packed)), packed)
    kernels.hessian_by_rows(_flat(X), X.strides[0] // 8, d, weights, _model(theta), H, tile)
    H = H[: d + 1, : d + 1]
    return np.where(np.tri(d + 1, dtype=bool), H.T, H)


def _readable(X: Matrix) -> bool:
    return X.dtype == np.float64 and 8 in X.strides and min(X.strides) >= 0 and X.flags.aligned


def _flat(X: Matrix) -> Vector:
    """The memory from the first entry to the last."""
    span = sum((length - 1) * apart for length, apart in zip(X.shape, X.strides, strict=True))
    return as_strided(X, (span // 8 + 1,), (8,), writeable=False)


def _model(theta: Theta) -> tuple[Matrix, Vector]:
    W = _aligned_zeros(theta.shape[1], len(theta) - 1)
    W[:, : len(theta) - 1] = theta[:-1].T
    return W, theta[-1].copy()


def _copied_block_sums(rows: Rows, theta: Theta) -> tuple[float, Theta]:
    """For a layout that no kernel reads."""

    def copied(block: Rows) -> tuple[float, Theta]:
        X = np.array(block.X, dtype=np.float64, order="C")
        return loss_and_gradient_sums(Rows(X, block.y, block.weights), theta)

    return rows.sum(copied)


def _tile(k: int, size: int) -> tuple[Matrix, Matrix]:
    return _aligned_zeros(k, size), _aligned_zeros(5, size)


def _aligned_zeros(height: int, width: int) -> Matrix:
    """Padded to whole cache lines: a register that straddles two takes twice as long to load."""
    width += -width % LINE
    room = np.zeros(height * width + LINE)
    return room[-room.ctypes.data // 8 % LINE :][: height * width].reshape(height, width)


def _frozen(array: Any, dtype: Any = None) -> Any:
    """numba would compile again for read-only input, so all input is made so."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view

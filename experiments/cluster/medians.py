"""The training rows' medians, which stand in for missing cells."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Indices, Vector
from ...core.data.encoding import Encoding
from ...core.errors import InputError
from ...core.rows import Rows, RowSource
from .pieces import PIECE_CELLS

_SIGN = np.uint64(1 << 63)


def learn_fills(schema: Encoding, train: RowSource, gaps: Indices) -> Encoding:
    """Exact for the columns `gaps`. The others matter only to future rows, so a sample will do."""
    n, d = train.shape
    step = max(n // max(256, PIECE_CELLS // d), 1)
    few = train.gather(_every, step)
    X = np.concatenate([np.zeros((0, d)), *(np.asarray(rows.X) for rows in few)])
    if not len(X):
        raise InputError("No training row has a weight above zero.")
    weights = None if few[0].weights is None else np.concatenate([rows.weights for rows in few])
    encoding = schema.learn(X, weights, gaps)
    if step == 1 or not gaps.size:
        return encoding
    fills = np.array(encoding.fills)
    fills[gaps] = medians(train, gaps)
    return replace(encoding, fills=tuple(fills.tolist()))


def medians(rows: RowSource, columns: Indices) -> Vector:
    """Weighted, of the cells that are not NaN. Each pass finds one more byte of the two middle
    values, by counting the cells that share the bytes found so far."""
    known, below = np.zeros((2, len(columns)), np.uint64), np.zeros((2, len(columns), 1))
    for shift in range(56, -8, -8):
        counts = rows.sum(_byte_counts, columns, known, shift)
        if shift == 56:
            half = counts.sum(axis=2, keepdims=True) / 2
            wanted = half * np.array([1 - 1e-12, 1 + 1e-12])[:, None, None]
        passed = below + counts.cumsum(axis=2) < wanted
        below = below + (counts * passed).sum(axis=2, keepdims=True)
        known |= passed.sum(axis=2).clip(max=255).astype(np.uint64) << np.uint64(shift)
    middle = np.where(known & _SIGN, known ^ _SIGN, ~known).view(np.float64)
    return np.where(half[0, :, 0] > 0, middle[0] / 2 + middle[1] / 2, 0.0)


def _every(rows: Rows, step: int) -> Rows:
    return (rows if rows.weights is None else rows[rows.weights > 0])[::step]


def _byte_counts(rows: Rows, columns: Indices, known: np.ndarray, shift: int) -> np.ndarray:
    """(2, columns, 256): the weight of each next byte, among cells that begin as `known` does."""
    cells = np.asarray(rows.X).take(columns, axis=1)
    # Unsigned integers in the order of the floats.
    keys = (cells.view(np.int64) >> 63).view(np.uint64) | _SIGN
    keys ^= cells.view(np.uint64)
    keys >>= np.uint64(shift)
    present, counts = ~np.isnan(cells), []
    for start in known >> np.uint64(shift):
        row, column = np.nonzero((keys - start < 256) & present)
        bins = column * 256 + (keys[row, column] & 255).astype(np.intp)
        weights = None if rows.weights is None else rows.weights[row]
        counts.append(np.bincount(bins, weights, 256 * len(columns)).reshape(-1, 256))
    return np.array(counts, dtype=np.float64)

"""Sums over rows in one trip to memory, compiled by numba. Only large problems import this.

A `by_` kernel takes a tile of rows small enough to stay in the cache, scores it, turns the scores
into residuals, and adds the tile to the gradient. It is given `labels` (y, row weights), `model`
(W, b), `sums` (the gradients in W and b) and `tile` (scores, spare room). W and its gradient are
(k, d + padding), scores (k, rows). An unsigned index spares numba its check for a negative one.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy import uint64

from .lanes import WIDTH, load, load_first, prefetch, spread, store, store_first, total

Array: TypeAlias = Any
T = TypeVar("T")

# Sums may be reordered, but NaN and inf must come through: that is how bad features are noticed.
# The kernels allocate nothing, so they do without numba's runtime and its counting of references.
_OPTIONS = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "_nrt": False,
}
_EXP_SERIES = np.array([1 / math.factorial(power) for power in range(14)])
_ATANH_SERIES = 1 / np.arange(1, 36, 2)


def _compiled(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written to
        return numba.njit(**_OPTIONS)(function)


def _inlined(function: Callable[..., T]) -> Callable[..., T]:
    return cast(Callable[..., T], numba.njit(forceinline=True, **_OPTIONS)(function))


@_inlined
def _series(terms: Array, count: int, x: float) -> float:
    """Horner's rule on the even and the odd powers apart, so that neither waits for the other."""
    even = odd = 0.0
    for power in range(count - 2, -1, -2):
        even, odd = even * (x * x) + terms[power], odd * (x * x) + terms[power + 1]
    return even + x * odd


@_inlined
def _exp(x: float) -> float:
    """For x <= 0. Unlike a call to the C library, this is done for four rows at once."""
    bounded = -708.0 if x < -708.0 else x
    twos = np.floor(bounded * (1 / math.log(2)) + 0.5)
    series = _series(_EXP_SERIES, 14, bounded - twos * math.log(2))
    power = np.int64((np.int64(np.int32(twos)) + 1023) << 52).view(np.float64)
    return 0.0 if x < -708.0 else float(series * power)


@_inlined
def _log1p(x: float) -> float:
    """For 0 <= x <= 1."""
    ratio = x / (2 + x)
    return float(2 * ratio * _series(_ATANH_SERIES, 18, ratio * ratio))


@_inlined
def _sigmoid_residuals(z: Array, b: Array, y: Array, s: Array) -> float:
    """Turn scores into weighted residuals, and return the summed loss."""
    loss, intercept = 0.0, b[0]
    for i in range(z.shape[1]):
        sign = 1 - 2 * y[i]
        wrong = sign * (z[0, i] + intercept)
        small = _exp(-abs(wrong))
        loss += s[i] * ((wrong if wrong > 0 else 0.0) + _log1p(small))
        z[0, i] = s[i] * sign * (1.0 if wrong > 0 else small) / (1 + small)
    return loss


@_inlined
def _softmax_residuals(z: Array, b: Array, y: Array, s: Array, spare: Array) -> float:
    (k, size), loss = z.shape, 0.0
    top, rest, own = spare[0], spare[1], spare[2]
    for i in range(size):
        top[i], rest[i] = -np.inf, 0.0
    for c in range(k):
        for i in range(size):
            z[c, i] += b[c]
            top[i] = z[c, i] if z[c, i] > top[i] else top[i]
    for i in range(size):
        own[i] = z[uint64(y[i]), i] - top[i]
    for c in range(k):
        for i in range(size):
            z[c, i] = _exp(z[c, i] - top[i])
            rest[i] += z[c, i] if y[i] != c else 0.0
    for i in range(size):
        mine = z[uint64(y[i]), i]
        logarithm = _log1p(rest[i]) if rest[i] < 1e-3 else math.log(rest[i] + mine)
        loss += s[i] * (logarithm - own[i])
        z[uint64(y[i]), i], top[i] = -rest[i], s[i] / (rest[i] + mine)
    for c in range(k):
        for i in range(size):
            z[c, i] *= top[i]
    return loss


@_inlined
def _four(x: Array, starts: Any, j: int, length: int, later: Any) -> Any:
    """The numbers from j on of four stretches of x. Those of two `later` ones are sent for."""
    p, q, r, s = starts[0] + j, starts[1] + j, starts[2] + j, starts[3] + j
    prefetch(x, later[0] + j)
    prefetch(x, later[1] + j)
    left = length - j
    if left >= WIDTH:
        return load(x, p), load(x, q), load(x, r), load(x, s)
    return (
        load_first(x, p, left),
        load_first(x, q, left),
        load_first(x, r, left),
        load_first(x, s, left),
    )


@_inlined
def _dots(x: Array, starts: Any, length: int, later: Any, V: Array, out: Array, at: int) -> None:
    """out[c, at + i] += (the stretch of x from starts[i]) · V[c], for four stretches."""
    k, width = V.shape
    for c in range(0, k - 1, 2):
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = spread(0.0)
        for j in range(0, length, WIDTH):
            x0, x1, x2, x3 = _four(x, starts, j, length, later)
            u, v = load(V, c * width + j), load(V, (c + 1) * width + j)
            a0, a1, a2, a3 = a0 + x0 * u, a1 + x1 * u, a2 + x2 * u, a3 + x3 * u
            b0, b1, b2, b3 = b0 + x0 * v, b1 + x1 * v, b2 + x2 * v, b3 + x3 * v
        _add_totals(out, c, at, (a0, a1, a2, a3))
        _add_totals(out, c + 1, at, (b0, b1, b2, b3))
    if k % 2:
        a0 = a1 = a2 = a3 = spread(0.0)
        for j in range(0, length, WIDTH):
            x0, x1, x2, x3 = _four(x, starts, j, length, later)
            u = load(V, (k - 1) * width + j)
            a0, a1, a2, a3 = a0 + x0 * u, a1 + x1 * u, a2 + x2 * u, a3 + x3 * u
        _add_totals(out, k - 1, at, (a0, a1, a2, a3))


@_inlined
def _add_totals(out: Array, c: Any, at: Any, sums: Any) -> None:
    c, at = uint64(c), uint64(at)
    out[c, at] += total(sums[0])
    out[c, at + uint64(1)] += total(sums[1])
    out[c, at + uint64(2)] += total(sums[2])
    out[c, at + uint64(3)] += total(sums[3])


@_inlined
def _blend(
    x: Array, starts: Any, length: int, later: Any, V: Array, shares: Array, at: int
) -> None:
    """V[c] += shares[c, at + i] × (the stretch of x from starts[i]), for four stretches."""
    k, width = V.shape
    for c in range(0, k - 1, 2):
        a, b = _spread_four(shares, c, at), _spread_four(shares, c + 1, at)
        for j in range(0, length, WIDTH):
            four = _four(x, starts, j, length, later)
            _add_mixture(V, c * width + j, a, four)
            _add_mixture(V, (c + 1) * width + j, b, four)
    if k % 2:
        a = _spread_four(shares, k - 1, at)
        for j in range(0, length, WIDTH):
            _add_mixture(V, (k - 1) * width + j, a, _four(x, starts, j, length, later))


@_inlined
def _spread_four(shares: Array, c: int, at: Any) -> Any:
    row, at = shares[uint64(c)], uint64(at)
    return (
        spread(row[at]),
        spread(row[at + uint64(1)]),
        spread(row[at + uint64(2)]),
        spread(row[at + uint64(3)]),
    )


@_inlined
def _add_mixture(V: Array, at: int, a: Any, x: Any) -> None:
    store(V, at, load(V, at) + a[0] * x[0] + a[1] * x[1] + a[2] * x[2] + a[3] * x[3])


@_inlined
def _starts(first: int, last: int, stride: int, offset: int) -> Any:
    """Where four rows or columns begin. Those past the last repeat it, and are given no weight."""
    return (
        min(first, last) * stride + offset,
        min(first + 1, last) * stride + offset,
        min(first + 2, last) * stride + offset,
        min(first + 3, last) * stride + offset,
    )


@_inlined
def _residuals(first: int, rows: Any, b: Array, b_gradient: Array, tile: Any) -> float:
    """Turn the scores of the rows from `first` on into weighted residuals; give the summed loss."""
    (y, weights), (z, work) = rows, tile
    labels, s, spare = work[0], work[1], work[2:]
    length = min(z.shape[1], len(y) - first)
    for i in range(length):
        labels[i], s[i] = y[uint64(first + i)], weights[uint64(first + i)] if len(weights) else 1.0
    for i in range(length, z.shape[1]):
        labels[i] = s[i] = 0.0
    if len(z) == 1:
        loss = _sigmoid_residuals(z, b, labels, s)
    else:
        loss = _softmax_residuals(z, b, labels, s, spare)
    for c in range(len(z)):
        summed = 0.0
        for i in range(z.shape[1]):
            summed += z[c, i]
        b_gradient[c] += summed
    return loss


@_inlined
def _clear(z: Array) -> None:
    for c in range(len(z)):
        for i in range(z.shape[1]):
            z[c, i] = 0.0


@_compiled
def by_rows(
    x: Array, stride: int, d: int, ahead: int, labels: Any, model: Any, sums: Any, tile: Any
) -> float:
    """For C order. Half of a later tile is sent for while scoring and half while adding."""
    W, G, z = model[0], sums[0], tile[0]
    n, size, loss = len(labels[0]), z.shape[1], 0.0
    for first in range(0, n, size):
        _clear(z)
        for i in range(0, size, 4):
            p, q, r, s = _starts(first + i, n - 1, stride, 0)
            _dots(x, (p, q, r, s), d, (p + ahead, q + ahead), W, z, i)
        loss += _residuals(first, labels, model[1], sums[1], tile)
        for i in range(0, size, 4):
            p, q, r, s = _starts(first + i, n - 1, stride, 0)
            _blend(x, (p, q, r, s), d, (r + ahead, s + ahead), G, z, i)
    return loss


@_compiled
def by_columns(
    x: Array, stride: int, d: int, ahead: int, labels: Any, model: Any, sums: Any, tile: Any
) -> float:
    """For Fortran order."""
    W, G, z = model[0], sums[0], tile[0]
    n, size, loss = len(labels[0]), z.shape[1], 0.0
    for first in range(0, n, size):
        length = min(size, n - first)
        _clear(z)
        for j in range(0, d, 4):
            p, q, r, s = _starts(j, d - 1, stride, first)
            _blend(x, (p, q, r, s), length, (p + ahead, q + ahead), z, W, j)
        loss += _residuals(first, labels, model[1], sums[1], tile)
        for j in range(0, d, 4):
            p, q, r, s = _starts(j, d - 1, stride, first)
            _dots(x, (p, q, r, s), length, (r + ahead, s + ahead), z, G, j)
    return loss


@_compiled
def hessian_by_rows(
    x: Array, stride: int, d: int, weights: Array, model: Any, H: Array, tile: Any
) -> None:
    """The upper triangle of the two-class Hessian, for C order. `packed` holds the tile's [x, 1],
    each row times the root of its curvature; its width, like H's, is a multiple of eight."""
    (W, b), (z, packed), n = model, tile, len(weights)
    (size, width), ahead = packed.shape, len(packed) * stride
    for first in range(0, n, size):
        length = min(size, n - first)
        _clear(z)
        for i in range(0, size, 4):
            p, q, r, s = _starts(first + i, n - 1, stride, 0)
            _dots(x, (p, q, r, s), d, (p + ahead, q + ahead), W, z, i)
        for i in range(length):
            root = _exp(-abs(z[0, i] + b[0]) / 2)
            z[0, i] = root / (1 + root * root) * math.sqrt(weights[uint64(first + i)])
        for i in range(length):
            start, later = (first + i) * stride, (first + (i | 2)) * stride + ahead
            for j in range(0, d, WIDTH):
                prefetch(x, later + j)
                store(packed, i * width + j, spread(z[0, i]) * load_first(x, start + j, d - j))
            packed[i, d] = z[0, i]
        for row in range(0, width, 8):
            for column in range(row, width, WIDTH):
                _add_products(packed, length, row, column, H)


@_inlined
def _add_products(A: Array, length: int, row: int, column: int, H: Array) -> None:
    """A block of Aᵀ A, eight rows by one register, from the first `length` rows of A."""
    h0 = h1 = h2 = h3 = h4 = h5 = h6 = h7 = spread(0.0)
    for i in range(length):
        v = load(A, i * len(H) + column)
        a, b = _spread_four(A, i, row), _spread_four(A, i, row + 4)
        h0, h1, h2, h3 = h0 + a[0] * v, h1 + a[1] * v, h2 + a[2] * v, h3 + a[3] * v
        h4, h5, h6, h7 = h4 + b[0] * v, h5 + b[1] * v, h6 + b[2] * v, h7 + b[3] * v
    at = row * len(H) + column
    for sums in (h0, h1, h2, h3, h4, h5, h6, h7):
        store(H, at, load(H, at) + sums)
        at += len(H)


@_compiled
def by_entries(
    x: Array, columns: Array, ends: Array, labels: Any, model: Any, sums: Any, tile: Any
) -> float:
    """For sparse rows. Here W and G are (d, k), so that a column's classes share a register."""
    W, G, z, spare = model[0], sums[0], tile[0], tile[1][2]
    n, size, loss = len(labels[0]), z.shape[1], 0.0
    for first in range(0, n, size):
        length = min(size, n - first)
        _clear(z)
        for i in range(length):
            entries = uint64(ends[first + i]), uint64(ends[first + i + 1])
            _sparse_dots(x, columns, entries, W, z[:, i], spare)
        loss += _residuals(first, labels, model[1], sums[1], tile)
        for i in range(length):
            entries = uint64(ends[first + i]), uint64(ends[first + i + 1])
            _sparse_blend(x, columns, entries, G, z[:, i], spare)
    return loss


@_inlined
def _sparse_dots(x: Array, columns: Array, entries: Any, W: Array, z: Array, spare: Array) -> None:
    k = len(z)
    if k == 1:
        score = 0.0
        for e in range(*entries):
            prefetch(x, e + 512)
            score += x[e] * W[uint64(columns[e]), 0]
        z[0] = score
        return
    for c in range(0, k, WIDTH):
        scores = spread(0.0)
        for e in range(*entries):
            scores = scores + spread(x[e]) * load_first(W, columns[e] * k + c, k - c)
        store(spare, 0, scores)
        for lane in range(min(WIDTH, k - c)):
            z[c + lane] = spare[lane]


@_inlined
def _sparse_blend(x: Array, columns: Array, entries: Any, G: Array, z: Array, spare: Array) -> None:
    k = len(z)
    if k == 1:
        residual = z[0]
        for e in range(*entries):
            G[uint64(columns[e]), 0] += x[e] * residual
        return
    for c in range(0, k, WIDTH):
        for lane in range(min(WIDTH, k - c)):
            spare[lane] = z[c + lane]
        residuals = load_first(spare, 0, k - c)
        for e in range(*entries):
            at = columns[e] * k + c
            store_first(G, at, k - c, load_first(G, at, k - c) + spread(x[e]) * residuals)

"""The loss and gradient in one trip to memory, compiled by numba. Only large problems import this.

Each kernel takes a tile of rows small enough to stay in the cache, scores it, turns the scores into
residuals, and adds the tile to the gradient. Weights and gradients are (k, d + padding), scores (k, tile).
Positions are unsigned, which spares numba its check for negative indices and lets loops be vectorised.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numba
import numpy as np
from numpy import uint64

Array: TypeAlias = Any

# Sums may be reordered, but NaN and inf must come through: that is how bad features are noticed.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_EXP_SERIES = np.array([1 / math.factorial(power) for power in range(14)])
_ATANH_SERIES = 1 / np.arange(1, 36, 2)


def _compiled(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written to
        return numba.njit(**_OPTIONS)(function)


@_compiled
def _series(terms: Array, count: int, x: float) -> float:
    """Horner's rule on the even and the odd powers apart, so that neither waits for the other."""
    even = odd = 0.0
    for power in range(count - 2, -1, -2):
        even, odd = even * (x * x) + terms[power], odd * (x * x) + terms[power + 1]
    return even + x * odd


@_compiled
def _exp(x: float) -> float:
    """For x <= 0. Unlike a call to the C library, this is done for four rows at once."""
    bounded = -708.0 if x < -708.0 else x
    twos = np.floor(bounded * (1 / math.log(2)) + 0.5)
    series = _series(_EXP_SERIES, 14, bounded - twos * math.log(2))
    power = np.int64((np.int64(np.int32(twos)) + 1023) << 52).view(np.float64)
    return 0.0 if x < -708.0 else float(series * power)


@_compiled
def _log1p(x: float) -> float:
    """For 0 <= x <= 1."""
    ratio = x / (2 + x)
    return float(2 * ratio * _series(_ATANH_SERIES, 18, ratio * ratio))


@_compiled
def _sigmoid_residuals(z: Array, b: Array, y: Array, s: Array, spare: Array) -> float:
    """Turn scores into weighted residuals, and return the summed loss."""
    loss, intercept = 0.0, b[0]
    for i in range(z.shape[1]):
        sign = 1 - 2 * y[i]
        wrong = sign * (z[0, i] + intercept)
        small = _exp(-abs(wrong))
        loss += s[i] * ((wrong if wrong > 0 else 0.0) + _log1p(small))
        z[0, i] = s[i] * sign * (1.0 if wrong > 0 else small) / (1 + small)
    return loss


@_compiled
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


@_compiled
def _dots(x: Array, starts: Any, length: int, V: Array, out: Array, at: Any) -> None:
    """out[c, at + i] += (the stretch of x from starts[i]) · V[c], for four stretches."""
    p, q, r, s = starts
    k = len(V)
    for c in range(0, k - 1, 2):
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = 0.0
        for j in range(uint64(length)):
            u, v = V[c, j], V[c + 1, j]
            a0, a1, a2, a3 = (
                a0 + x[p + j] * u,
                a1 + x[q + j] * u,
                a2 + x[r + j] * u,
                a3 + x[s + j] * u,
            )
            b0, b1, b2, b3 = (
                b0 + x[p + j] * v,
                b1 + x[q + j] * v,
                b2 + x[r + j] * v,
                b3 + x[s + j] * v,
            )
        _add_four(out, c, at, a0, a1, a2, a3)
        _add_four(out, c + 1, at, b0, b1, b2, b3)
    if k % 2:
        a0 = a1 = a2 = a3 = 0.0
        for j in range(uint64(length)):
            u = V[k - 1, j]
            a0, a1, a2, a3 = (
                a0 + x[p + j] * u,
                a1 + x[q + j] * u,
                a2 + x[r + j] * u,
                a3 + x[s + j] * u,
            )
        _add_four(out, k - 1, at, a0, a1, a2, a3)


@_compiled
def _add_four(out: Array, c: int, at: int, a0: float, a1: float, a2: float, a3: float) -> None:
    out[c, at] += a0
    out[c, at + 1] += a1
    out[c, at + 2] += a2
    out[c, at + 3] += a3


@_compiled
def _blend(x: Array, starts: Any, length: int, V: Array, shares: Array, at: Any) -> None:
    """V[c] += the sum of shares[c, at + i] × (the stretch of x from starts[i]), for four stretches."""
    p, q, r, s = starts
    k = len(V)
    for c in range(0, k - 1, 2):
        a0, a1, a2, a3 = shares[c, at], shares[c, at + 1], shares[c, at + 2], shares[c, at + 3]
        e = c + 1
        b0, b1, b2, b3 = shares[e, at], shares[e, at + 1], shares[e, at + 2], shares[e, at + 3]
        for j in range(uint64(length)):
            x0, x1, x2, x3 = x[p + j], x[q + j], x[r + j], x[s + j]
            V[c, j] += a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3
            V[e, j] += b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3
    if k % 2:
        c = k - 1
        a0, a1, a2, a3 = shares[c, at], shares[c, at + 1], shares[c, at + 2], shares[c, at + 3]
        for j in range(uint64(length)):
            V[c, j] += a0 * x[p + j] + a1 * x[q + j] + a2 * x[r + j] + a3 * x[s + j]


@_compiled
def _starts(first: int, apart: int, last: int, stride: int, offset: int) -> Any:
    """Where four rows or columns begin. Those past the last repeat it, and are given no weight."""
    return (
        uint64(min(first, last) * stride + offset),
        uint64(min(first + apart, last) * stride + offset),
        uint64(min(first + 2 * apart, last) * stride + offset),
        uint64(min(first + 3 * apart, last) * stride + offset),
    )


@_compiled
def _load_labels(y: Array, weights: Array, row: int, work: Array, i: int) -> None:
    inside = row < len(y)
    work[0, i] = y[row] if inside else 0
    work[1, i] = (weights[row] if len(weights) else 1.0) if inside else 0.0


@_compiled
def _residuals(z: Array, b: Array, work: Array, b_gradient: Array) -> float:
    if len(z) == 1:
        loss = _sigmoid_residuals(z, b, work[0], work[1], work[2:])
    else:
        loss = _softmax_residuals(z, b, work[0], work[1], work[2:])
    for c in range(len(z)):
        total = 0.0
        for i in range(z.shape[1]):
            total += z[c, i]
        b_gradient[c] += total
    return float(loss)


@_compiled
def _clear(z: Array) -> None:
    for c in range(len(z)):
        for i in range(z.shape[1]):
            z[c, i] = 0.0


@_compiled
def by_rows(x, stride, d, y, weights, W, b, G, b_gradient, z, work) -> float:
    """For C order. The four quarters are read side by side, which the memory serves fastest."""
    n, size, loss = len(y), z.shape[1] // 4, 0.0
    quarter = -(-n // (4 * size)) * size
    for first in range(0, quarter, size):
        _clear(z)
        for i in range(size):
            _dots(x, _starts(first + i, quarter, n - 1, stride, 0), d, W, z, 4 * i)
            for part in range(4):
                _load_labels(y, weights, first + i + part * quarter, work, 4 * i + part)
        loss += _residuals(z, b, work, b_gradient)
        for i in range(size):
            _blend(x, _starts(first + i, quarter, n - 1, stride, 0), d, G, z, 4 * i)
    return loss


@_compiled
def by_columns(x, stride, d, y, weights, W, b, G, b_gradient, z, work) -> float:
    """For Fortran order."""
    n, size, loss = len(y), z.shape[1], 0.0
    for first in range(0, n, size):
        length = min(size, n - first)
        _clear(z)
        for j in range(0, d, 4):
            _blend(x, _starts(j, 1, d - 1, stride, first), length, z, W, j)
        for i in range(size):
            _load_labels(y, weights, first + i, work, i)
        loss += _residuals(z, b, work, b_gradient)
        for j in range(0, d, 4):
            _dots(x, _starts(j, 1, d - 1, stride, first), length, z, G, j)
    return loss


@_compiled
def by_entries(x, columns, ends, y, weights, W, b, G, b_gradient, z, work) -> float:
    """For sparse rows. Here W and G are (d, k), so that a column's classes share a cache line."""
    n, (k, size), loss = len(y), z.shape, 0.0
    flat_W, flat_G, row = W.reshape(-1), G.reshape(-1), np.empty(k)
    for first in range(0, n, size):
        length = min(size, n - first)
        _clear(z)
        for i in range(length):
            entries = range(uint64(ends[first + i]), uint64(ends[first + i + 1]))
            if k == 1:
                score = 0.0
                for e in entries:
                    score += x[e] * flat_W[uint64(columns[e])]
                z[0, i] = score
            else:
                for c in range(k):
                    row[c] = 0.0
                for e in entries:
                    for c in range(k):
                        row[c] += x[e] * W[uint64(columns[e]), c]
                for c in range(k):
                    z[c, i] = row[c]
        for i in range(size):
            _load_labels(y, weights, first + i, work, i)
        loss += _residuals(z, b, work, b_gradient)
        for i in range(length):
            entries = range(uint64(ends[first + i]), uint64(ends[first + i + 1]))
            if k == 1:
                residual = z[0, i]
                for e in entries:
                    flat_G[uint64(columns[e])] += x[e] * residual
            else:
                for c in range(k):
                    row[c] = z[c, i]
                for e in entries:
                    for c in range(k):
                        G[uint64(columns[e]), c] += x[e] * row[c]
    return loss

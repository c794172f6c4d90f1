"""The ways in which what the code returned could be its weights. Replaying it tells which."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...core.arrays import Matrix, Theta
from .hosted import Returned

MAY_BE_BIAS = re.compile(r"(/\d+|(\b|_)(b|bias|intercept|(b|w|theta|beta)_?0)_?)$", re.IGNORECASE)
MOST_READINGS = 10
# A number that has just left zero is an intercept, not a loss or an accuracy.
NEAR_ZERO = 0.05


@dataclass(frozen=True)
class Reading:
    weights: str
    """Where the weights are, in what was returned."""
    outputs: int
    turned: bool
    """Whether each class has a row."""
    intercept: Literal["apart", "first", "last", "none"]
    bias: str = ""
    """Where an intercept that is `apart` is."""
    needs_ones: bool = False
    """Whether the code expects X to have the intercept's column of ones."""

    def rows(self, X: Matrix) -> Matrix:
        if not self.needs_ones:
            return X
        return np.insert(X, 0 if self.intercept == "first" else X.shape[1], 1.0, axis=1)

    def theta(self, returned: Returned, n_features: int) -> Theta | None:
        """None where this call returned something of another shape."""
        k, height = self.outputs, n_features + (self.intercept in ("first", "last"))
        table = returned.get(self.weights, np.zeros(0)).astype(np.float64)
        bias = returned.get(self.bias, np.zeros(0)) if self.intercept == "apart" else np.zeros(k)
        if table.size != height * k or bias.size not in (1, k):
            return None
        table = table.reshape(k, height).T if self.turned else table.reshape(height, k)
        if height == n_features:
            return np.vstack([table, np.broadcast_to(bias.ravel(), k)])
        return np.roll(table, -1, axis=0) if self.intercept == "first" else table


def readings(short: Returned, long: Returned, d: int, n_classes: int) -> list[Reading]:
    """From two runs of different lengths, which set a history apart. The likeliest is first."""
    fixed = {
        place: array
        for place, array in short.items()
        if place in long and long[place].shape == array.shape
    }
    moved = {place for place, array in fixed.items() if not np.array_equal(array, long[place])}
    found = []
    for place, array in fixed.items():
        shape = tuple(size for size in array.shape if size != 1) or (1,)
        for k, turned in ((1, False), (n_classes, False), (n_classes, True)):
            for height in (d, d + 1):
                wanted = (k, height) if turned else (height, k)
                if shape != (tuple(size for size in wanted if size != 1) or (1,)):
                    continue
                if height > d:
                    found += [Reading(place, k, turned, "first"), Reading(place, k, turned, "last")]
                    continue
                biases = [p for p, bias in fixed.items() if p != place and bias.size in (1, k)]
                # A setting kept on an object stays as it was, but so does a forgotten intercept.
                biases = [p for p in biases if p in moved or MAY_BE_BIAS.search(p)]
                biases.sort(key=lambda p: (fixed[p].size != k, p not in moved))
                found += [Reading(place, k, turned, "apart", bias) for bias in biases[:4]]
                if any(p in moved and np.abs(long[p]).max() < NEAR_ZERO for p in biases):
                    continue
                found.append(Reading(place, k, turned, "none"))
                found.append(Reading(place, k, turned, "first", needs_ones=True))
                found.append(Reading(place, k, turned, "last", needs_ones=True))
    found.sort(key=lambda r: (r.weights not in moved, r.intercept == "none" or r.needs_ones))
    return found[:MOST_READINGS]

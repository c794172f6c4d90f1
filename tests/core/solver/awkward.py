"""Seeded small problems, each with some of what makes float64 struggle."""

import numpy as np

from logitlab.core.problem import Problem
from logitlab.core.rows import Rows

COLUMNS = {
    "plain": lambda x, rng: x,
    "tiny": lambda x, rng: x * 1e-12,
    "huge": lambda x, rng: x * 1e12,
    "timestamp": lambda x, rng: np.round(1.7e9 + x * 10.0 ** rng.integers(1, 8)),
    "far": lambda x, rng: 1e12 + x * 10.0 ** rng.integers(0, 6),
    "constant": lambda x, rng: np.full_like(x, rng.choice([0, 1, 0.1, 1e12])),
    "rare": lambda x, rng: (x == x.max()) * 1.0,
    "outlier": lambda x, rng: np.where(x == x.max(), 1e6, x),
}


def awkward_data(seed):
    rng = np.random.default_rng(seed)
    classes = int(rng.choice([2, 2, 3]))
    n, d = int(rng.choice([classes, 5, 30, 30])), int(rng.integers(1, 9 - 2 * (classes - 1)))
    X = rng.normal(size=(n, d))
    y = (X @ rng.normal(size=(d, classes)) / d + rng.gumbel(size=(n, classes))).argmax(axis=1)
    y[:classes] = np.arange(classes)
    kinds = ["plain", *rng.choice(list(COLUMNS), 2)]
    for j in range(d):
        X[:, j] = COLUMNS[rng.choice(kinds)](X[:, j], rng)
    if d > 1 and rng.random() < 0.25:
        X[:, -1] = X[:, 0] * rng.choice([1, -2])
        X[:, -1] += (
            rng.choice([0, 0, 1e-4, 1e-7, 1e-9]) * np.abs(X[:, 0]).max() * rng.normal(size=n)
        )
    return X, y


def awkward_options(seed):
    rng = np.random.default_rng([seed, 1])
    return {
        "C": float(rng.choice([1e-8, 1e-3, 1, 1, 1e4, 1e12, np.inf])),
        "l1_ratio": float(rng.choice([0, 0, 0, 0.5, 1])),
        "intercept": bool(rng.random() < 0.8),
    }


def awkward_problem(seed):
    X, y = awkward_data(seed)
    rng = np.random.default_rng([seed, 2])
    weights = 10 ** rng.uniform(-2, 2, len(y)) if rng.random() < 0.25 else None
    return Problem(Rows(X, y, weights), int(y.max()) + 1, **awkward_options(seed))

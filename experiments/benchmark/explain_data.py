"""Seeded data sets for the `explain` cases."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Indices, Matrix
from ...core.data.dataset import load
from ...core.data.options import DataOptions
from ...core.data.split import holdout
from ...core.options import SplitOptions

BUILT_IN = ("iris", "wine", "breast-cancer", "digits")
FILES: dict[str, dict[str, Any]] = {
    "Default.csv": {"target": "default", "features": "student,balance,income"},
    "Telco-Customer-Churn.csv": {"target": "Churn", "drop": "customerID"},
    "binary.csv": {"target": "admit", "categorical": "rank"},
    "ex2data1.txt": {},
    "horseColicTraining.txt": {},
    "penguins.csv": {"target": "species"},
    "testSet.txt": {},
    "titanic_train.csv": {"target": "Survived", "features": "Pclass,Sex,Age,SibSp,Fare,Embarked"},
}
SIZES = (50, 100, 200, 500, 1000, 2000, 5000, 20_000, 100_000, 1_000_000)
SIZE_SHARES = (0.1, 0.14, 0.17, 0.17, 0.14, 0.1, 0.08, 0.06, 0.03, 0.01)
AWKWARD_FROM = 100_000


def make(seed: int, most_rows: int) -> tuple[str, Matrix, Indices]:
    """A quarter are real: built in, or files in the folder that LOGITLAB_TEST_DATA names."""
    rng = np.random.default_rng([seed, 0])
    if seed >= AWKWARD_FROM:
        return _awkward(rng)
    name, real = str(rng.choice([*BUILT_IN, *FILES])), rng.random() < 0.25
    if real and (name in BUILT_IN or os.environ.get("LOGITLAB_TEST_DATA")):
        X, y = _real(name)
        if len(y) <= most_rows and (name != "digits" or most_rows > SIZES[-2]):
            return name, X, y
    n = min(int(rng.choice(SIZES, p=SIZE_SHARES)), most_rows)
    d = min(int(rng.choice([2, 3, 5, 8, 12, 20, 50])), n // 15, 6_000_000 // n)
    k = int(rng.choice([2, 2, 2, 3, 4])) if 100 < n < SIZES[-1] else 2
    shared = rng.choice([0, 0.5, 1]) * rng.normal(size=(n, 1)) * rng.normal(size=d)
    X = rng.normal(size=(n, d)) + shared
    indicators = (rng.random(d) < rng.choice([0, 0.4])) & (np.arange(d) > 0)
    X[:, indicators] = X[:, indicators] > rng.uniform(-0.5, 1, indicators.sum())
    scores = (X - X.mean(axis=0)) @ rng.normal(size=(d, k)) * rng.uniform(0.5, 1.3) / np.sqrt(d)
    y = (scores + rng.permutation(np.linspace(0, 1, k)) + rng.gumbel(size=(n, k))).argmax(axis=1)
    decades = float(rng.choice([0.3, 0.6, 2]))
    scale = 10 ** rng.uniform(-decades / 2, decades, d)
    X = np.where(indicators, X, (X + rng.normal(size=d) * decades) * scale)
    return f"{n}x{d}, {k} classes, scales over {1.5 * decades:.2g} decades", X, y


def _awkward(rng: np.random.Generator) -> tuple[str, Matrix, Indices]:
    """Skewed, counted and collinear columns, rare classes, and one feature or very many."""
    n, d = int(rng.choice([80, 350, 1500, 4000])), int(rng.choice([1, 4, 7, 15, 30, 70]))
    k = int(rng.choice([2, 2, 2, 3, 5, 6])) if n > 100 and d < 70 else 2
    d = min(d, n // 5)
    makers = [rng.lognormal(0, 0.8, (n, d)), rng.poisson(3, (n, d)), rng.standard_t(3, (n, d))]
    X = np.choose(rng.integers(0, 4, d), [*makers, rng.uniform(0, 10, (n, d))])
    if levels := int(rng.choice([0, 0, 3, 6])):  # every level, so they sum to the intercept
        X = np.column_stack([X, np.eye(levels)[rng.integers(0, levels, n)]])
    slopes = rng.normal(size=(X.shape[1], k)) / np.sqrt(X.shape[1])
    rarity = np.linspace(0, rng.choice([0.5, 2.5]), k)
    scores = (X - X.mean(axis=0)) / X.std(axis=0) @ slopes - rarity + rng.gumbel(size=(n, k))
    y = np.unique(scores.argmax(axis=1), return_inverse=True)[1]
    return f"{n}x{X.shape[1]}, {k} classes, awkward", X, y


@cache
def _real(name: str) -> tuple[Matrix, Indices]:
    source = name if name in BUILT_IN else Path(os.environ["LOGITLAB_TEST_DATA"]) / name
    dataset = load(source, None, DataOptions(**FILES.get(name, {})))
    rows = holdout(dataset, SplitOptions(test_size=0)).train
    return np.asarray(rows.X), rows.y

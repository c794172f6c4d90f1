"""The seeded problems on which the reference solver is timed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ...core.arrays import Indices, Matrix

Data: TypeAlias = tuple[Any, Indices]
Generator: TypeAlias = np.random.Generator

# The standard deviation of a row's true score: about four rows in five are then classified right.
SIGNAL = 2.0


@dataclass(frozen=True)
class Workload:
    description: str
    target: float
    """The speed-up wanted over the fastest peer."""
    generate: Callable[[Generator, int, int], Data]
    rows: int
    columns: int
    l1_ratio: float = 0.0

    def make(self, size: float = 1.0, seed: int = 0) -> Data:
        """`size` scales the rows, and the columns too where there are thousands."""
        rows = max(int(self.rows * size), min(self.rows, 200))
        columns = max(int(self.columns * size), min(self.columns, 1000))
        return self.generate(np.random.default_rng(seed), rows, columns)


def _labels(rng: Generator, scores: Matrix, shift: float = 0.0) -> Indices:
    """Drawn from the logistic model itself; one column of scores means two classes."""
    scores = (scores - scores.mean(axis=0)) * (SIGNAL / scores.std(axis=0).mean()) + shift
    if scores.shape[1] == 1:
        return np.asarray(scores[:, 0] + rng.logistic(size=len(scores)) > 0, dtype=np.intp)
    return np.asarray((scores + rng.gumbel(size=scores.shape)).argmax(axis=1))


def independent(rng: Generator, n: int, d: int, outputs: int = 1, used: float = 1.0) -> Data:
    X = rng.standard_normal((n, d))
    W = rng.standard_normal((d, outputs))
    W[int(used * d) :] = 0
    return X, _labels(rng, X @ W)


def correlated(rng: Generator, n: int, d: int) -> Data:
    """Every two columns have correlation 0.95."""
    X = rng.standard_normal((n, d))
    X *= np.sqrt(0.05)
    X += np.sqrt(0.95) * rng.standard_normal((n, 1))
    y = _labels(rng, X @ rng.standard_normal((d, 1)))
    X *= np.geomspace(0.1, 100, d)
    return X, y


def zipf(rng: Generator, n: int, d: int) -> Data:
    """Counts of 50 words a row, where the word of rank r is drawn in proportion to 1/r."""
    from scipy.sparse import csr_matrix

    shares = 1 / np.arange(1, d + 1)
    columns = rng.choice(d, 50 * n, p=shares / shares.sum()).astype(np.int32)
    X = csr_matrix((np.ones(50 * n), columns, np.arange(0, 50 * n + 1, 50)), shape=(n, d))
    X.sum_duplicates()
    return X, _labels(rng, X @ rng.standard_normal((d, 1)))


def sorted_rare(rng: Generator, n: int, d: int) -> Data:
    X = rng.standard_normal((n, d))
    y = _labels(rng, X @ rng.standard_normal((d, 1)), shift=-7.1)  # 0.5% positive
    order = np.argsort(y, kind="stable")
    return X[order], y[order]


def iris(rng: Generator, n: int, d: int) -> Data:
    from sklearn.datasets import load_iris

    X, y = load_iris(return_X_y=True)
    return X, y


WORKLOADS = {
    "tall": Workload("independent features", 4, independent, 1_000_000, 100),
    "correlated": Workload("correlation 0.95, scales 0.1 to 100", 8, correlated, 500_000, 100),
    "classes": Workload("10 classes", 4, partial(independent, outputs=10), 100_000, 100),
    "sparse": Workload("50 entries a row, Zipf columns", 8, zipf, 200_000, 50_000),
    "wide": Workload("dense", 2, independent, 2_000, 20_000),
    "l1": Workload("L1 penalty", 2, partial(independent, used=0.1), 100_000, 200, l1_ratio=1.0),
    "rare": Workload("sorted by a label that is 0.5% positive", 2, sorted_rare, 1_000_000, 50),
    "iris": Workload("Iris", 2, iris, 150, 4),
    "small": Workload("independent features", 2, independent, 1_000, 20),
    "medium": Workload("independent features", 2, independent, 10_000, 50),
}

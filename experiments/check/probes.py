"""Small made-up data on which mistakes show."""

import numpy as np

from ...core.explain.data import Data
from ...core.rows import Rows

# More than a usual batch, and a whole number of most.
PROBE_ROWS = 320


def varied(n: int, d: int, n_classes: int) -> Data:
    """Overlapping classes of unequal sizes, on correlated features that are not standardised.

    A few labels are drawn blindly, so that other losses have optima far from the log loss's.
    """
    rng = np.random.default_rng([n, d, n_classes])
    Z = (rng.normal(size=(n, d)) + 0.5 * rng.normal(size=(n, 1))) / max(1, d / 8) ** 0.5
    pull = np.resize([1.0, -0.5, 0.9, 0.7, -0.8, 0.6, 1.1], (n_classes, d)).T
    pull *= np.linspace(-1.5, 1.5, n_classes) / min(d, 8) ** 0.5
    scores = 1.5 * Z @ pull + np.linspace(1.6, 0, n_classes) + rng.gumbel(size=(n, n_classes))
    y = np.where(rng.random(n) < 0.12, rng.integers(n_classes, size=n), scores.argmax(axis=1))
    y[:n_classes] = np.arange(n_classes)[:n]
    X = Z * np.resize([1.3, 0.8, 1.6, 1.0, 0.7], d) + np.resize([0.3, -0.4, 0.2, -0.15], d)
    return Data(Rows(X, y.astype(np.intp)), n_classes)


def uniform(n: int, d: int, n_classes: int, label: int) -> Data:
    """One row, n times: every batch has the same gradient, however it is drawn."""
    X = np.tile(np.resize([0.9, -0.6, 0.4, 1.1, -0.3], d) / max(1, d / 5) ** 0.5, (n, 1))
    return Data(Rows(X, np.full(n, label, dtype=np.intp)), n_classes)


def resized(probe: Data, n: int) -> Data:
    return probe if n == probe.n_rows else varied(n, probe.n_features, probe.n_classes)

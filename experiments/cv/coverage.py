"""How often `cv`'s intervals hold the truth, on simulated data.

    python -m logitlab.experiments.cv.coverage [DATA_SETS]

The truth is the mean score, on new rows, of scikit-learn's fits to many new training sets.
"""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import stdtrit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from ...core.arrays import Indices, Matrix
from .intervals import Overlap
from .options import CvSplitOptions
from .run import cv
from .scores import METRICS
from .summary import COMPARED, LEVEL

NEW_ROWS = 2000


@dataclass(frozen=True)
class Scenario:
    rows: int
    features: int
    classes: int
    distance: float
    """Between the centres of any two classes, in standard deviations."""
    options: dict[str, Any] = field(default_factory=dict)
    rarest: float | None = None
    """The last class's share. By default, all are equal."""

    def draw(self, rows: int, rng: np.random.Generator) -> tuple[Matrix, Indices]:
        last = self.rarest or 1 / self.classes
        shares = [(1 - last) / (self.classes - 1)] * (self.classes - 1) + [last]
        y = rng.choice(self.classes, rows, p=shares)
        centres = np.eye(self.classes, self.features) * self.distance / math.sqrt(2)
        return centres[y] + rng.normal(size=(rows, self.features)), y

    @property
    def rows_train(self) -> int:
        split = CvSplitOptions(**self.options)
        return round(self.rows * (1 - (1 / split.folds if split.folds else split.test_size)))


SCENARIOS = {
    "150 rows, 3 distinct classes, 30 splits": Scenario(150, 4, 3, 4.0),
    "150 rows, 2 overlapping classes, 30 splits": Scenario(150, 4, 2, 1.5),
    "150 rows, 2 overlapping classes, 5 folds": Scenario(150, 4, 2, 1.5, {"folds": 5}),
    "150 rows, 2 overlapping classes, 10 folds × 3": Scenario(
        150, 4, 2, 1.5, {"folds": 10, "repeats": 3}
    ),
    "100 rows, 20 features of noise, 30 splits": Scenario(100, 20, 2, 0.0),
    "1,000 rows, a class of 10%, 30 splits": Scenario(1000, 10, 2, 1.5, rarest=0.1),
}


def true_scores(scenario: Scenario, fits: int, rng: np.random.Generator) -> dict[str, float]:
    def scores() -> tuple[float, ...]:
        (X, y), (new_X, new_y) = (scenario.draw(n, rng) for n in (scenario.rows_train, NEW_ROWS))
        scaler = StandardScaler().fit(X)
        p = LogisticRegression().fit(scaler.transform(X), y).predict_proba(scaler.transform(new_X))
        right, ranked = p.argmax(axis=1) == new_y, p[:, 1] if scenario.classes == 2 else p
        return (
            right.mean(),
            (np.bincount(new_y, right) / np.bincount(new_y)).mean(),
            -np.log(p[np.arange(NEW_ROWS), new_y]).mean(),
            metrics.roc_auc_score(new_y, ranked, multi_class="ovr"),
            metrics.brier_score_loss(new_y, ranked),
        )

    with threadpool_limits(1):  # on so few rows, more threads only spin
        means = np.mean([scores() for _ in range(fits)], axis=0)
    return dict(zip(METRICS, means, strict=True))


def coverage(scenario: Scenario, data_sets: int, seed: int = 0) -> dict[str, float]:
    """By metric; and as "uncorrected", for accuracy with the interval of independent splits."""
    rng = np.random.default_rng(seed)
    truth, hits = true_scores(scenario, data_sets, rng), []
    for _ in range(data_sets):
        result = cv(*scenario.draw(scenario.rows, rng), backends="reference", **scenario.options)
        found = result.runs["reference"].metrics
        accuracy, count = found["accuracy"], result.splits
        margin = stdtrit(count - 1, 0.975) * accuracy.std / math.sqrt(count)
        held = [found[name].low <= truth[name] <= found[name].high for name in METRICS]
        hits.append([*held, abs(accuracy.mean - truth["accuracy"]) <= margin])
    return dict(zip((*METRICS, "uncorrected"), np.mean(hits, axis=0).tolist(), strict=True))


def false_alarms(data_sets: int, seed: int = 0) -> dict[str, float]:
    """How often p < 0.05 between two equally good models, each on one of two like features."""
    rng, scenario = np.random.default_rng(seed), Scenario(150, 2, 2, 1.5)
    overlap = Overlap(scenario.rows_train, scenario.rows - scenario.rows_train)

    def p_values() -> Iterator[float]:
        X, y = scenario.draw(scenario.rows, rng)
        one, other = (cv(X[:, [j]], y, backends="reference").scores() for j in (0, 1))
        return (overlap.difference((one[name] - other[name]).to_list())[1] for name in COMPARED)

    alarms = np.array([list(p_values()) for _ in range(data_sets)]) < LEVEL
    return dict(zip(COMPARED, alarms.mean(axis=0).tolist(), strict=True))


def main(data_sets: int = 400) -> None:
    def show(name: str, shares: dict[str, float]) -> None:
        print(f"{name}:", ", ".join(f"{k} {share:.1%}" for k, share in shares.items()), flush=True)

    for name, scenario in SCENARIOS.items():
        show(name, coverage(scenario, data_sets))
    show("False alarms", false_alarms(data_sets))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

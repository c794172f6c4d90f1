"""Intervals and tests for scores whose training rows overlap (Nadeau and Bengio, 2003).

The mean of J scores with variance s² has the variance (1/J + n_test/n_train) s², not s²/J: more
splits of the same rows cannot stand in for more rows.

Stratified splits all have the same share of each class, so s² misses that a new sample would not.
That variance is added: Σ share_k (score_k − score)² / n, over the classes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ...core.arrays import Vector
from ...core.metrics import Z_95, wilson_interval
from .scores import METRICS

ByClass: TypeAlias = Sequence[Vector]
"""For each split, the score on each class's test rows; NaN where it has none."""


@dataclass(frozen=True)
class Estimate:
    mean: float
    std: float
    """Between splits."""
    std_error: float
    """Of the mean, corrected for overlap and for stratifying."""
    low: float
    high: float
    """The 95% interval."""
    splits: int
    """How many had this score."""


@dataclass(frozen=True)
class Overlap:
    rows_train: float
    rows_test: float
    class_shares: Vector | None = None
    """Where the splits are stratified."""

    def difference(self, values: Sequence[float], by_class: ByClass = ()) -> tuple[Estimate, float]:
        """The mean of paired differences with its t interval, and the two-sided p-value."""
        from scipy.special import stdtr

        mean, std, error, margin = self._spread(values, by_class)
        p = 2 * stdtr(len(values) - 1, -abs(mean) / error) if error else float(mean == 0)
        return Estimate(mean, std, error, mean - margin, mean + margin, len(values)), float(p)

    def metric(self, name: str, values: Sequence[float], by_class: ByClass = ()) -> Estimate:
        """An interval that leans away from the metric's bound, where a symmetric one misses."""
        mean, std, error, margin = self._spread(values, by_class)
        if METRICS[name].share:
            # Wilson's, for as many rows as would give this margin, but no more than were tested.
            tested = min(self.rows_train + self.rows_test, len(values) * self.rows_test)
            implied = mean * (1 - mean) * (Z_95 / margin) ** 2 if margin else 0
            low, high = wilson_interval(mean, min(implied or tested, tested))
        else:
            stretch = math.exp(min(margin / mean, 700)) if mean else 1.0
            low, high = mean / stretch, mean * stretch
        return Estimate(mean, std, error, min(low, mean), max(high, mean), len(values))

    def _spread(
        self, values: Sequence[float], by_class: ByClass
    ) -> tuple[float, float, float, float]:
        from scipy.special import stdtrit

        mean, std = float(np.mean(values)), float(np.std(values, ddof=1))
        error = std * math.sqrt(1 / len(values) + self.rows_test / self.rows_train)
        error = math.hypot(error, self._error_of_shares(by_class))
        return mean, std, error, error * float(stdtrit(len(values) - 1, 0.975))

    def _error_of_shares(self, by_class: ByClass) -> float:
        if self.class_shares is None or not len(by_class):
            return 0.0
        tested = ~np.isnan(by_class).all(axis=0)
        scores = np.nanmean(np.array(by_class)[:, tested], axis=0)
        variance = np.cov(scores, aweights=self.class_shares[tested], ddof=0)
        return math.sqrt(variance / (self.rows_train + self.rows_test))


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values adjusted so that the chance of any false alarm among them stays at the level."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return [min(float(p), 1.0) for p in adjusted]

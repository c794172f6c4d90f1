"""The objective, stated once. With row weights s and S = sum(s):

    F(W, b) = (1/S) sum_i s_i loss(y_i, x_i W + b) + l2/2 |W|^2 + l1 |W|_1

where l2 = (1 - l1_ratio) / (C S) and l1 = l1_ratio / (C S). The intercept is not penalised.
One-vs-rest is the sum of one such objective per class.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from .arrays import Indices, Theta, Vector
from .rows import Features, Rows, RowSource, Sparse, class_totals, one_against_rest

Link: TypeAlias = Literal["binary", "multinomial", "ovr"]


@dataclass(frozen=True)
class Problem:
    """What to minimise. Its features are already standardised, where that was asked for."""

    rows: RowSource
    n_classes: int
    C: float = 1.0
    l1_ratio: float = 0.0
    intercept: bool = True
    multiclass: Literal["multinomial", "ovr"] = "multinomial"

    @property
    def link(self) -> Link:
        return "binary" if self.n_classes == 2 else self.multiclass

    @property
    def n_rows(self) -> int:
        return self.rows.shape[0]

    @property
    def n_features(self) -> int:
        return self.rows.shape[1]

    @property
    def n_outputs(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    @cached_property
    def class_totals(self) -> Vector:
        return self.rows.sum(class_totals, self.n_classes)

    @cached_property
    def total_weight(self) -> float:
        return float(self.class_totals.sum())

    @property
    def penalised(self) -> bool:
        return math.isfinite(self.C)

    @property
    def l2(self) -> float:
        return (1 - self.l1_ratio) / (self.C * self.total_weight)

    @property
    def l1(self) -> float:
        return self.l1_ratio / (self.C * self.total_weight)

    @property
    def in_memory(self) -> bool:
        return isinstance(self.rows, Rows)

    @property
    def local_rows(self) -> Rows:
        if not isinstance(self.rows, Rows):
            raise TypeError("These rows are on a cluster: use rows.sum or rows.gather.")
        return self.rows

    @property
    def sparse(self) -> bool:
        return self.in_memory and isinstance(self.X, Sparse)

    @property
    def X(self) -> Features:
        return self.local_rows.X

    @property
    def y(self) -> Indices:
        return self.local_rows.y

    def zeros(self) -> Theta:
        return np.zeros((self.n_features + 1, self.n_outputs))

    def parts(self) -> list["Problem"]:
        """The problems that a solver sees: this one, or for one-vs-rest a binary one per class."""
        if self.link != "ovr":
            return [self]
        return [
            replace(self, rows=self.rows.map(one_against_rest, positive), n_classes=2)
            for positive in range(self.n_classes)
        ]

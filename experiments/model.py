"""Fitted weights, with what is needed to use them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Matrix, Theta, Vector
from ..core.problem import Link


@dataclass(frozen=True)
class LinearModel:
    theta: Theta
    """In the file's units."""
    link: Link
    features: tuple[str, ...]
    class_values: tuple[Any, ...]

    @property
    def coef(self) -> Matrix:
        """Shaped as scikit-learn's: one row for two classes, otherwise one per class."""
        return np.ascontiguousarray(self.theta[:-1].T)

    @property
    def intercept(self) -> Vector:
        return np.array(self.theta[-1])

"""Names for array shapes: n rows, d features, and k outputs (1 for two classes, else one each)."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

Theta: TypeAlias = NDArray[np.float64]
"""A model's weights, (d + 1, k): W above, the intercept b in the last row (zero if it has none)."""

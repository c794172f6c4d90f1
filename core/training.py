"""A training recipe, complete: given one, every backend takes the same steps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .arrays import Indices, Theta
from .options import Optimizer

ADAM_BETAS = (0.9, 0.999)
ADAM_EPSILON = 1e-8


@dataclass(frozen=True)
class Training:
    optimizer: Optimizer
    lr: float
    steps: int
    """The most steps to take."""
    start: Theta
    momentum: float = 0.0
    """Nesterov's β."""
    tol: float = 0.0
    """A gradient norm at which the weights are as good as optimal."""
    stop_early: bool = False
    """Whether reaching `tol` ends the run."""
    batch_size: int | None = None
    seed: int = 0
    dtype: Literal["float64", "float32"] = "float64"
    device: Literal["cpu", "cuda"] = "cpu"
    log_every: int | None = None
    on_progress: Callable[[int], None] | None = None

    @property
    def longest_leg(self) -> int:
        """The most steps between two looks at the weights, which bounds a leg's row indices."""
        return self.steps if self.batch_size is None else min(256, 2**20 // self.batch_size + 1)


def batch_order(n_rows: int, batch_size: int, seed: int) -> Iterator[Indices]:
    """Shuffled passes over the rows, end to end, cut into equal batches.

    A batch may straddle two passes, so that none is short and all have one shape.
    """
    rng = np.random.default_rng(seed)
    waiting = np.empty(0, dtype=np.intp)
    while True:
        if len(waiting) < batch_size:
            waiting = np.concatenate([waiting, rng.permutation(n_rows)])
        yield waiting[:batch_size]
        waiting = waiting[batch_size:]

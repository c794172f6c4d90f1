"""What the solver returns."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Theta

PATH_CELLS = 1 << 22


@dataclass(frozen=True)
class Solution:
    theta: Theta
    """Sums to zero over the classes wherever that leaves the objective unchanged."""
    objective: float
    """F(theta); after an early stop, to within `gap_bound`."""
    gap_bound: float
    """An upper bound on F(theta) - F*; inf where none can be given."""
    certified: bool
    """Whether the bound holds and meets the tolerance that was asked for."""
    path: tuple[Theta, ...]
    """The start, then the weights after each iteration; the last is `theta`. In a long run on many
    weights, an iteration that is not kept repeats the last one that was."""
    path_seconds: tuple[float, ...]
    method: str
    """The algorithm and the kind of bound, in a few words for the user."""


class Path:
    """Past 32 MB of weights, it keeps those of ever fewer iterations."""

    def __init__(self, start: Theta) -> None:
        self.weights, self.seconds = [start], [0.0]
        self._began, self._next_kept = time.perf_counter(), max(PATH_CELLS // start.size, 1)
        self._kept = start

    def add(self, theta: Theta) -> None:
        last = len(self.weights) - 1
        if last * theta.size <= PATH_CELLS:
            self._kept = self.weights[last]
        elif last >= 2 * self._next_kept:
            self._kept, self._next_kept = self.weights[last], last
        self.weights[last:] = [self._kept, theta]
        self.seconds.append(time.perf_counter() - self._began)


def side_by_side(parts: Sequence[Solution]) -> Solution:
    """One-vs-rest as one run, in which a class that has finished waits for the others."""
    path: list[Theta] = []
    seconds, before = [], None
    for step in range(max(len(part.path) for part in parts)):
        reached = [(part, min(step, len(part.path) - 1)) for part in parts]
        columns = [part.path[at] for part, at in reached]
        now = list(map(id, columns))
        path.append(path[-1] if now == before else np.hstack(columns))
        seconds.append(sum(part.path_seconds[at] for part, at in reached))
        before = now
    return Solution(
        path[-1],
        sum(part.objective for part in parts),
        sum(part.gap_bound for part in parts),
        all(part.certified for part in parts),
        tuple(path),
        tuple(seconds),
        parts[0].method,
    )

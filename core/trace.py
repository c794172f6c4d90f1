"""Keeps a backend's snapshots, deals its batches and tells it when to stop."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from time import perf_counter
from typing import Any

import numpy as np

from .arrays import Theta
from .fit import Fit
from .objective import stationarity
from .problem import Problem
from .training import Training, batch_order

# Looks at the gradient are this many steps apart, or a tenth of the steps so far.
CHECK_SPACING = 10
# On small data, a solver of its own has each of its first iterations kept.
EVERY_ITERATION_UP_TO = 1000


def snapshot_growth(problem: Problem) -> float:
    """The ratio between logged steps: larger for large data, where scoring one is a long pass."""
    work = problem.n_rows * problem.n_features * problem.n_outputs
    return 1.15 if work <= 2e6 else 1.5 if work <= 2e7 else 2.0


class Trace:
    """A training loop runs leg by leg, and records its weights after each:

        trace = Trace(problem, training)
        for leg in trace.legs():
            for batch in leg:
                ...  # one step, on the rows `batch`, or on all rows if it is None
            trace.record(W, b)
        return trace.finish()

    The clock runs from `Trace(...)`, and is paused while the trace does its own work.
    """

    def __init__(self, problem: Problem, training: Training) -> None:
        self._problem, self._training = problem, training
        self._growth = snapshot_growth(problem)
        self._logged, self._checked = self._logged_steps(), self._checked_steps()
        self._stops = self._all_stops()
        self._next = 0
        self._batches = batch_order(problem.n_rows, training.batch_size or 1, training.seed)
        self._latest = (0, training.start, 0.0)
        self._kept = [self._latest]
        self._at_last_check = training.start
        self._zero_time = perf_counter()
        self.done = False

    @property
    def step(self) -> int:
        return self._latest[0]

    def legs(self) -> Iterator[Sequence[Any]]:
        """Each leg holds a batch per step: None for all rows, or an array of row numbers."""
        while not self.done:
            length = self._stops[self._next] - self.step
            if self._training.batch_size is None:
                yield [None] * length
            else:
                yield list(islice(self._batches, length))

    def upcoming(self, count: int) -> list[int]:
        """The steps at which the next legs end, for a loop that runs several at once."""
        return self._stops[self._next : self._next + count]

    def record(self, W: Any, b: Any, seconds: float | None = None) -> None:
        """Note the weights at the end of a leg: W is (d, k) and b is (k,)."""
        step = self._stops[self._next]
        self._next += 1
        self._note(step, W, b, seconds, keep=step in self._logged, check=step in self._checked)

    def iterate(self, W: Any, b: Any, iterations: int = 1) -> None:
        """Note the weights after an iteration, or several, of a solver that runs its own loop."""
        step = self.step + iterations
        keep = step in self._logged
        if self._training.log_every is None and self._growth < 1.5:
            keep |= step <= EVERY_ITERATION_UP_TO
        self._note(step, W, b, None, keep=keep, check=step in self._checked)

    def finish(self, settings: str = "", **details: Any) -> Fit:
        kept = self._kept if self._kept[-1] is self._latest else [*self._kept, self._latest]
        steps, path, seconds = map(np.array, zip(*kept, strict=True))
        return Fit(steps, path, seconds, settings, **details)

    def _note(
        self, step: int, W: Any, b: Any, seconds: float | None, *, keep: bool, check: bool
    ) -> None:
        paused = perf_counter()
        theta = np.empty_like(self._training.start)
        theta[:-1], theta[-1] = W, b
        self._latest = (step, theta, paused - self._zero_time if seconds is None else seconds)
        if keep:
            self._kept.append(self._latest)
        self.done = step >= self._training.steps
        if check and self._training.stop_early:
            self.done |= self._has_ended(theta)
        if self._training.on_progress:
            self._training.on_progress(step)
        self._zero_time += perf_counter() - paused

    def _has_ended(self, theta: Theta) -> bool:
        frozen = np.array_equal(theta, self._at_last_check)
        self._at_last_check = theta
        if frozen or not np.isfinite(theta).all():
            return True
        with np.errstate(all="ignore"):
            return bool(np.linalg.norm(stationarity(self._problem, theta)) <= self._training.tol)

    def _logged_steps(self) -> set[int] | range:
        last, every = self._training.steps, self._training.log_every
        if every is not None:
            return range(every, last + 1, every)
        count = int(math.log(last) / math.log(self._growth)) + 1
        # Powers of ten make round rows in a table of losses.
        return {round(self._growth**i) for i in range(count)} | {10**i for i in range(10)}

    def _checked_steps(self) -> set[int]:
        steps = [0]
        while steps[-1] < self._training.steps:
            steps.append(steps[-1] + max(CHECK_SPACING, steps[-1] // 10))
        return set(steps[1:])

    def _all_stops(self) -> list[int]:
        last, leg = self._training.steps, self._training.longest_leg
        stops = {*self._logged, *self._checked, *range(leg, last, leg), last}
        return sorted(step for step in stops if step <= last)

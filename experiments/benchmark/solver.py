"""The reference solver against the fastest peer: the time to a relative gap of 1e-8 at C = 1."""

import math
import pickle
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.objective import objective
from ...core.problem import Problem
from ...core.rows import Rows, Sparse
from ...core.solver import solve
from ..worker import Worker, WorkerError
from .measurement import Measurement, median_seconds
from .solver_peers import PEERS, Peer
from .workloads import WORKLOADS, Data, Workload

GAP = 1e-8
QUICK_SIZE = 0.05
LONGEST_FIT = 30.0
CLOSE = 1.3
"""A peer that takes this many times as long as the best so far is given up."""


def measure(
    names: Sequence[str] | None = None, *, repeats: int = 3, quick: bool = False
) -> Iterator[Measurement]:
    """One row for each of `names`, by default for every workload."""
    for name in names or ():
        if name not in WORKLOADS:
            raise InputError(f"No workload is called {name!r}. There are {', '.join(WORKLOADS)}.")
    for name in names or WORKLOADS:
        with tempfile.TemporaryDirectory() as folder:
            race = _Race(WORKLOADS[name], QUICK_SIZE if quick else 1, Path(folder, name))
            try:
                measurement = race.run(name, repeats)
            finally:
                race.worker.stop()
        yield measurement


class _Race:
    """Every fit is timed in one worker process, so that a hopeless one can be stopped."""

    def __init__(self, workload: Workload, size: float, file: Path) -> None:
        X, y = workload.make(size)
        with file.open("wb") as stream:
            pickle.dump((X, y), stream, protocol=pickle.HIGHEST_PROTOCOL)
        features = X if isinstance(X, np.ndarray) else Sparse(X, np.zeros(X.shape[1]))
        self.problem = Problem(Rows(features, y), int(y.max()) + 1, l1_ratio=workload.l1_ratio)
        self.optimum = solve(self.problem, gap=GAP / 1000).objective
        self.workload, self.file, self.worker = workload, file, Worker()

    def run(self, name: str, repeats: int) -> Measurement:
        trials: dict[Peer, tuple[float, float]] = {}
        notes, best = [], LONGEST_FIT
        for peer in (peer for peer in PEERS if peer.suits(self.problem)):
            if not peer.installed:
                notes.append(f"{peer.name} is not installed")
            elif (trial := self._loosest(peer, min(CLOSE * best + 0.3, LONGEST_FIT))) is None:
                notes.append(f"{peer.name} did not get there in time")
            else:
                trials[peer], best = trial, min(best, trial[1])
        # Single runs are noisy, so every peer near the best is timed properly.
        times = {
            f"{peer.name} (tol {tol:.0e})": self._median(peer, tol, repeats)
            if seconds < CLOSE * best + 0.05
            else seconds
            for peer, (tol, seconds) in trials.items()
        }
        seconds, gap = self._median(None, GAP, repeats), self._fit(None, GAP, None)[1]
        if gap > GAP:
            raise RuntimeError(f"logitlab stopped at a relative gap of {gap:.1e} on {name}.")
        ranked = sorted(times.items(), key=lambda item: item[1]) or [("no peer", LONGEST_FIT)]
        notes = [f"{label} {taken:.3g} s" for label, taken in ranked[1:]] + notes
        n, d = self.problem.rows.shape
        detail = "; ".join([f"{n:,} × {d:,}, {self.workload.description}", *notes])
        return Measurement("solver", name, seconds, *ranked[0], self.workload.target, detail)

    def _loosest(self, peer: Peer, limit: float) -> tuple[float, float] | None:
        """The loosest power of ten that reaches the gap within `limit` seconds, and its time."""
        self._warm_up(peer)
        digits, found, failed = peer.first_digits, None, False
        while -6 < digits < 15:
            seconds, gap = self._fit(peer, 10.0**-digits, limit)
            if gap <= GAP:
                found = 10.0**-digits, seconds
            failed |= gap > GAP
            # After a fit that runs out of time, a tighter tolerance would only take longer.
            if (found and failed) or seconds > limit:
                break
            digits += -1 if found else 1
        return found

    def _warm_up(self, peer: Peer | None) -> None:
        if not self.worker.alive:
            self.worker = Worker()
        self.worker.call(_warm_up, self.file, peer, self.workload.l1_ratio)

    def _fit(self, peer: Peer | None, tol: float, limit: float | None) -> tuple[float, float]:
        """The seconds that one fit takes, and its relative gap."""
        arguments = self.file, peer, self.workload.l1_ratio, tol
        try:
            seconds, theta = self.worker.call(_fit, *arguments, timeout=limit)
        except WorkerError as error:
            if error.code != "timeout":
                raise
            return math.inf, math.inf
        return seconds, objective(self.problem, theta) / self.optimum - 1

    def _median(self, peer: Peer | None, tol: float, repeats: int) -> float:
        self._warm_up(peer)
        return float(
            self.worker.call(_median, self.file, peer, self.workload.l1_ratio, tol, repeats)
        )


@lru_cache(maxsize=1)
def _data(file: Path) -> Data:
    with file.open("rb") as stream:
        X, y = pickle.load(stream)
    # A copy lies in memory as the user's own array would, not in the unpickler's buffer.
    return X.copy(), y


def _estimator(peer: Peer | None, n: int, l1_ratio: float, tol: float) -> Any:
    from ..estimator import LogitClassifier

    if peer is None:
        return LogitClassifier(backend="reference", standardize=False, l1_ratio=l1_ratio)
    return peer.estimator(n, l1_ratio, tol)


def _warm_up(file: Path, peer: Peer | None, l1_ratio: float) -> None:
    """Loading, imports and compilers are not timed."""
    X, y = _data(file)
    if peer is not None:
        X, y = X[:: len(y) // 100 or 1, :4], y[:: len(y) // 100 or 1].copy()
        y[:2] = 0, 1
    _estimator(peer, len(y), l1_ratio, 1e-2).fit(X.copy() if peer else X, y)


def _fit(file: Path, peer: Peer | None, l1_ratio: float, tol: float) -> tuple[float, Any]:
    X, y = _data(file)
    model = _estimator(peer, len(y), l1_ratio, tol)
    began = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - began
    return seconds, np.vstack([np.atleast_2d(model.coef_).T, model.intercept_])


def _median(file: Path, peer: Peer | None, l1_ratio: float, tol: float, repeats: int) -> float:
    X, y = _data(file)
    model = _estimator(peer, len(y), l1_ratio, tol)
    return median_seconds(lambda: model.fit(X, y), repeats, at_least=0.3)

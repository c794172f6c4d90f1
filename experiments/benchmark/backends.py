"""Each backend, snapshots and all, against a bare loop that takes the same steps."""

import gc
import math
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from ...backends.registry import find
from ...core.problem import Problem
from ...core.rows import Rows, Sparse
from ...core.training import Training
from ..worker import Worker
from . import bare_loops, workloads
from .measurement import Measurement

SPARSE = (200_000, 50_000)
BARE = {
    "a bare NumPy loop": bare_loops.with_numpy,
    "a bare SciPy loop": bare_loops.with_numpy,
    "a bare torch loop": bare_loops.with_torch,
    "a Session.run loop": bare_loops.with_session,
}


@dataclass(frozen=True)
class Race:
    backend: str
    size: str
    shape: tuple[int, int]
    steps: int
    baseline: str
    target: float


RACES = (
    Race("numpy", "small", (100, 2), 20_000, "a bare NumPy loop", 1 / 1.1),
    Race("numpy", "large", (200_000, 50), 100, "a bare NumPy loop", 1 / 1.1),
    Race("torch", "small", (100, 2), 3_000, "a bare torch loop", 1 / 1.1),
    Race("torch", "large", (200_000, 50), 100, "a bare torch loop", 1 / 1.1),
    Race("tensorflow", "tutorial", (100, 2), 60_000, "a Session.run loop", 100),
    Race("tensorflow", "large", (200_000, 50), 100, "a Session.run loop", 1 / 1.1),
    *(
        Race(backend, "sparse", SPARSE, 200, "a bare SciPy loop", 1 / 3)
        for backend in ("numpy", "torch", "tensorflow")
    ),
)
COLD_TARGET = 30


def measure(*, repeats: int = 3, quick: bool = False) -> Iterator[Measurement]:
    share = 0.02 if quick else 1
    for race in (race for race in RACES if find(race.backend).installed):
        with Worker() as worker:
            row = worker.call(_run, race, repeats, share)
        yield row
        if race.size == "tutorial":
            firsts = []
            for _ in range(repeats):
                with Worker() as worker:  # a new one, so that the fit has to compile
                    firsts.append(worker.call(_first_fit, race, share))
            name, seconds = f"{row.name}, compiling", statistics.median(firsts)
            yield replace(row, name=name, seconds=seconds, target=COLD_TARGET)


def _first_fit(race: Race, share: float) -> float:
    return _timed(_ours(race, *_job(race, share)))[0]


def _run(race: Race, repeats: int, share: float) -> Measurement:
    problem, training = _job(race, share)
    fit, bare = _ours(race, problem, training), BARE[race.baseline](problem, training)
    ours, theirs = [], []
    for _ in range(repeats + 1):  # in turns, so that both meet the same noise
        ours.append(_timed(fit))
        theirs.append(_timed(bare))
    if not np.allclose(ours[-1][1], theirs[-1][1], rtol=1e-3, atol=1e-6):
        raise RuntimeError(f"{race.backend} and {race.baseline} took different steps.")
    warm, baseline = (statistics.median(t for t, _ in runs[1:]) for runs in (ours, theirs))
    detail = f"{problem.n_rows:,} × {problem.n_features:,}, {training.steps:,} steps"
    name = f"{race.backend}, {race.size}"
    return Measurement("backends", name, warm, race.baseline, baseline, race.target, detail)


def _ours(race: Race, problem: Problem, training: Training) -> Callable[[], np.ndarray]:
    backend = find(race.backend).load()
    gc.freeze()  # as a backend's worker does, or one run pays for a look at all of the framework
    return lambda: backend.train(problem, training).theta[:-1, 0]


def _job(race: Race, share: float) -> tuple[Problem, Training]:
    (n, d), rng = race.shape, np.random.default_rng(0)
    n = max(int(n * share), 100)
    if race.shape == SPARSE:
        from scipy.sparse import csr_array

        X, y = workloads.zipf(rng, n, d)
        X = Sparse(csr_array(X), np.zeros(d))
    else:
        X, y = workloads.independent(rng, n, d)
    steps = max(int(race.steps * share), 10)
    if race.size == "tutorial":
        problem = Problem(Rows(X, y), 2, C=math.inf)
        return problem, Training("gd", 0.001, steps, problem.zeros(), dtype="float32", log_every=10)
    problem = Problem(Rows(X, y), 2)
    return problem, Training("gd", 0.01, steps, problem.zeros())


def _timed(job: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    began = perf_counter()
    weights = job()
    return perf_counter() - began, weights

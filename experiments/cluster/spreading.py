"""Deals `cv`'s splits out to a Dask cluster.

A task scores its splits with the code of a local run, so each framework has a process of its own,
a child of the Dask worker, which stays warm from task to task.
"""

import math
import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from multiprocessing import current_process
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

import cloudpickle
from distributed import Client, Future, KilledWorker

from ...backends.registry import Spec
from ...core.data.dataset import Dataset
from ...core.errors import InputError
from ..cv.journal import Versions, installed_versions
from ..cv.options import CvSettings
from ..cv.scores import SplitScores
from ..cv.scoring import score_splits
from ..runner import Runner

# Enough tasks for an even load and a smooth bar, and few enough to cost the scheduler nothing.
TASKS, TASKS_PER_THREAD = 100, 4
# How long to wait for new workers when the last has gone.
PATIENCE_SECONDS = 60
FETCH_SECONDS = 5


@dataclass(frozen=True)
class _Job:
    dataset: Dataset
    settings: CvSettings
    specs: Sequence[Spec]


def cluster_versions(client: Client, specs: Sequence[Spec]) -> Versions:
    """What a worker has installed. Refuses another version of logitlab."""
    named = [spec for spec in specs if spec.reusable]
    with _cluster_failures():
        task = client.submit(installed_versions, named, pure=False)
        theirs: Versions = next(_results(client, [task]))
    if theirs["logitlab"] != (ours := version("logitlab")):
        raise InputError(
            f"The cluster has logitlab {theirs['logitlab']}, and this machine has {ours}. "
            "Install the same version on both."
        )
    return theirs


def spread_splits(
    dataset: Dataset,
    settings: CvSettings,
    numbers: Sequence[int],
    client: Client,
    specs: Sequence[Spec],
) -> Generator[SplitScores, None, None]:
    """The scores of these splits, as they finish."""
    if not numbers:
        return
    job = _Job(dataset, replace(settings, run=replace(settings.run, scheduler=None)), specs)
    with _cluster_failures():
        threads = max(sum(client.nthreads().values()), 1)
        # The user's own backend is loaded anew by every task.
        warm = all(spec.reusable for spec in specs)
        size = math.ceil(
            len(numbers) / (max(TASKS, TASKS_PER_THREAD * threads) if warm else threads)
        )
        shares = [list(numbers[start : start + size]) for start in range(0, len(numbers), size)]
        tasks = client.map(_score, shares, job=_sent(client, job), pure=False)
        try:
            for scores in _results(client, tasks):
                yield from scores
        finally:  # the user's own client may live on, and must not go on with our work
            for task in tasks:
                task.release()


def _sent(client: Client, job: _Job) -> Future[_Job]:
    """As a task, which the scheduler keeps: scattered data would die with the workers it is on."""
    try:
        packed = cloudpickle.dumps(job)
    except TypeError as error:
        raise InputError(f"Your code cannot be sent to the cluster: {error}") from error
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        sent: Future[_Job] = client.submit(cloudpickle.loads, packed, pure=False)
    return sent


def _score(numbers: Sequence[int], job: _Job) -> list[SplitScores]:
    # A daemon may have no children, lest they outlive it. Ours watch for its end themselves.
    current_process().daemon = False
    with Runner(job.specs, job.settings.run.timeout) as runner:
        return list(score_splits(job.dataset, job.settings, numbers, runner))


def _results(client: Client, tasks: Sequence[Future[Any]]) -> Iterator[Any]:
    """As `as_completed`, which would wait for ever on a cluster that has no workers left."""
    finished: SimpleQueue[Future[Any]] = SimpleQueue()
    for task in tasks:
        task.add_done_callback(finished.put)
    left, last_alive = len(tasks), monotonic()
    while left:
        try:
            task = finished.get(timeout=1)
            result = task.result(timeout=FETCH_SECONDS)
        except (Empty, TimeoutError) as error:
            if isinstance(error, TimeoutError):  # its result went with its worker
                if task.status == "error":
                    raise
                task.add_done_callback(finished.put)
            if client.nthreads():
                last_alive = monotonic()
            elif monotonic() - last_alive > PATIENCE_SECONDS:
                raise InputError(
                    f"The cluster lost its last worker, and none came in {PATIENCE_SECONDS} s. "
                    "Start some with `dask worker ADDRESS`."
                ) from None
            continue
        yield result
        task.release()  # or the death of its worker would have it computed again
        left, last_alive = left - 1, monotonic()


@contextmanager
def _cluster_failures() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        raise InputError(
            "One split keeps killing the cluster's workers, as happens when memory runs out. "
            "Each of a worker's threads holds a split: give it more memory, or fewer threads."
        ) from error
    except (CancelledError, OSError) as error:
        raise InputError(
            "The cluster stopped, or could no longer be reached, before the work was done. "
            "With --out, the same command resumes."
        ) from error

"""Deals `cv`'s splits out to a Dask cluster.

A task scores its splits with the code of a local run, so each framework has a process of its own,
a child of the Dask worker, which stays warm from task to task.
"""

from __future__ import annotations  # an older Dask's Future takes no type argument

import math
import warnings
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import cloudpickle
from distributed import Client, Future

from ...backends.registry import Spec
from ...core.data.dataset import Dataset
from ...core.data.wording import listed
from ...core.errors import InputError
from ..cv.journal import Versions, installed_versions
from ..cv.options import CvSettings
from ..cv.scores import SplitScores
from ..cv.scoring import score_splits
from ..runner import Runner
from .waiting import as_answered

# Enough tasks for an even load and a smooth bar, and few enough to cost the scheduler nothing.
TASKS, TASKS_PER_THREAD = 100, 4


@dataclass(frozen=True)
class _Job:
    dataset: Dataset
    settings: CvSettings
    specs: Sequence[Spec]


def cluster_versions(client: Client, specs: Sequence[Spec]) -> Versions:
    """What the workers have installed. If they differed, a split's scores would depend on luck."""
    named = [spec for spec in specs if spec.reusable]
    found: list[Versions] = list(client.run(installed_versions, named).values())
    if differing := [name for name in found[0] if len({own[name] for own in found}) > 1]:
        names = {spec.source: spec.name for spec in named}
        raise InputError(
            f"The workers differ in their {listed(names.get(name, name) for name in differing)}. "
            "Install the same versions on all."
        )
    return found[0]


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
    threads = max(sum(client.nthreads().values()), 1)
    # The user's own backend is loaded anew by every task.
    warm = all(spec.reusable for spec in specs)
    size = math.ceil(len(numbers) / (max(TASKS, TASKS_PER_THREAD * threads) if warm else threads))
    shares = [list(numbers[start : start + size]) for start in range(0, len(numbers), size)]
    tasks = client.map(_score, shares, job=_sent(client, job), pure=False)
    with closing(as_answered(client, tasks)) as answers:
        for task, scores in answers:
            task.release()  # or the death of its worker would have it computed again
            yield from scores


def _sent(client: Client, job: _Job) -> Future[_Job]:
    """As a task, which the scheduler keeps: scattered data would die with the workers it is on."""
    try:
        packed = cloudpickle.dumps(job)
    except Exception as error:  # each kind of object refuses in its own way
        raise InputError(f"Your code cannot be sent to the cluster: {error}") from error
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        sent: Future[_Job] = client.submit(_unpacked, packed, pure=False)
    return sent


def _unpacked(packed: bytes) -> _Job:
    try:
        job: _Job = cloudpickle.loads(packed)
    except ImportError as error:
        raise InputError(f"A worker cannot load your code: {error}. Install it on all.") from error
    return job


def _score(numbers: Sequence[int], job: _Job) -> list[SplitScores]:
    with Runner(job.specs, job.settings.run.timeout) as runner:
        return list(score_splits(job.dataset, job.settings, numbers, runner))

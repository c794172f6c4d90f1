"""Partitions kept as files on the workers' own disks, and made again if a worker is lost.

Dask's own spilling would rewrite all that does not fit in memory on every pass. These files are
written once, and the operating system keeps as much of them in memory as it has room for.
"""

from __future__ import annotations

import errno
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeAlias
from uuid import uuid4

import numpy as np
from dask.delayed import Delayed, delayed
from dask.sizeof import sizeof
from distributed import Client, Future, WorkerPlugin, get_worker

from ...core.errors import InputError
from .waiting import gathered

PREFIX = "logitlab-shelve-"
MOST_LOSSES = 3
# A worker that is passed over this often has paused for good, and its partitions count as lost.
MOST_MISSES, MISS_SECONDS = 300, 0.1
# Answers are fetched about this many bytes at a time, however many workers there are.
BYTES_AT_ONCE = 1 << 26

Job: TypeAlias = Callable[[list[Path]], Any]
"""Runs on a worker, on the folders of some of its partitions."""


@dataclass(frozen=True)
class _Place:
    future: Future[Any]
    """While this is held, the files stay."""
    worker: str
    folder: str


class Shelf:
    def __init__(self, client: Client, partitions: Sequence[Delayed], store: Callable[..., Any]):
        """`store(folder, partition)` writes its files, and returns a survey with a `digest`."""
        client.register_plugin(_Sweeper())
        self._client, self._partitions, self._store = client, partitions, store
        self._changes: list[Sequence[Callable[[Path], Any]]] = []
        self._places: dict[int, _Place] = {}
        self.surveys = self._shelve(range(len(partitions)))
        self._threads: dict[str, int] = client.nthreads()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for place in self._places.values():
            place.future.release()

    def __len__(self) -> int:
        return len(self._partitions)

    def each(self, jobs: Sequence[Callable[[Path], Any]]) -> list[Any]:
        """`job(folder)` for each partition and its own job, in order."""
        answers: dict[int, Any] = {}
        for group, found in self._visit(lambda own: partial(_one_by_one, [jobs[i] for i in own])):
            answers.update(zip(group, found, strict=True))
        return [answers[index] for index in range(len(self))]

    def change(self, jobs: Sequence[Callable[[Path], Any]]) -> list[Any]:
        """As `each`, for jobs that write files: they are repeated on a partition that is remade."""
        answers = self.each(jobs)
        self._changes.append(jobs)
        return answers

    def together(self, job: Job) -> Iterator[Any]:
        """`job(folders)` once for each thread of the cluster, so that few answers travel."""
        return (answer for _, answer in self._visit(lambda _: job))

    def _visit(self, job_for: Callable[[list[int]], Job]) -> Iterator[tuple[list[int], Any]]:
        """Each group of partitions that lie together, with the answer of its job."""
        waiting, losses, misses = list(range(len(self))), Counter[int](), 0
        while waiting:
            groups = self._grouped(waiting)
            futures = [self._submit(job_for(group), group) for group in groups]
            waiting, lost = [], []
            for group, answer in zip(groups, self._answers(futures), strict=True):
                if not isinstance(answer, _Missed):
                    yield group, answer
                    continue
                waiting += group
                worker = self._places[group[0]].worker
                if answer.gone or misses == MOST_MISSES or worker not in self._client.nthreads():
                    lost += group
            losses.update(lost)
            if max(losses.values(), default=0) > MOST_LOSSES:
                raise InputError(
                    "The workers keep losing their rows, most likely for lack of memory. Give each "
                    "more, or cut the data into smaller partitions."
                )
            if lost:
                self._restore(lost)
                misses = 0
            elif waiting:  # its worker is busy or paused, so Dask gave the task to another
                time.sleep(MISS_SECONDS)
                misses += 1

    def _grouped(self, indices: list[int]) -> list[list[int]]:
        held = defaultdict(list)
        for index in sorted(indices):
            held[self._places[index].worker].append(index)
        return [
            own[thread::threads]
            for worker, own in held.items()
            for threads in [min(self._threads.get(worker, 1), len(own))]
            for thread in range(threads)
        ]

    def _submit(self, job: Job, group: list[int]) -> Future[Any]:
        places = [self._places[index] for index in group]
        # Not bound to its worker, for then the task would wait for ever if that one died.
        future: Future[Any] = self._client.submit(
            _Visit(job, places[0].worker, [place.folder for place in places], np.geterr()),
            key=f"logitlab-pass-{uuid4().hex}",
            workers=[places[0].worker],
            allow_other_workers=True,
        )
        return future

    def _answers(self, futures: list[Future[Any]]) -> Iterator[Any]:
        count = 4
        while futures:
            answers = gathered(self._client, futures[:count])
            if refusals := [answer for answer in answers if isinstance(answer, InputError)]:
                raise refusals[0]
            del futures[:count]
            count = max(BYTES_AT_ONCE // max(map(sizeof, answers)), 1)
            yield from answers

    def _shelve(self, indices: Sequence[int]) -> list[Any]:
        tasks = [
            delayed(_Shelving(self._store, [jobs[index] for jobs in self._changes]))(
                self._partitions[index], dask_key_name=PREFIX + uuid4().hex
            )
            for index in indices
        ]
        futures = self._client.compute(tasks, optimize_graph=False)
        try:
            answers = list(self._answers(list(futures)))
        except BaseException:  # a traceback that is kept must not keep the files
            for future in futures:
                future.release()
            raise
        for index, future, (worker, folder, _) in zip(indices, futures, answers, strict=True):
            self._places[index] = _Place(future, worker, folder)
        return [survey for _, _, survey in answers]

    def _restore(self, lost: list[int]) -> None:
        for index in lost:
            self._places[index].future.release()
        for index, survey in zip(lost, self._shelve(lost), strict=True):
            if survey.digest != self.surveys[index].digest:
                raise InputError(
                    "A worker was lost, and its rows came out differently when they were read "
                    "again. Write the data to Parquet files that do not change during the run."
                )
        self._threads = self._client.nthreads()


@dataclass(frozen=True)
class _Missed:
    gone: bool
    """The files are no longer there; otherwise the task ran on the wrong worker."""


class _Shelving:
    def __init__(self, store: Callable[..., Any], changes: list[Callable[[Path], Any]]) -> None:
        self.store, self.changes = store, changes

    def __call__(self, partition: Any) -> Any:
        """Refusals are returned: Dask would log the traceback of one that was raised."""
        worker = get_worker()
        folder = Path(worker.local_directory, str(worker.get_current_task()))
        try:
            folder.mkdir(exist_ok=True)
            survey = self.store(folder, partition)
            for change in self.changes:
                change(folder)
        except (InputError, OSError) as error:
            return _refusal(error)
        return worker.address, str(folder), survey


@dataclass(frozen=True, repr=False)  # Dask would spell out the job's arrays for its log
class _Visit:
    job: Job
    worker: str
    folders: list[str]
    errors: Any
    """What NumPy does about overflow and the like, where the job was given."""

    def __call__(self) -> Any:
        worker, folders = get_worker(), list(map(Path, self.folders))
        if worker.address != self.worker:
            return _Missed(gone=False)
        # With --worker-port, a dead worker's successor has its address, but not its files.
        if {folder.parent for folder in folders} != {Path(worker.local_directory)}:
            return _Missed(gone=True)
        try:
            with np.errstate(**self.errors):
                return self.job(folders)
        except FileNotFoundError:
            return _Missed(gone=True)
        except (InputError, OSError) as error:
            return _refusal(error)


def _refusal(error: InputError | OSError) -> InputError:
    if isinstance(error, InputError):
        return error
    if error.errno not in (errno.ENOSPC, errno.EDQUOT):
        raise error
    return InputError(
        f"A worker's disk is full at {Path(get_worker().local_directory).parent}. The workers "
        "need 16 bytes for each cell of the data: set DASK_TEMPORARY_DIRECTORY to a larger disk."
    )


def _one_by_one(jobs: list[Callable[[Path], Any]], folders: list[Path]) -> list[Any]:
    return [job(folder) for job, folder in zip(jobs, folders, strict=True)]


class _Sweeper(WorkerPlugin):
    """Removes a partition's files when Dask lets go of it, as it does if the client is killed."""

    name, idempotent = "logitlab-sweeper", True

    def setup(self, worker: Any) -> None:
        self.directory = worker.local_directory

    def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
        if finish in ("released", "forgotten") and str(key).startswith(PREFIX):
            shutil.rmtree(Path(self.directory, key), ignore_errors=True)

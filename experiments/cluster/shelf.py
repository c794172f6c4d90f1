"""Partitions kept as files on the workers' own disks, and made again if a worker is lost.

Dask's own spilling would rewrite all that does not fit in memory on every pass. These files are
written once, and the operating system keeps as much of them in memory as it has room for.
"""

from __future__ import annotations

import errno
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import numpy as np
from dask.delayed import Delayed, delayed
from dask.sizeof import sizeof
from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker, wait

from ...core.errors import InputError

PREFIX = "logitlab-shelve-"
MOST_LOSSES = 3
# Answers are fetched about this many bytes at a time, however many workers there are.
BYTES_AT_ONCE = 1 << 26


@dataclass(frozen=True)
class _Place:
    future: Future[Any]
    """While this is held, the files stay."""
    worker: str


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
        for group, found in self._visit(_one_by_one, lambda group: [jobs[i] for i in group]):
            answers.update(zip(group, found, strict=True))
        return [answers[index] for index in range(len(self))]

    def change(self, jobs: Sequence[Callable[[Path], Any]]) -> list[Any]:
        """As `each`, for jobs that write files: they are repeated on a partition that is remade."""
        answers = self.each(jobs)
        self._changes.append(jobs)
        return answers

    def together(self, job: Callable[[list[Path]], Any]) -> Iterator[Any]:
        """`job(folders)` once for each thread of the cluster, so that few answers travel."""
        return (answer for _, answer in self._visit(_all_at_once, lambda _: job))

    def _visit(
        self, how: Callable[..., Any], work_for: Callable[[list[int]], Any]
    ) -> Iterator[tuple[list[int], Any]]:
        waiting, losses = list(range(len(self))), Counter[int]()
        while waiting:
            groups = self._grouped(waiting)
            futures = [self._submit(how, work_for(group), group) for group in groups]
            waiting, lost = [], []
            for group, answer in zip(groups, self._answers(futures), strict=True):
                if not isinstance(answer, _Missed):
                    yield group, answer
                    continue
                waiting += group
                if answer.gone or self._places[group[0]].worker not in self._client.nthreads():
                    lost += group
            losses.update(lost)
            if lost and max(losses.values()) > MOST_LOSSES:
                raise _workers_die()
            if lost:
                self._restore(lost)
            elif waiting:  # its worker is busy or paused, so Dask gave the task to another
                time.sleep(0.1)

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

    def _submit(self, how: Callable[..., Any], work: Any, group: list[int]) -> Future[Any]:
        worker, keys = self._places[group[0]].worker, [self._places[i].future.key for i in group]
        # Not bound to its worker, for then the task would wait for ever if that one died.
        future: Future[Any] = self._client.submit(
            _Visit(how, work, worker, keys, np.geterr()),
            key=f"logitlab-pass-{uuid4().hex}",
            workers=[worker],
            allow_other_workers=True,
        )
        return future

    def _answers(self, futures: list[Future[Any]]) -> Iterator[Any]:
        count = 4
        while futures:
            with self._client.as_current():
                wait(futures[:count])  # Ctrl-C inside `gather` would make Dask log a traceback
            try:
                answers = self._client.gather(futures[:count])
            except KilledWorker as error:
                raise _workers_die() from error
            if refusals := [answer for answer in answers if isinstance(answer, InputError)]:
                raise refusals[0]
            del futures[:count]
            count = max(BYTES_AT_ONCE // max(map(sizeof, answers)), 1)
            yield from answers

    def _shelve(self, indices: Iterable[int]) -> list[Any]:
        tasks = {
            index: delayed(_Shelving(self._store, [jobs[index] for jobs in self._changes]))(
                self._partitions[index], dask_key_name=PREFIX + uuid4().hex
            )
            for index in indices
        }
        futures = self._client.compute(list(tasks.values()), optimize_graph=False)
        try:
            answers = list(self._answers(list(futures)))
        except BaseException:  # a traceback that is kept must not keep the files
            self._client.cancel(futures)
            raise
        for index, future, (worker, _) in zip(tasks, futures, answers, strict=True):
            self._places[index] = _Place(future, worker)
        return [survey for _, survey in answers]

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


def _workers_die() -> InputError:
    return InputError(
        "The workers keep dying, most likely for lack of memory. Give each more, or cut the data "
        "into smaller partitions."
    )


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
        return worker.address, survey


class _Visit:
    def __init__(
        self, how: Callable[..., Any], work: Any, worker: str, keys: list[Any], errors: Any
    ) -> None:
        self.how, self.work, self.worker, self.keys, self.errors = how, work, worker, keys, errors

    def __call__(self) -> Any:
        worker = get_worker()
        if worker.address != self.worker:
            return _Missed(gone=False)
        try:
            with np.errstate(**self.errors):
                return self.how(self.work, [Path(worker.local_directory, key) for key in self.keys])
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


def _all_at_once(job: Callable[[list[Path]], Any], folders: list[Path]) -> Any:
    return job(folders)


class _Sweeper(WorkerPlugin):
    """Removes a partition's files when Dask lets go of it, as it does if the client is killed."""

    name, idempotent = "logitlab-sweeper", True

    def setup(self, worker: Any) -> None:
        self.directory = worker.local_directory

    def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
        if finish in ("released", "forgotten") and str(key).startswith(PREFIX):
            shutil.rmtree(Path(self.directory, key), ignore_errors=True)

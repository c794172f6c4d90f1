"""Waits for a cluster's answers. Dask itself would wait for ever if no worker were left."""

from __future__ import annotations  # an older Dask's Future takes no type argument

from asyncio import run_coroutine_threadsafe
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from time import monotonic
from typing import Any

from distributed import Client, Future, futures_of

from ...core.errors import InputError

PATIENCE_SECONDS = 60


def gathered(client: Client, futures: Sequence[Future[Any]]) -> list[Any]:
    ((_, answers),) = as_answered(client, [list(futures)])
    return list(answers)


def as_answered(client: Client, tasks: Sequence[Any]) -> Generator[tuple[Any, Any], None, None]:
    """Each future, or list of futures, with its answer as soon as that has arrived."""
    loop: Any = client.loop
    fetches = {
        run_coroutine_threadsafe(client.gather(task, asynchronous=True), loop.asyncio_loop): task
        for task in tasks
    }
    last_alive = monotonic()
    try:
        while fetches:
            done = wait(fetches, timeout=1, return_when=FIRST_COMPLETED).done
            for fetch in done:
                yield fetches[fetch], fetch.result()
                del fetches[fetch]
            if done or _can_work(client):
                last_alive = monotonic()
            elif monotonic() - last_alive > PATIENCE_SECONDS:
                raise InputError(
                    f"For {PATIENCE_SECONDS} s the cluster has had no worker, or only ones that "
                    "paused for lack of memory. Start more with `dask worker ADDRESS`."
                )
    finally:  # the user's own client may live on, and must not go on with our work
        for future in futures_of(list(fetches.values())):
            future.release()


def _can_work(client: Client) -> bool:
    """A paused worker starts no task, but finishes those that it has begun."""
    return any(
        worker["status"] == "running" or worker["metrics"].get("task_counts", {}).get("executing")
        for worker in client.scheduler_info(n_workers=-1).get("workers", {}).values()
    )

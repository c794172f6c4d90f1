"""A Dask client for `--scheduler`: a cluster of our own on this machine, or the user's."""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.machinery import ModuleSpec
from importlib.metadata import version
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ...core.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS, FIRST_WORKER_SECONDS = 4, 30


@contextmanager
def connected(scheduler: Any) -> Iterator["Client"]:
    """`scheduler` is "local" for a new cluster on loopback, an address, a cluster or a client.

    None means the user's current client or, if there is none, "local". What was started here is
    stopped on leaving; the user's own client and cluster are left running.
    """
    if not (find_spec("distributed") and find_spec("pyarrow")):
        raise InputError('A cluster needs Dask: pip install "dask[array,dataframe,distributed]"')
    from distributed import Client, default_client

    if scheduler is None:
        try:
            scheduler = default_client()
        except ValueError:
            scheduler = "local"
    opened: AbstractContextManager[Client]
    if scheduler == "local":
        opened = local_client(threads_per_worker=1)
    else:
        opened = nullcontext(scheduler) if isinstance(scheduler, Client) else _reached(scheduler)
    with opened as client, _failures_explained(client):
        _require_ready(client)
        yield client


@contextmanager
def local_client(**sizes: Any) -> Iterator["Client"]:
    """A client of a new `LocalCluster(**sizes)` that listens on loopback alone."""
    import dask
    from distributed import Client, LocalCluster

    with (
        # Dask's setting makes glibc ask the kernel anew for every block-sized temporary.
        dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}),
        _spawning(),
        LocalCluster(
            host="127.0.0.1",
            dashboard_address=None,
            # Without a dashboard the scheduler still serves HTTP, by default on every interface.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,  # a task's own errors reach us as exceptions
            **sizes,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        client.run(_ignore_ctrl_c)  # it reaches the workers too, and only we should answer
        yield client


def _ignore_ctrl_c() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def _spawning() -> Iterator[None]:
    """Workers do not run the user's script again, and their thread limits do not stay with us."""
    import dask

    names = [*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED"]
    before = {name: os.environ[name] for name in names if name in os.environ}
    main = sys.modules["__main__"]
    spec, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec
        for name in names:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def _reached(scheduler: Any) -> Iterator["Client"]:
    from distributed import Client
    from distributed.comm.addressing import get_address_host_port

    address = getattr(scheduler, "scheduler_address", scheduler)
    try:
        get_address_host_port(address, strict=False)
    except (TypeError, ValueError, NotImplementedError) as error:
        if not str(address).startswith("inproc://"):
            raise InputError(
                f"'{address}' is not a scheduler's address. Give `local`, or one such as "
                "tcp://127.0.0.1:8786."
            ) from error
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise InputError(
            f"No Dask scheduler answered at {address} within {CONNECT_SECONDS} s. Check the "
            "address and that `dask scheduler` runs there, or use --scheduler local."
        ) from error
    with _without_dasks_log(), client:
        yield client


@contextmanager
def _without_dasks_log() -> Iterator[None]:
    """A client that loses its scheduler logs errors and a traceback, before our own message."""
    log, nothing = logging.getLogger("distributed.client"), logging.Filter("no logger's name")
    log.addFilter(nothing)
    try:
        yield
    finally:
        log.removeFilter(nothing)


def _require_ready(client: "Client") -> None:
    if client.asynchronous:
        raise InputError("This Dask client is asynchronous: pass its scheduler's address instead.")
    try:
        client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
    except TimeoutError as error:
        raise InputError(
            f"The cluster has had no worker for {FIRST_WORKER_SECONDS} s. Start some with "
            "`dask worker ADDRESS`."
        ) from error
    ours = version("logitlab")
    advice = f"Install logitlab {ours}, with its dask extra, on the scheduler and on every worker."
    try:  # the scheduler unpickles each task, so it needs the code too
        theirs = {client.run_on_scheduler(version, "logitlab")}
        theirs.update(client.run(version, "logitlab").values())
    except ImportError as error:
        raise InputError(advice) from error
    if others := theirs - {ours}:
        raise InputError(f"The cluster has logitlab {min(others)}. {advice}")


@contextmanager
def _failures_explained(client: "Client") -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.comm.core import CommClosedError

    try:
        yield
    except InputError:
        raise
    except KilledWorker as error:
        raise InputError(
            "The cluster's workers keep dying, most likely for lack of memory. Give each more "
            "memory or fewer threads, or cut Dask data into smaller partitions."
        ) from error
    except Exception as error:
        # A client that has lost its scheduler fails in many ways, by the call that it was in.
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise InputError(
            "The cluster stopped, or could no longer be reached, before the work was done."
        ) from error

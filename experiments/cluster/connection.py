"""A Dask client for `--scheduler`: a cluster of our own on this machine, or the user's."""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.machinery import ModuleSpec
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
    if find_spec("distributed") is None:
        raise InputError('A cluster needs Dask: pip install "dask[array,dataframe,distributed]"')
    from distributed import Client, default_client

    if scheduler is None:
        try:
            scheduler = default_client()
        except ValueError:
            scheduler = "local"
    with ExitStack() as stack:
        if scheduler == "local":
            yield stack.enter_context(local_client(threads_per_worker=1))
        else:
            own = not isinstance(scheduler, Client)
            yield _checked(stack.enter_context(_reach(scheduler)) if own else scheduler)


@contextmanager
def local_client(**sizes: Any) -> Iterator["Client"]:
    """A client of a new `LocalCluster(**sizes)` that listens on loopback alone."""
    import dask
    from distributed import Client, LocalCluster

    config = {
        # A daemon may have no children, and each framework runs in a child of the worker.
        "distributed.worker.daemon": False,
        # Dask's setting makes glibc ask the kernel anew for every block-sized temporary.
        "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    }
    with (
        dask.config.set(config),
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


def _reach(scheduler: Any) -> "Client":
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
        return Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise InputError(
            f"No Dask scheduler answered at {address} within {CONNECT_SECONDS} s. Check the "
            "address and that `dask scheduler` runs there, or use --scheduler local."
        ) from error


def _checked(client: "Client") -> "Client":
    try:
        client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
    except TimeoutError as error:
        raise InputError(
            f"The cluster has had no worker for {FIRST_WORKER_SECONDS} s. Start some with "
            "`dask worker ADDRESS`."
        ) from error
    try:
        client.run_on_scheduler(import_module, "logitlab")
        client.run(import_module, "logitlab")
    except ImportError as error:
        raise InputError(
            "Install this logitlab, with its dask extra, on the scheduler and on every worker."
        ) from error
    return client

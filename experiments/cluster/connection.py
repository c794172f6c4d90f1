"""A Dask client for `--scheduler`: a cluster of our own on this machine, or the user's."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ...core.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 4


@contextmanager
def connected(scheduler: str) -> Iterator["Client"]:
    """A client of a new cluster on loopback if `scheduler` is "local", else of that address.

    What was started here is stopped on leaving. The user's cluster is left running.
    """
    require_dask()
    with ExitStack() as stack:
        yield _local(stack) if scheduler == "local" else _remote(scheduler, stack)


def require_dask() -> None:
    if find_spec("distributed") is None:
        raise InputError('A cluster needs Dask. Install it with: pip install "logitlab[dask]"')


def _local(stack: ExitStack) -> "Client":
    import dask
    from distributed import Client, LocalCluster

    # A daemon may have no children, and each framework runs in a child of the worker.
    stack.enter_context(dask.config.set({"distributed.worker.daemon": False}))
    cluster = LocalCluster(
        host="127.0.0.1",
        threads_per_worker=1,
        dashboard_address=None,
        # Without a dashboard the scheduler still serves HTTP, by default on every interface.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
    )
    stack.enter_context(cluster)
    client: Client = stack.enter_context(Client(cluster, set_as_default=False))
    return client


def _remote(address: str, stack: ExitStack) -> "Client":
    from distributed import Client

    try:
        client: Client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise InputError(
            f"No Dask scheduler answered at {address} within {CONNECT_SECONDS} s. Check the "
            "address and that `dask scheduler` runs there, or use --scheduler local."
        ) from error
    except ValueError as error:
        raise InputError(
            f"'{address}' is not a scheduler's address. Give `local`, or one such as "
            "tcp://127.0.0.1:8786."
        ) from error
    stack.enter_context(client)
    return client

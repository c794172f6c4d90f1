"""Parquet files three times the size of the workers' memory: `compare` against dask-ml."""

import multiprocessing
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...core.arrays import Vector
from ..cluster.connection import local_client
from ..compare import compare
from ..worker import Worker
from .measurement import Measurement

WORKERS, WORKER_BYTES = 2, 530_000_000
# Within our limit dask-ml's workers pause for good, so they get more.
PEER_WORKER_BYTES = 1_000_000_000
FILES, QUICK_FILES, FILE_ROWS, FEATURES = 200, 8, 20_000, 100
GAP = 1e-8
# The longest that one side may take.
SECONDS = 3600


def measure(*, repeats: int = 1, quick: bool = False) -> Iterator[Measurement]:
    """Each side has a new cluster and a new client, and is timed from the files to the weights.

    A run takes minutes, so there is one whatever `repeats` says.
    """
    n_files = QUICK_FILES if quick else FILES
    with tempfile.TemporaryDirectory() as name:
        _write(folder := Path(name, "rows"), n_files)
        (ours, scales), seconds, peak = _apart(_with_logitlab, folder, WORKER_BYTES)
        peers = {
            solver: _apart(partial(_with_dask_ml, solver), folder, PEER_WORKER_BYTES)
            for solver in ("lbfgs", "newton")  # its default, ADMM, is much slower than these
        }
        thetas = np.column_stack([ours, *(theta for theta, _, _ in peers.values())])
        objectives = _objectives(folder, thetas, scales)
    gaps = dict(zip(peers, objectives[1:] / objectives[0] - 1, strict=True))
    if max(map(abs, gaps.values())) > GAP:
        raise RuntimeError(f"The fits are not equally accurate: dask-ml's gaps are {gaps}.")
    fastest = min(peers, key=lambda solver: peers[solver][1])
    size = n_files * FILE_ROWS * FEATURES * 8
    yield Measurement(
        group="cluster",
        name=f"{n_files * FILE_ROWS:,} × {FEATURES} in Parquet files",
        seconds=seconds,
        baseline=f"dask-ml {fastest}",
        baseline_seconds=peers[fastest][1],
        target=2.0,
        detail=f"{size / 1e9:.1f} GB, {size / (WORKERS * WORKER_BYTES):.1f}× the workers' memory; "
        f"the client and scheduler peaked at {peak / 1e9:.2f} GB; dask-ml had "
        f"{PEER_WORKER_BYTES / WORKER_BYTES:.1f}× our memory, and a gap of {gaps[fastest]:.0e}",
    )


def _write(folder: Path, n_files: int) -> None:
    """Independent features: the case in which L-BFGS needs the fewest passes."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    weights, scales = rng.normal(size=FEATURES) * 0.15, rng.uniform(0.5, 5, (FEATURES, 1))
    for number in range(n_files):
        columns = rng.normal(size=(FEATURES, FILE_ROWS))
        y = weights @ columns + rng.logistic(size=FILE_ROWS) > 0.5
        frame = pl.DataFrame(columns * scales + 1, orient="col").with_columns(y=y.astype(np.int64))
        frame.write_parquet(folder / f"{number:03}.parquet", compression="snappy")


def _with_logitlab(client: Any, folder: Path) -> tuple[Vector, Vector]:
    result = compare(folder, scheduler=client, backends="reference", test_size=0)
    model = result.runs["reference"].model
    assert model is not None
    return model.theta[:, 0], np.array(result.data.feature_scales)


def _with_dask_ml(solver: str, client: Any, folder: Path) -> Vector:
    import dask
    import dask.dataframe as dd
    from dask_ml.linear_model import LogisticRegression

    n_files = len(list(folder.iterdir()))
    # On the summed gradient, or on the last step. These stop it as soon as it is within GAP.
    tol = 1e-5 * n_files * FILE_ROWS if solver == "lbfgs" else 1e-2
    model = LogisticRegression(solver=solver, tol=tol)
    with dask.config.set(scheduler=client), warnings.catch_warnings(action="ignore"):
        cells = dd.read_parquet(folder).to_dask_array(lengths=[FILE_ROWS] * n_files)
        model.fit(cells[:, :-1], cells[:, -1])
    return np.append(model.coef_, model.intercept_)


def _apart(job: Callable[[Any, Path], Any], folder: Path, limit: int) -> tuple[Any, float, int]:
    with Worker() as worker:
        answer: tuple[Any, float, int] = worker.call(_timed, job, folder, limit, timeout=SECONDS)
    return answer


def _timed(job: Callable[[Any, Path], Any], folder: Path, limit: int) -> tuple[Any, float, int]:
    """The job's answer, its seconds, and the most memory that this process held."""
    import psutil  # type: ignore[import-untyped]

    multiprocessing.set_start_method("spawn", force=True)  # Dask's workers do not know loky's
    sizes, done = [0], threading.Event()

    def watch() -> None:
        process = psutil.Process()
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    with local_client(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit=limit,
        local_directory=folder.parent / "scratch",
    ) as client:
        began = time.perf_counter()
        answer = job(client, folder)
        seconds = time.perf_counter() - began
    done.set()
    return answer, seconds, max(sizes)


def _objectives(folder: Path, thetas: Any, scales: Vector) -> Vector:
    """The summed objective of each column of weights, by code that neither side uses."""
    total = np.square(thetas[:-1] * scales[:, None]).sum(axis=0) / 2
    for file in folder.iterdir():
        cells = pl.read_parquet(file).to_numpy()
        scores = cells[:, :-1] @ thetas[:-1] + thetas[-1]
        total += (np.logaddexp(0, scores) - cells[:, -1:] * scores).sum(axis=0)
    return np.asarray(total)

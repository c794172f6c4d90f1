import socket
import sys
import threading
from contextlib import contextmanager, suppress
from importlib import import_module
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import psutil
import pytest

import logitlab
from logitlab.experiments.cv.options import CvSettings
from logitlab.experiments.cv.run import run_cv
from support import make_data

distributed = pytest.importorskip("distributed")


def start_cluster(workers, processes=True):
    """As a user's own is by default, its workers are daemons."""
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=processes,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


@pytest.fixture(scope="module")
def client():
    with start_cluster(2) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def worker_processes(client):
    client.wait_for_workers(2, timeout=120)
    return [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]


def transfers(client):
    """How many times a worker has fetched something from another."""
    return sum(client.run(lambda dask_worker: len(dask_worker.transfer_incoming_log)).values())


def assert_same(spread, local):
    if isinstance(local, dict):
        assert spread.keys() == local.keys()
        for key in local.keys() - {"scheduler"}:
            assert_same(spread[key], local[key])
    elif isinstance(local, list):
        for pair in zip(spread, local, strict=True):
            assert_same(*pair)
    else:
        assert spread == (pytest.approx(local, abs=1e-9) if isinstance(local, float) else local)


@contextmanager
def metered(address):
    """A relay to the scheduler: its address, and the sizes of all that is sent through it."""
    sizes = []

    def pump(source, target, sizes):
        with source, suppress(OSError):
            while chunk := source.recv(1 << 16):
                sizes.append(len(chunk))
                target.sendall(chunk)
            target.shutdown(socket.SHUT_WR)

    def serve():
        with suppress(OSError):
            while True:
                near = server.accept()[0]
                far = socket.create_connection(("127.0.0.1", urlsplit(address).port))
                for ends in ((near, far, sizes), (far, near, [])):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}", sizes


def test_the_data_are_sent_once(client):
    X, y = make_data(10_000, 20)
    before = transfers(client)
    with metered(client.scheduler.address) as (address, sizes):
        result = logitlab.cv(X, y, repeats=8, backends="reference", scheduler=address)
    assert result.runs["reference"].optimal == 8
    assert X.nbytes < sum(sizes) < 1.3 * X.nbytes
    assert transfers(client) - before == 1  # the other worker has them from the scheduler


def test_a_formula_and_a_list_of_C_give_the_local_numbers(client):
    X, y = make_data(90, 2, 3)
    X[::7, 0] = np.nan
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": list("uvw") * 30, "y": y})
    options = {"formula": "y ~ a + b * kind", "folds": 3, "C": "0.1,10", "backends": "numpy"}
    spread = logitlab.cv(frame, scheduler=client.scheduler.address, **options)
    assert_same(spread.to_json(), logitlab.cv(frame, **options).to_json())


def test_killing_the_workers_midway_changes_nothing(client):
    """All of them at once, so that every copy of the data on a worker is lost too."""
    options, victims = {"repeats": 40, "backends": "numpy"}, worker_processes(client)

    def show(line):
        if " 4/40 splits" in line:
            for victim in victims:
                victim.kill()

    settings = CvSettings.from_keywords(options | {"scheduler": client.scheduler.address})
    spread = run_cv("iris", None, settings, show=show)
    assert_same(spread.to_json(), logitlab.cv(**options).to_json())
    successors = worker_processes(client)
    assert not set(victims) & set(successors)
    assert any(worker.children() for worker in successors)  # only a fit starts one


@pytest.mark.skipif(sys.platform != "linux", reason="reads which libraries a process has loaded")
def test_each_framework_has_its_own_process_and_gives_the_local_numbers(client):
    spread = logitlab.cv(repeats=2, scheduler=client.scheduler.address)
    assert_same(spread.to_json(), logitlab.cv(repeats=2).to_json())
    assert [run.optimal for run in spread.runs.values()] == [2] * 5

    def frameworks(process):
        paths = " ".join(region.path for region in process.memory_maps())
        return tuple(name for name in ("libtorch", "libtensorflow") if name in paths)

    workers = worker_processes(client)
    assert set(map(frameworks, workers)) == {()}
    children = {frameworks(child) for worker in workers for child in worker.children()}
    assert children == {(), ("libtorch",), ("libtensorflow",)}


def test_workers_that_differ_in_a_backend_are_refused(client, monkeypatch):
    def installed_versions(specs):
        return {"logitlab": "1", specs[0].source: str(psutil.Process().pid)}

    worker_processes(client)
    monkeypatch.setattr(
        "logitlab.experiments.cluster.spreading.installed_versions", installed_versions
    )
    with pytest.raises(logitlab.InputError, match="workers differ in their torch"):
        logitlab.cv(backends="torch", scheduler=client)


def test_a_backend_whose_module_the_workers_lack(client, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text(
        "import logitlab\nclass Mine(logitlab.Backend):\n    def fit(self, *_): ...\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(logitlab.InputError, match=r"cannot load your code: .*only_here"):
        logitlab.cv(repeats=2, backends=import_module("only_here").Mine, scheduler=client)


def test_rows_that_are_not_in_memory_are_refused():
    from dask import array

    with pytest.raises(logitlab.InputError, match="fit in memory"):
        logitlab.cv(array.zeros((9, 2)), array.zeros(9))


def test_a_cluster_that_loses_its_last_worker_is_not_waited_on_for_ever(monkeypatch, tmp_path):
    monkeypatch.setattr("logitlab.experiments.cluster.waiting.PATIENCE_SECONDS", 0)
    with start_cluster(1, processes=False) as cluster:

        def show(line):
            if " 1/400 splits" in line:
                cluster.scale(0)

        options = {"repeats": 400, "backends": "reference", "scheduler": cluster}
        with pytest.raises(logitlab.InputError, match="has had no worker"):
            run_cv("iris", None, CvSettings.from_keywords(options), tmp_path, show)
    assert any(tmp_path.glob(".resume/*/*.json"))

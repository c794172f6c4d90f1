import json
import logging
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster, Status

import logitlab
from logitlab.experiments.cluster import shelf, waiting
from logitlab.experiments.cluster.shelf import PREFIX
from logitlab.experiments.compare import run_comparison
from logitlab.experiments.settings import Settings


def scratch(client):
    """Each worker's partitions."""
    folders = client.run(lambda dask_worker: dask_worker.local_directory)
    return {worker: list(Path(path).glob(PREFIX + "*")) for worker, path in folders.items()}


def compare_with(client, folder, event, act, **options):
    """Calls `act` when the progress line says `event`."""
    seen = []

    def show(line):
        if line == event:
            seen.append(act())

    result = run_comparison(
        folder, None, Settings.from_keywords({"scheduler": client, **options}), show
    )
    assert len(seen) == 1
    return result


def test_a_worker_killed_midway_changes_nothing(client, write, table, assert_same):
    frame, options = table(classes=3), {"backends": "numpy", "steps": 8}

    def kill():
        held = scratch(client)
        busiest = max(held, key=lambda worker: len(held[worker]))
        assert held[busiest]
        psutil.Process(client.run(os.getpid, workers=[busiest])[busiest]).kill()

    spread = compare_with(client, write(frame), "numpy: step 4", kill, **options)
    assert_same(spread, logitlab.compare(frame, **options))
    client.wait_for_workers(2)


@pytest.fixture
def cluster():
    """Its workers are in this process, and so quick to start."""
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=False,
        host="127.0.0.1",
        protocol="tcp",
        memory_limit=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster


def pause(cluster, workers):
    for worker in workers:
        cluster.loop.add_callback(setattr, worker, "status", Status.paused)
    while len(cluster.scheduler.running) + len(workers) > len(cluster.workers):
        time.sleep(0.01)


def test_the_rows_of_a_worker_that_stays_paused_move(
    cluster, write, table, assert_same, monkeypatch
):
    monkeypatch.setattr(shelf, "MOST_MISSES", 2)

    def pause_the_busiest():
        def held(worker):
            return len(list(Path(worker.local_directory).glob(PREFIX + "*")))

        pause(cluster, [max(cluster.workers.values(), key=held)])

    options = {"backends": "reference"}
    spread = compare_with(cluster, write(table()), "splitting", pause_the_busiest, **options)
    assert_same(spread, logitlab.compare(table(), **options))


@pytest.mark.parametrize("how", ["gone", "paused"])
def test_workers_that_cannot_work_are_not_waited_on_for_ever(
    cluster, write, table, monkeypatch, how
):
    monkeypatch.setattr(waiting, "PATIENCE_SECONDS", 0)

    def stop():
        if how == "paused":
            pause(cluster, cluster.workers.values())
        else:
            cluster.scale(0)
            while cluster.scheduler.workers:
                time.sleep(0.01)

    with pytest.raises(logitlab.InputError, match="has had no worker"):
        compare_with(cluster, write(table()), "splitting", stop, backends="reference")


def test_a_scheduler_that_stops_gets_one_message(cluster, write, table, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
    address = cluster.scheduler_address
    with pytest.raises(logitlab.InputError, match="The cluster stopped"):
        compare_with(address, write(table()), "splitting", cluster.close, backends="reference")
    assert not [record for record in caplog.records if record.name == "distributed.client"]


def test_the_users_own_client_stays_open_and_idle(cluster, write, table):
    with Client(cluster, set_as_default=False) as client:
        with pytest.raises(logitlab.InputError, match="lacks columns") as kept:
            logitlab.compare(write([table(), table().drop("b")]), scheduler=client)
        deadline = time.monotonic() + 10
        while any(str(key).startswith(PREFIX) for key in list(cluster.scheduler.tasks)):
            assert time.monotonic() < deadline, kept
            time.sleep(0.05)
        assert client.submit(abs, -1).result() == 1


def test_rows_that_change_before_they_are_read_again_are_refused(client, write, table):
    folder = write([table()])

    def lose_and_change():
        table(seed=1).write_parquet(folder / "part.8.parquet")
        for partitions in scratch(client).values():
            for file in (file for partition in partitions for file in partition.iterdir()):
                file.unlink()

    with pytest.raises(logitlab.InputError, match="came out differently"):
        compare_with(client, folder, "finding the optimum", lose_and_change)


def test_no_scratch_file_outlives_a_run(client, write, table):
    held = []
    compare_with(
        client,
        write(table()),
        "judging",
        lambda: held.extend(scratch(client).values()),
        backends="reference",
    )
    assert any(held)
    deadline = time.monotonic() + 10
    while any(scratch(client).values()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_script_without_a_main_guard_starts_its_own_cluster(write, table, tmp_path):
    """Through the command line's entry point, with --json and --out."""
    frame, script, out = table(), tmp_path / "script.py", tmp_path / "run"
    script.write_text("from logitlab.experiments.cli.app import main\nmain()\n")
    command = ["compare", write(frame), "--backends", "reference", "--json", "--out", out]
    done = subprocess.run(
        [sys.executable, script, *command], capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr
    assert "distributed" not in done.stderr
    local = logitlab.compare(frame, backends="reference")
    (run,) = json.loads(done.stdout)["runs"]
    assert run["coef"][0] == pytest.approx(local.runs["reference"].coef[0], rel=1e-9)
    assert (out / "report.html").stat().st_size
    predicted = logitlab.load(out).predict(frame).probabilities
    assert predicted == pytest.approx(local.predict(frame).probabilities, rel=1e-9)

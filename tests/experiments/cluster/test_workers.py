import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import logitlab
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

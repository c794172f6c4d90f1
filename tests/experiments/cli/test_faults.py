"""However a run ends, it leaves no process, no scratch file and no half-written folder."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

import logitlab
from logitlab.experiments.cli.app import main

STALLING = """
import pathlib, time, logitlab
def stall():
    pathlib.Path("stalled").touch()
    time.sleep(600)
class Loading(logitlab.Backend):
    def __init__(self): stall()
    def fit(self, problem, training): ...
class Training(logitlab.Backend):
    def fit(self, problem, training): stall()
def fit(X, y): stall()
"""


def start(folder, *arguments, command="compare", **streams):
    (scratch := folder / "scratch").mkdir(exist_ok=True)
    return subprocess.Popen(
        [sys.executable, "-m", "logitlab", command, *arguments],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(scratch)},
        start_new_session=True,
        text=True,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams},
    )


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def survivors(process):
    found = []
    for other in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(other.pid) == process.pid and other.status() != psutil.STATUS_ZOMBIE:
                found.append(other)
    return found


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "stalling.py").write_text(STALLING)
    rows = np.random.default_rng(0).normal(size=(20_000, 11))  # enough to be shared as a file
    rows[:, -1] = rows[:, -1] > 0
    np.savetxt(tmp_path / "rows.txt", rows, fmt="%.4f")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "stalls"),
    [
        ("compare rows.txt --backends stalling.py:Loading", False),
        ("compare rows.txt --backends stalling.py:Loading", True),
        ("compare rows.txt --backends stalling.py:Training", True),
        ("check stalling.py:fit rows.txt", True),
    ],
    ids=["starting", "loading", "training", "checking"],
)
def test_ctrl_c(folder, arguments, stalls):
    command, *arguments = arguments.split()
    process = start(folder, *arguments, "--out", "run", command=command)
    wait_until((folder / "stalled").exists if stalls else lambda: len(survivors(process)) > 1)
    os.killpg(process.pid, signal.SIGINT)
    out, errors = process.communicate(timeout=60)
    assert (process.returncode, out) == (130, "")
    assert errors.endswith("logitlab: Interrupted.\n")
    assert "Traceback" not in errors
    wait_until(lambda: not survivors(process))
    assert sorted(os.listdir(folder / "scratch")) == []
    assert {*os.listdir(folder)} <= {"rows.txt", "scratch", "stalled", "stalling.py", "__pycache__"}


def test_workers_and_shared_rows_go_when_the_parent_is_killed(folder):
    process = start(folder, "rows.txt", "--backends", "stalling.py:Training,numpy")
    wait_until((folder / "stalled").exists)
    assert os.listdir(folder / "scratch")
    process.kill()
    process.communicate(timeout=60)
    wait_until(lambda: not survivors(process))
    assert os.listdir(folder / "scratch") == []


def test_a_closed_pipe_is_quiet_and_the_run_is_still_saved(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(tmp_path, "--backends", "numpy", "--out", "run", stdout=writer)
    os.close(writer)
    assert "Error" not in process.communicate(timeout=120)[1]
    assert process.returncode == 141
    assert logitlab.load(tmp_path / "run").agree


def test_two_runs_into_one_folder_leave_one_whole(tmp_path):
    both = [start(tmp_path, name, "--backends=numpy", "--out=run") for name in ("iris", "wine")]
    for process in both:
        process.communicate(timeout=120)
    assert sorted(process.returncode for process in both) == [0, 2]
    winner = "wine" if both[0].returncode else "iris"
    assert logitlab.load(tmp_path / "run").data.name == winner


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_to_a_full_disk_gets_one_message(tmp_path):
    with open("/dev/full", "w") as full:
        process = start(tmp_path, "--json", command="backends", stdout=full)
    (message,) = process.communicate(timeout=60)[1].splitlines()
    assert (process.returncode, "No space left" in message) == (1, True)


@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [
        (lambda: np.empty(2**50), 1, "Out of memory."),
        (lambda: signal.raise_signal(signal.SIGINT), 130, "Interrupted."),
    ],
    ids=["out of memory", "ctrl-c"],
)
def test_a_fault_in_the_command_itself_while_it_reads(
    fault, code, message, tmp_path, monkeypatch, capsys
):
    others = set(multiprocessing.active_children())
    monkeypatch.setattr("logitlab.experiments.check.material.load", lambda *_: fault())
    (tmp_path / "mine.py").write_text("def fit(X, y): ...")
    monkeypatch.setattr(sys, "argv", ["logitlab", "check", "mine.py:fit", "--out", "run"])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=f"^{code}$"):
        main()
    assert capsys.readouterr().err.startswith(f"logitlab: {message}")
    assert set(multiprocessing.active_children()) <= others
    assert os.listdir() == ["mine.py"]

"""A backend that fails costs its own row and nothing else."""

import ctypes
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

import logitlab
from logitlab.backends.numpy_backend import NumpyBackend
from logitlab.backends.registry import Spec
from logitlab.experiments.sharing import shared
from logitlab.experiments.worker import Worker, WorkerError
from support import make_problem


def misbehaving(action):
    class Bad(logitlab.Backend):
        name = "bad"

        def fit(self, problem, training):
            return action(problem)

    return Bad


@pytest.mark.parametrize(
    ("action", "code", "words"),
    [
        (lambda _: os.kill(os.getpid(), signal.SIGSEGV), "crash", "Segmentation fault"),
        (lambda _: os.kill(os.getpid(), signal.SIGKILL), "crash", "memory"),
        (lambda _: os._exit(3), "crash", "code 3"),
        (lambda _: time.sleep(600), "timeout", "after 2 seconds"),
        (lambda _: np.empty(2**50), "exception", "MemoryError"),
        (lambda _: 1 / 0, "exception", "in <lambda>\nZeroDivisionError"),
        (lambda problem: problem.zeros(), "exception", "trace.finish()"),
    ],
    ids=["segfault", "killed", "exit", "hang", "out of memory", "exception", "wrong result"],
)
def test_a_failure_costs_one_row(action, code, words):
    timeout = 2 if code == "timeout" else None
    result = logitlab.compare("wine", backends=[misbehaving(action), "numpy"], timeout=timeout)
    (cause,) = result.runs["bad"].causes
    assert (result.runs["bad"].verdict, cause.code) == ("failed", code)
    assert words in cause.message
    assert result.runs["numpy"].verdict == "optimal"
    assert not result.agree


def test_a_missing_framework_is_a_row_with_its_install_command():
    absent = Spec("absent", "absent:Backend", requires="not_a_module", distribution="not-a-module")
    result = logitlab.compare("wine", backends=[absent, "numpy"])
    assert result.runs["absent"].verdict == "unavailable"
    assert result.runs["absent"].causes[0].fix == "pip install not-a-module"
    assert result.agree


def test_a_backend_that_writes_on_its_rows_harms_no_other():
    class Scribbler(NumpyBackend):
        name = "scribbler"

        def fit(self, problem, training):
            fit = super().fit(problem, training)
            problem.X[:] = 0
            return fit

    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 10))  # large enough to be shared, not copied
    y, before = X[:, 0] + rng.logistic(size=20_000) > 0, X.copy()
    options = {"standardize": False, "test_size": 0}
    assert logitlab.compare(X, y, backends=[Scribbler, "numpy"], **options).agree
    assert np.array_equal(X, before)


def test_large_rows_travel_as_a_file_that_is_removed():
    problem = make_problem(n=20_000, d=10)
    with shared(problem) as handle:
        assert len(handle.skeleton) < 2000
        assert np.array_equal(handle.open().X, problem.X)
    assert not os.path.exists(handle.path)


def test_workers_stay_warm_and_tensorflow_compiles_once_per_shape():
    options = {"backends": "tensorflow", "optimizer": "gd", "batch_size": 8, "steps": 50}
    first = logitlab.compare("wine", **options).runs["tensorflow"]
    second = logitlab.compare("wine", C=0.3, seed=1, **options).runs["tensorflow"]
    assert second.import_seconds == 0
    assert second.objective != first.objective

    from logitlab.backends.registry import find
    from logitlab.experiments.runner import Runner

    def traces():
        from logitlab.backends.tensorflow_loop import Shape, compiled_loop

        shape = Shape(13, 3, True, False, False, "gd", (256, 8), "float64", "cpu")
        return compiled_loop(shape)._steps.experimental_get_tracing_count()

    with Runner([find("tensorflow")]) as runner:
        assert runner.worker("tensorflow").call(traces) == 1


def test_cuda_trains_on_a_gpu_or_is_refused():
    import torch

    if torch.cuda.is_available():
        assert logitlab.compare("wine", backends="torch", device="cuda").agree
    else:
        with pytest.raises(logitlab.InputError, match="GPU"):
            logitlab.compare("wine", backends="numpy,torch", device="cuda")


def test_a_ctrl_c_that_lands_on_another_thread_ends_the_wait():
    worker = Worker()
    worker.submit(time.sleep, 600)
    threading.Timer(0.3, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        worker.result(timeout=30)
    assert worker.alive  # a timeout would have stopped it
    worker.stop()


def test_a_crash_is_seen_while_the_workers_own_child_lives():
    def crash():
        if os.fork() == 0:
            time.sleep(5)
        os._exit(3)

    worker = Worker()
    worker.call(int)
    with pytest.raises(WorkerError, match="code 3"):
        worker.call(crash, timeout=3)


def test_a_worker_that_hangs_takes_its_own_children_with_it():
    def start():
        return subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"]).pid

    worker = Worker()
    child = psutil.Process(worker.call(start))
    with pytest.raises(WorkerError, match="timed out"):
        worker.call(time.sleep, 60, timeout=0.3)
    deadline = time.monotonic() + 10
    with suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)


def test_a_crash_is_reported_in_a_program_that_ignores_its_children():
    def host():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        Worker().call(os._exit, 3)

    worker = Worker()
    with pytest.raises(WorkerError, match="Its process crashed"):
        worker.call(host)
    worker.stop()


def test_it_runs_in_a_pool_whose_workers_are_daemons():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(logitlab.compare, ["wine"], {"backends": "numpy"}).agree


def test_a_backend_that_cannot_be_pickled_is_refused():
    backend = NumpyBackend()
    backend.pointer = ctypes.pointer(ctypes.c_int())
    with pytest.raises(logitlab.InputError, match="cannot be sent"):
        logitlab.compare("wine", backends=[backend])

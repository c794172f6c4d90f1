"""A process that runs functions for its parent, so that a crash or a hang costs only itself.

loky starts it, which needs no `__main__` guard and sends functions defined in a notebook.
"""

import ctypes
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import current_process, parent_process
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Self

import cloudpickle
from loky.backend import get_context, resource_tracker
from loky.backend.utils import kill_process_tree

from ..core.errors import InputError

# Without a timeout, a worker that reports no progress for this long has hung.
LONGEST_SILENCE = 900.0
PROGRESS_SECONDS = 0.1
# A Ctrl-C that lands on another thread does not wake the one that waits.
SHORT_WAIT = 0.2
MOST_FRAMES = 8
PR_SET_PDEATHSIG = 1
QUIET_FRAMEWORKS = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",  # or TensorFlow leaves none of the GPU for torch
    "PYTHONSAFEPATH": "1",  # a user's own random.py must not stand in for the library's
}


class WorkerError(RuntimeError):
    """The function raised, or its process died or ran out of time."""

    def __init__(self, code: str, message: str, details: str = "") -> None:
        super().__init__(code, message, details)
        self.code, self.message = code, message
        self.details = details
        """The traceback, without logitlab's own frames where it has others."""

    def __str__(self) -> str:
        return f"{self.message}\n{self.details}".strip()


class Worker:
    """Runs one function at a time: `submit` it, then ask for its `result`."""

    def __init__(self) -> None:
        context = get_context("loky")
        self.connection, theirs = context.Pipe()
        from_main_thread = threading.current_thread() is threading.main_thread()
        arguments = (theirs, os.getpid(), from_main_thread)
        self._process = context.Process(
            target=_serve, args=arguments, daemon=True, env=QUIET_FRAMEWORKS
        )
        # A daemon, such as a pool's worker, may have no children lest they outlive it. Ours do not.
        current_process().daemon = False
        _start_deaf_to_ctrl_c(self._process)
        theirs.close()
        self.busy = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def alive(self) -> bool:
        return not self.connection.closed and bool(self._process.is_alive())

    def submit(self, function: Callable[..., Any], *args: Any) -> None:
        try:
            message = cloudpickle.dumps((function, args))
        except Exception as error:  # each kind of object refuses in its own way
            raise InputError(f"Your code cannot be sent to a worker process: {error}") from error
        self.busy = True
        with suppress(OSError):  # if it has died, `result` says how
            self.connection.send_bytes(message)

    def result(
        self, timeout: float | None = None, on_progress: Callable[[Any], None] | None = None
    ) -> Any:
        """Raises WorkerError, or the function's own InputError."""
        deadline = time.monotonic() + (timeout or LONGEST_SILENCE)
        while True:
            kind, value = self._receive(deadline, timeout)
            if kind != "progress":
                break
            if on_progress:
                on_progress(value)
            if timeout is None:
                deadline = time.monotonic() + LONGEST_SILENCE
        self.busy = False
        if kind == "error":
            raise value
        return value

    def call(self, function: Callable[..., Any], *args: Any, timeout: float | None = None) -> Any:
        self.submit(function, *args)
        return self.result(timeout)

    def stop(self) -> None:
        if self._process.is_alive():
            kill_process_tree(self._process)  # the user's code may have started processes too
        self._process.join()
        self.connection.close()
        self.busy = False

    def _receive(self, deadline: float, timeout: float | None) -> tuple[str, Any]:
        try:
            while time.monotonic() < deadline:
                alive = self._process.is_alive()
                if self.connection.poll(SHORT_WAIT):
                    kind, value = pickle.loads(self.connection.recv_bytes())
                    return kind, value
                if not alive:  # a child of its own holds the pipe open
                    raise EOFError
        except (EOFError, OSError):
            self._process.join(1)
            self.stop()
            raise WorkerError("crash", _obituary(self._process.exitcode)) from None
        self.stop()
        if timeout is None:
            raise WorkerError("timeout", f"It made no progress for {LONGEST_SILENCE:g} seconds.")
        raise WorkerError("timeout", f"It timed out after {timeout:g} seconds.")


def answering(connections: list[Any], seconds: float) -> list[Any]:
    """Those that have something to read, as soon as one has; none if the time runs out."""
    deadline = time.monotonic() + seconds
    while not (ready := wait(connections, SHORT_WAIT)) and time.monotonic() < deadline:
        pass
    return ready


def _obituary(exit_code: int | None) -> str:
    if exit_code is None:  # as in a program that ignores SIGCHLD
        return "Its process crashed."
    if exit_code >= 0:
        return f"Its process crashed: it exited with code {exit_code}."
    if exit_code == -9:
        return "Its process was killed, as happens when memory runs out."
    return f"Its process crashed: {signal.strsignal(-exit_code)}."


def _start_deaf_to_ctrl_c(process: Any) -> None:
    """Ctrl-C reaches the whole process group, and only the parent should answer it."""
    if sys.platform == "win32":
        process.start()
        return
    from multiprocessing import resource_tracker as standard_tracker

    for tracker in (resource_tracker, standard_tracker):  # starting one would unblock the signal
        tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        with _ctrl_c_put_off():
            process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _ctrl_c_put_off() -> Iterator[None]:
    """Another thread can still take the signal, and a half-started child prints a traceback."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    caught = []
    signal.signal(signal.SIGINT, lambda *arguments: caught.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if caught:
        handler(*caught[0])


# The rest runs in the worker.

_parent: Connection | None = None
_last_progress = 0.0


def report_progress(value: Any) -> None:
    """Pass `value` to the parent's `on_progress`, unless another went a moment ago."""
    global _last_progress
    if _parent is not None and time.monotonic() - _last_progress > PROGRESS_SECONDS:
        _last_progress = time.monotonic()
        _parent.send_bytes(pickle.dumps(("progress", value)))


def _serve(connection: Connection, parent_pid: int, from_main_thread: bool) -> None:
    global _parent
    _parent = connection
    _die_with(parent_pid, from_main_thread)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    current_process().daemon = False  # the user's code may start processes of its own
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    with suppress(EOFError, OSError):
        while True:
            connection.send_bytes(_answer(connection.recv_bytes()))
    os._exit(0)  # tearing a framework down takes a second, and helps no one


def _answer(message: bytes) -> bytes:
    try:
        function, args = pickle.loads(message)
        return bytes(cloudpickle.dumps(("result", function(*args))))
    except InputError as error:
        return pickle.dumps(("error", error))
    except BaseException as error:
        summary = traceback.format_exception_only(error)[-1].strip()
        return pickle.dumps(("error", WorkerError("exception", summary, _their_traceback(error))))


def _their_traceback(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    package = Path(__file__).parents[1]
    ours = (*(str(package / name) for name in ("core", "backends", "experiments")), "<frozen")
    theirs = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    report.stack[:] = (theirs or report.stack)[-MOST_FRAMES:]
    return "".join(report.format(chain=False)).strip()


def _die_with(parent_pid: int, from_main_thread: bool) -> None:
    # The kernel's signal works even while a framework holds the GIL, but it fires when the
    # thread that started us ends, so only the main thread's children can use it.
    if sys.platform == "linux" and from_main_thread:
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch() -> None:
        # Windows gives an orphan no new parent, and only there does loky pass a handle to wait on.
        if sys.platform == "win32" and (parent := parent_process()):
            parent.join()
        else:
            while os.getppid() == parent_pid:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

"""The user's code in its worker, as a function from data to weights."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeGuard, cast

import numpy as np

from ...core.arrays import Matrix, Theta
from ...core.errors import InputError
from ...core.explain.data import Data
from ..worker import Worker, WorkerError
from . import hosted
from .hosted import Feed, Returned
from .readings import Reading
from .signature import Signature

# The first call is of a few steps; code that has answered it is given longer.
CALL_SECONDS, IMPORT_SECONDS, LONG_SECONDS = 30.0, 20.0, 300.0
QUICK_SECONDS = 3.0


class Program:
    """Starts loading at once, so that a framework is imported while the data are read."""

    def __init__(self, code: Any, timeout: float | None) -> None:
        self.name, source, function = _locate(code)
        self.timeout = timeout
        self.feed = Feed()
        self.seconds = 0.0
        """What the last call took."""
        self.dtype = "float64"
        self.passed_over: list[str] = []
        """The statements of its file that failed."""
        self._signature: Signature | None = None
        self._answers: dict[Any, tuple[Data, Returned, float]] = {}
        self._worker = Worker()
        try:
            self._worker.submit(hosted.load, source, function)
        except InputError:
            self._worker.stop()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.stop()

    @property
    def signature(self) -> Signature:
        if self._signature is None:
            limit = (self.timeout or CALL_SECONDS) + IMPORT_SECONDS
            self._signature, self.passed_over = self._worker.result(limit)
        return self._signature

    @property
    def takes_steps(self) -> bool:
        return self.signature.takes("steps")

    @property
    def takes_lr(self) -> bool:
        return self.signature.takes("lr")

    @property
    def answered(self) -> bool:
        return bool(self._answers)

    def uses_torch(self) -> bool:
        return bool(self._worker.call(hosted.uses_torch))

    def call(
        self,
        data: Data,
        lr: float | None,
        steps: int | None,
        reading: Reading | None = None,
    ) -> Returned:
        """Raises WorkerError. A call that was made before is not repeated."""
        ones = reading.intercept if reading and reading.needs_ones else None
        lr, steps = lr if self.takes_lr else None, steps if self.takes_steps else None
        key = (id(data), self.feed, ones, lr, steps)
        if key not in self._answers:
            X = reading.rows(dense(data)) if reading else dense(data)
            arguments = (X, data.rows.y, data.n_classes, self.feed, lr, steps)
            limit = self.timeout or (LONG_SECONDS if self.answered else CALL_SECONDS)
            returned, seconds = self._worker.call(hosted.run, *arguments, timeout=limit)
            self._answers[key] = (data, returned, seconds)  # holding the data keeps its id its own
        _, returned, self.seconds = self._answers[key]
        if reading and getattr(returned.get(reading.weights), "dtype", None) == np.float32:
            self.dtype = "float32"
        return returned

    def weights(
        self, data: Data, reading: Reading, lr: float | None, steps: int | None
    ) -> Theta | None:
        """None where the code raises, or returns something else. A hang or a crash still raises."""
        with tolerating_exceptions():
            return reading.theta(self.call(data, lr, steps, reading), data.n_features)
        return None

    def affordable(self, data: Data, reading: Reading, lr: float | None, most: int) -> int:
        """The most of 10, 100, ... and `most` steps that should be quick."""
        steps = min(10, most)
        while steps < most:
            self.weights(data, reading, lr, steps)
            more = min(10 * steps, most)
            if self.seconds * more / steps > QUICK_SECONDS / (1 if more <= 1000 else 3):
                break
            steps = more
        return steps


class tolerating_exceptions(suppress):
    """Passes over an exception in the user's code, but not the end of its process."""

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        return isinstance(error, WorkerError) and error.code == "exception"


def dense(data: Data) -> Matrix:
    """Probes are dense, and so are the user's rows once they are read."""
    return cast(Matrix, data.rows.X)


def bounded(theta: Theta | None) -> TypeGuard[Theta]:
    """Whether there are weights, and they have not blown up."""
    return theta is not None and bool(np.abs(theta).max() < 1e30)


def _locate(code: Any) -> tuple[str, Any, str | None]:
    """A name to show; then the function, or its file and its name there."""
    if not isinstance(code, str | os.PathLike):
        return getattr(code, "__name__", type(code).__name__), code, None
    file, _, name = os.fspath(code).rpartition(":")
    if os.fspath(code).endswith(".py"):
        file, name = os.fspath(code), "fit"
    if not file.endswith(".py"):
        raise InputError(f"Name a Python file and a function in it, as mine.py:fit; not {code}.")
    path = Path(file).expanduser().resolve()
    try:
        path.open().close()
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    return f"{file}:{name}", str(path), name

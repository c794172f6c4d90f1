"""What a worker does for the runner: hold one backend, and train with it."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from time import perf_counter

from ..backends.base import Backend
from ..backends.registry import Spec
from ..core.fit import Fit
from ..core.training import Training
from .sharing import Handle
from .worker import report_progress

_backend: Backend


@dataclass(frozen=True)
class Loaded:
    version: str
    import_seconds: float


def load(spec: Spec) -> Loaded:
    global _backend
    began = perf_counter()
    # Importing a framework makes a million objects and no garbage, so collecting only slows it.
    gc.disable()
    with _as_if_missing(spec.unneeded):
        _backend = spec.load()
    gc.freeze()
    gc.enable()
    return Loaded(_backend.version(), perf_counter() - began)


def has_gpu() -> bool:
    return _backend.has_gpu()


def train(handle: Handle, training: Training) -> Fit | str:
    """The fit, or the backend's reason for not making it."""
    problem = handle.open()
    reason = _backend.unsupported(problem, training)
    return reason or _backend.train(problem, replace(training, on_progress=report_progress))


@contextmanager
def _as_if_missing(modules: tuple[str, ...]) -> Iterator[None]:
    hidden = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]

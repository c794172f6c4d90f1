"""Runs each backend in a worker of its own. A crash or a hang costs one row, not the run."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from ..backends.registry import Spec
from ..core.errors import InputError
from ..core.fit import Fit
from ..core.messages import Cause, Judgement, Verdict
from ..core.problem import Problem
from ..core.training import Training
from . import hosting
from .hosting import Loaded
from .sharing import Handle, shared
from .worker import Worker, WorkerError, answering

# `--timeout` is for training. Importing a framework gets at least this long.
LOAD_SECONDS = 120.0
FIXES = {
    "timeout": "Allow more time with --timeout, or take fewer steps.",
    "crash": "Run it alone, or on fewer rows, to see whether memory is the limit.",
    "exception": "Mend the error shown, or leave this backend out of --backends.",
}

Outcome = Fit | Judgement
"""A fit, or the verdict on a backend that made none."""


@dataclass
class _Host:
    """A worker and the backend in it, which may still be loading."""

    worker: Worker
    loaded: Loaded | None = None


_warm: dict[Spec, list[_Host]] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_warm.clear)


class Runner:
    """Starts its workers at once, so that they load while the data are read.

    On leaving its `with` block, they are kept warm for the next runner in this process.
    """

    def __init__(
        self,
        specs: Sequence[Spec],
        timeout: float | None = None,
        show: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.specs = {spec.name: spec for spec in specs}
        self.show = show
        """Takes a line that says what is going on."""
        self.loaded: dict[str, Loaded] = {}
        """For each backend that has trained: an import time of 0 means that it was warm."""
        self._timeout = timeout
        self._hosts = {spec.name: _host_for(spec) for spec in specs if spec.installed}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for name, host in self._hosts.items():
            training = host.worker.busy and host.loaded is not None
            if self.specs[name].reusable and host.worker.alive and not training:
                _warm.setdefault(self.specs[name], []).append(host)
            else:
                host.worker.stop()

    def run(
        self, problem: Problem, training: Training, names: Sequence[str] | None = None
    ) -> dict[str, Outcome]:
        """Train one backend at a time, once all have loaded, so that their timings are fair."""
        names = list(self.specs if names is None else names)
        if training.device == "cuda":
            self._require_gpu(names)
        outcomes: dict[str, Outcome] = dict(self.missing())
        if present := [name for name in names if name not in outcomes]:
            with shared(problem) as handle:
                for name in list(self._as_ready(present)):
                    outcomes[name] = self._train(name, handle, training)
        return {name: outcomes[name] for name in names}

    def missing(self) -> dict[str, Judgement]:
        return {
            name: _absent(
                Verdict.UNAVAILABLE,
                Cause("not_installed", f"{spec.requires} is not installed.", spec.install_command),
            )
            for name, spec in self.specs.items()
            if name not in self._hosts
        }

    def worker(self, name: str) -> Worker:
        """The backend's worker, once it has loaded; a new one if the last has died."""
        host = self._hosts[name]
        if not host.worker.alive and host.loaded:
            host.worker.stop()
            host = self._hosts[name] = _host_for(self.specs[name])
        if host.loaded is None:
            try:
                host.loaded = host.worker.result(max(self._timeout or 0, LOAD_SECONDS))
            except (WorkerError, InputError):
                host.worker.stop()
                host.loaded = Loaded("", 0.0)
                raise
            self.loaded[name] = host.loaded
        self.loaded.setdefault(name, Loaded(host.loaded.version, 0.0))
        return host.worker

    def _as_ready(self, names: list[str]) -> Iterator[str]:
        while names:
            ready = [name for name in names if self._hosts[name].loaded]
            if not ready:
                self.show(f"loading {', '.join(names)}")
                pipes = {self._hosts[name].worker.connection: name for name in names}
                ready = [pipes[pipe] for pipe in answering(list(pipes), LOAD_SECONDS)] or names
            yield names.pop(names.index(ready[0]))

    def _train(self, name: str, handle: Handle, training: Training) -> Outcome:
        self.show(f"{name}: training")
        try:
            worker = self.worker(name)
            worker.submit(hosting.train, handle, training)
            answer = worker.result(self._timeout, lambda step: self.show(f"{name}: step {step:,}"))
        except WorkerError as error:
            return failure(error)
        return outcome_of(answer)

    def _require_gpu(self, names: Sequence[str]) -> None:
        for name in self._as_ready([name for name in names if name in self._hosts]):
            with suppress(WorkerError):
                if self.worker(name).call(hosting.has_gpu):
                    return
        raise InputError(
            "--device cuda needs torch or TensorFlow with a GPU, and none of the backends asked "
            "for sees one. Leave it out to train on the CPU."
        )


def outcome_of(answer: Fit | str) -> Outcome:
    if isinstance(answer, Fit):
        return answer
    fix = "Change that option, or leave this backend out of --backends."
    return _absent(Verdict.UNSUPPORTED, Cause("unsupported", answer, fix))


def failure(error: WorkerError) -> Judgement:
    message = error.details or error.message
    return _absent(Verdict.FAILED, Cause(error.code, message, FIXES[error.code]))


def _absent(verdict: Verdict, cause: Cause) -> Judgement:
    return Judgement(verdict, (cause,))


def _host_for(spec: Spec) -> _Host:
    with suppress(IndexError):  # none is left, perhaps because another thread took the last
        while spec.reusable:
            host = _warm.get(spec, []).pop()
            if host.worker.alive:
                return host
    host = _Host(Worker())
    host.worker.submit(hosting.load, spec)
    return host

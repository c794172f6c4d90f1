"""Runs the conformance checks on a backend, in a worker of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..backends.conformance import CHECKS, Check, Status
from ..backends.registry import find
from ..core.errors import InputError
from ..core.fit import Fit
from ..core.messages import Verdict
from ..core.problem import Problem
from ..core.training import Training
from .runner import Runner

SECONDS_PER_CHECK = 60.0


@dataclass(frozen=True)
class Checked:
    name: str
    status: Status
    detail: str


class _NoFit(Exception):
    pass


def conformance(backend: Any, checks: Sequence[Check] = CHECKS) -> Iterator[Checked]:
    spec = find(backend)
    if not spec.installed:
        raise InputError(f"{spec.requires} is not installed: {spec.install_command}")
    with Runner([spec], SECONDS_PER_CHECK) as runner:

        def train(problem: Problem, training: Training) -> Fit | str:
            outcome = runner.run(problem, training)[spec.name]
            if isinstance(outcome, Fit):
                return outcome
            if outcome.verdict == Verdict.FAILED:
                raise _NoFit(outcome.causes[0])
            return outcome.causes[0].message

        for check in checks:
            try:
                yield Checked(check.name, *check.run(train))
            except _NoFit as error:
                (cause,) = error.args
                yield Checked(check.name, "failed", cause.message.splitlines()[-1])
                if cause.code == "timeout":  # the rest would each take as long
                    return

"""Train one logistic regression in four frameworks, and learn why they differ."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Absolute imports here alone: pytest also loads this file under the checkout's folder name.
if TYPE_CHECKING:
    from logitlab.backends.base import Backend as Backend
    from logitlab.core.errors import InputError as InputError
    from logitlab.core.fit import Fit as Fit
    from logitlab.core.problem import Problem as Problem
    from logitlab.core.trace import Trace as Trace
    from logitlab.core.training import Training as Training
    from logitlab.experiments.check.agreement import assert_agree as assert_agree
    from logitlab.experiments.check.code import check as check
    from logitlab.experiments.check.loss import check_loss as check_loss
    from logitlab.experiments.compare import compare as compare
    from logitlab.experiments.cv.run import cv as cv
    from logitlab.experiments.estimator import LogitClassifier as LogitClassifier
    from logitlab.experiments.explain import explain as explain
    from logitlab.experiments.fit import fit as fit
    from logitlab.experiments.report.saved import load as load
    from logitlab.experiments.reproduce.run import reproduce as reproduce

# Loaded on first use, so that `import logitlab` and `logitlab --help` are quick.
_HOMES = {
    "Backend": "backends.base",
    "Fit": "core.fit",
    "InputError": "core.errors",
    "LogitClassifier": "experiments.estimator",
    "Problem": "core.problem",
    "Trace": "core.trace",
    "Training": "core.training",
    "assert_agree": "experiments.check.agreement",
    "check": "experiments.check.code",
    "check_loss": "experiments.check.loss",
    "compare": "experiments.compare",
    "cv": "experiments.cv.run",
    "explain": "experiments.explain",
    "fit": "experiments.fit",
    "load": "experiments.report.saved",
    "reproduce": "experiments.reproduce.run",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'logitlab' has no attribute {name!r}")
    return getattr(import_module(f"logitlab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""The other solvers, each set to logitlab's objective at C = 1."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

from ...core.problem import Problem

MAX_ITER = 100_000
MAX_HESSIAN = 5000


@dataclass(frozen=True)
class Peer:
    name: str
    module: str
    estimator: Callable[[int, float, float], Any]
    """From the number of rows, the L1 ratio and the tolerance."""
    penalties: tuple[str, ...] = ("l2",)
    multinomial: bool = False
    forms_hessian: bool = False
    first_digits: int = 2
    """Of the first tolerance to try."""

    @property
    def installed(self) -> bool:
        return find_spec(self.module) is not None

    def suits(self, problem: Problem) -> bool:
        return (
            ("l1" if problem.l1 else "l2") in self.penalties
            and (self.multinomial or problem.n_classes == 2)
            and not (self.forms_hessian and problem.zeros().size > MAX_HESSIAN)
        )


def _sklearn(solver: str, n: int, l1_ratio: float, tol: float) -> Any:
    from sklearn.linear_model import LogisticRegression

    # liblinear penalises the intercept; scaled like this, too little to matter.
    return LogisticRegression(
        solver=solver,
        l1_ratio=l1_ratio,
        tol=tol,
        max_iter=MAX_ITER,
        intercept_scaling=10,
        random_state=0,
    )


def _intelex(n: int, l1_ratio: float, tol: float) -> Any:
    from sklearnex.linear_model import LogisticRegression

    return LogisticRegression(tol=tol, max_iter=MAX_ITER)


def _glum(n: int, l1_ratio: float, tol: float) -> Any:
    from glum import GeneralizedLinearRegressor

    return GeneralizedLinearRegressor(
        family="binomial", alpha=1 / n, l1_ratio=l1_ratio, gradient_tol=tol
    )


def _skglm(n: int, l1_ratio: float, tol: float) -> Any:
    from skglm import SparseLogisticRegression

    return SparseLogisticRegression(alpha=1 / n, tol=tol, max_iter=1000)


def _solver(name: str, **abilities: Any) -> Peer:
    return Peer(f"scikit-learn {name}", "sklearn", partial(_sklearn, name), **abilities)


# The steadiest come first, so that their times cut the hopeless runs short.
PEERS = [
    Peer("glum", "glum", _glum, ("l2", "l1"), forms_hessian=True),
    _solver("newton-cg", multinomial=True),
    Peer("scikit-learn-intelex", "sklearnex", _intelex, multinomial=True, first_digits=-2),
    _solver("lbfgs", multinomial=True),
    _solver("newton-cholesky", multinomial=True, forms_hessian=True),
    Peer("skglm", "skglm", _skglm, ("l1",)),
    _solver("liblinear", penalties=("l2", "l1"), first_digits=1),
]

"""The job in numbers, and the software that did it: what a saved run needs to be repeated."""

import platform
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Literal, Self

import numpy as np

from ...core.options import Optimizer
from ...core.posing import Posed
from ...core.problem import Link
from ...core.training import Training


@dataclass(frozen=True)
class Recipe:
    link: Link
    C: float | None
    """None for no penalty."""
    l1_ratio: float
    l1: float
    l2: float
    intercept: bool
    class_weights: list[float] | None
    standardize: bool
    sparse: bool
    on_cluster: bool
    optimizer: Optimizer
    lr: float
    momentum: float
    batch_size: int | None
    init: Literal["zeros", "ones", "normal"]
    seed: int
    dtype: Literal["float64", "float32"]

    @classmethod
    def of(
        cls,
        posed: Posed,
        training: Training,
        init: Literal["zeros", "ones", "normal"],
        standardize: bool,
    ) -> Self:
        problem = posed.problem
        return cls(
            link=problem.link,
            C=problem.C if problem.penalised else None,
            l1_ratio=problem.l1_ratio,
            l1=problem.l1,
            l2=problem.l2,
            intercept=bool(problem.intercept),
            class_weights=None if posed.class_weights is None else posed.class_weights.tolist(),
            standardize=bool(standardize),
            sparse=problem.sparse,
            on_cluster=not problem.in_memory,
            optimizer=training.optimizer,
            lr=float(training.lr),
            momentum=float(training.momentum),
            batch_size=training.batch_size and int(training.batch_size),
            init=init,
            seed=int(training.seed),
            dtype=training.dtype,
        )


def versions(frameworks: Iterable[tuple[str, str | None]] = ()) -> dict[str, str]:
    """Of logitlab, Python and NumPy, and of those frameworks that have one."""
    ours = {"logitlab": _version(), "python": platform.python_version(), "numpy": np.__version__}
    return ours | {name: str(version) for name, version in frameworks if version}


@cache
def _version() -> str:
    from importlib.metadata import version

    return version("logitlab")

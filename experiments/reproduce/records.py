"""What a tutorial's rerun keeps: its runs, and its claims."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...core.arrays import Matrix, Theta, Vector
from ...core.curves import Curve
from ...core.messages import Cause, Verdict


@dataclass(frozen=True)
class Trained:
    """One backend's run of one recipe. Where it made no fit, all after `causes` is None."""

    recipe: str
    backend: str
    verdict: Verdict
    causes: tuple[Cause, ...]
    coef: Matrix | None = None
    intercept: Vector | None = None
    train_accuracy: float | None = None
    test_accuracy: float | None = None
    curve: Curve | None = None

    @property
    def theta(self) -> Theta | None:
        if self.coef is None or self.intercept is None:
            return None
        return np.vstack([self.coef.T, self.intercept])

    @property
    def objective(self) -> float | None:
        return self.curve.objective[-1] if self.curve else None

    def distance(self, theta: Theta | None) -> float | None:
        """The largest difference in any weight."""
        if self.theta is None or theta is None:
            return None
        return float(np.abs(self.theta - theta).max())


@dataclass(frozen=True)
class Claim:
    name: str
    expected: float
    obtained: float | None
    tolerance: float
    result: Literal["pass", "fail", "not run"]
    """`not run`: it needs a framework that is not installed."""

    @classmethod
    def of(
        cls, name: str, expected: float, obtained: Any, tolerance: float, *needs: Trained
    ) -> "Claim":
        if any(run.verdict == Verdict.UNAVAILABLE for run in needs):
            return cls(name, expected, None, tolerance, "not run")
        if obtained is None or any(run.theta is None for run in needs):
            return cls(name, expected, None, tolerance, "fail")
        held = abs(obtained - expected) <= tolerance
        return cls(name, expected, float(obtained), tolerance, "pass" if held else "fail")


@dataclass(frozen=True)
class Cells:
    """How many rows of each class lie in each cell of a coarse grid: never the rows themselves."""

    centres: Matrix
    labels: tuple[int, ...]
    counts: tuple[int, ...]


@dataclass(frozen=True)
class Tutorial:
    name: Literal["iris", "testset"]
    runs: Sequence[Trained]
    claims: Sequence[Claim]
    stand_in: bool = False
    """Whether made-up rows stood in for the post's file."""
    cells: Cells | None = None

    def of(self, recipe: str) -> list[Trained]:
        return [run for run in self.runs if run.recipe == recipe]

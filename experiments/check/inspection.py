"""The answer to the first question: is the code correct, and what does it do?"""

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np

from ...core.arrays import Vector
from ...core.messages import Cause
from .readings import Reading
from .rules import Rule

Code: TypeAlias = Literal["correct", "faulty", "undecided"]


@dataclass(frozen=True)
class Inspection:
    causes: tuple[Cause, ...]
    reading: Reading
    rule: Rule
    strengths: Vector = field(default_factory=lambda: np.zeros(3))
    """L2, L2 on the intercept, and L1, on the user's number of rows."""
    optimizer: str | None = None
    """A key of OPTIMIZERS, where the steps were matched."""
    batch: int | None = None
    """The rows of a probe that made a single batch, for code that takes batches."""
    rough: bool = False
    """Whether the evidence was too noisy to show a weak penalty."""

    @property
    def code(self) -> Code:
        if self.has("undecided"):
            return "undecided"
        return "faulty" if self.causes else "correct"

    def has(self, *codes: str) -> bool:
        return any(cause.code in codes for cause in self.causes)

    def because(self, *causes: Cause) -> "Inspection":
        return replace(self, causes=causes)

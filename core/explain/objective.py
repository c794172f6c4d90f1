"""The description of an objective that someone may have minimised, on purpose or not."""

import math
from dataclasses import dataclass, fields
from typing import Any, Literal

from ..problem import Link, Problem


@dataclass(frozen=True, kw_only=True)
class Objective:
    """The defaults are the textbook's: the mean log loss of the features as they are."""

    loss: str = "logistic"
    """A key of `candidates.LOSSES`."""
    multiclass: Link = "binary"
    """Two classes are `multinomial` where a softmax has a weight vector for each."""
    C: float = math.inf
    l1_ratio: float = 0.0
    intercept: Literal["free", "penalized", "none"] = "free"
    """`none`: it is not trained."""
    class_weight: Literal["balanced"] | tuple[float, ...] | None = None
    scaling: Literal["none", "weights", "penalty"] = "none"
    """`weights` apply to scaled features; with `penalty` they were brought back to file units."""
    scaler: str = "standard"
    """A key of `candidates.SCALERS`; it has no effect where `scaling` is `none`."""
    flipped: bool = False
    row_weights: bool = True
    """False where the rows' weights were ignored."""

    @classmethod
    def of(cls, problem: Problem) -> "Objective":
        """A problem's own objective, on its rows as they are (class weights are row weights)."""
        return cls(
            multiclass=problem.link,
            C=problem.C,
            l1_ratio=problem.l1_ratio if problem.penalised else 0.0,
            intercept="free" if problem.intercept else "none",
        )

    @property
    def penalised(self) -> bool:
        return math.isfinite(self.C)

    def to_json(self) -> dict[str, Any]:
        weights = self.class_weight
        return {
            # A loss with a variant, `name/variant`, goes by its name.
            "loss": self.loss.partition("/")[0],
            "multiclass": self.multiclass,
            "C": self.C if self.penalised else None,
            "l1_ratio": self.l1_ratio,
            "intercept": self.intercept,
            "class_weight": list(weights) if isinstance(weights, tuple) else weights,
            "scaling": self.scaling,
            "scaler": None if self.scaling == "none" else self.scaler,
            "flipped": self.flipped,
            "row_weights": self.row_weights,
        }

    @classmethod
    def from_json(cls, record: Any) -> "Objective":
        given = {field.name: record[field.name] for field in fields(cls)}
        if isinstance(weights := given["class_weight"], list):
            given["class_weight"] = tuple(map(float, weights))
        given["C"] = math.inf if given["C"] is None else float(given["C"])
        given["scaler"] = given["scaler"] or "standard"
        return cls(**given)

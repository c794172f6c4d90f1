"""`fit`: the statistician's table. No penalty, no split, complete rows, the reference alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from ..core.data.options import DataOptions
from ..core.options import ObjectiveOptions, Options, RunOptions, SplitOptions, from_keywords
from .settings import Settings

if TYPE_CHECKING:
    from .results import Comparison


@dataclass(frozen=True, kw_only=True)
class FitDataOptions(DataOptions):
    missing: Literal["impute", "drop"] = "drop"
    """Drop rows with missing values, as R does; or fill them in, and lose the standard errors."""


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Options):
    C: float = math.inf
    """A penalty, as in scikit-learn, for data that are separable. It rules out standard errors."""
    multiclass: Literal["multinomial", "ovr"] = "multinomial"
    """For three or more classes: one softmax, or one fit per class."""
    intercept: bool = True
    """Fit an intercept."""


def fit(data: Any = "iris", y: Any = None, **options: Any) -> "Comparison":
    """Fit by maximum likelihood on all complete rows, as R's `glm` does.

    `result.inference.table` has the standard errors, p-values and odds ratios by name.
    """
    return run_fit(data, y, *from_keywords(options, FitDataOptions, ModelOptions))


def run_fit(
    source: Any,
    y: Any,
    reading: FitDataOptions,
    model: ModelOptions,
    show: Callable[[str], None] = lambda _: None,
) -> "Comparison":
    from .compare import run_comparison

    settings = Settings(
        data=reading,
        split=SplitOptions(test_size=0),
        objective=ObjectiveOptions(**vars(model)),
        run=RunOptions(backends="reference"),
    )
    return replace(run_comparison(source, y, settings, show), command="fit")

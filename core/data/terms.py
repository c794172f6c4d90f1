"""Model terms as plain data, so that applying a saved one never evaluates Python."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Vector

Expression: TypeAlias = str | float | tuple[Any, ...]
"""A column's name, a constant, or (operation, argument, ...)."""

FUNCTIONS = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sin": np.sin,
    "cos": np.cos,
}
OPERATIONS: dict[str, np.ufunc] = {
    **FUNCTIONS,
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}


@dataclass(frozen=True)
class Factor:
    label: str
    expression: Expression
    with_baseline: bool = False
    """A category gives a column for its baseline too, as in R's `a:b` without `b`."""


@dataclass(frozen=True)
class Term:
    """The product of its factors, once for each combination of their levels."""

    label: str
    factors: tuple[Factor, ...]


def evaluate(expression: Expression, column: Callable[[str], Vector]) -> Any:
    if not isinstance(expression, tuple):
        return column(expression) if isinstance(expression, str) else expression
    operation, *arguments = expression
    with np.errstate(all="ignore"):
        result = OPERATIONS[operation](*(evaluate(part, column) for part in arguments))
    return np.asarray(result, dtype=np.float64)


def columns_in(expression: Expression) -> Iterator[str]:
    if isinstance(expression, str):
        yield expression
    elif isinstance(expression, tuple):
        for part in expression[1:]:
            yield from columns_in(part)

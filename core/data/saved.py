"""An encoding as plain JSON. What is read back is checked, and nothing in it is evaluated."""

import math
from typing import Any, TypeVar

from ..errors import InputError
from .encoding import Encoding
from .options import DataOptions
from .terms import OPERATIONS, Expression, Factor, Term, columns_in

T = TypeVar("T")


def to_json(encoding: Encoding) -> dict[str, Any]:
    terms = [
        {
            "label": term.label,
            "factors": [
                {**vars(factor), "expression": _as_lists(factor.expression)}
                for factor in term.factors
            ],
        }
        for term in encoding.terms or ()
    ]
    return {
        "columns": list(encoding.columns),
        "levels": {name: list(levels) for name, levels in encoding.levels.items()},
        "terms": terms or None,
        "fills": list(encoding.fills),
        "layout": list(encoding.layout),
        "target": encoding.reading.target,
        "code_page": encoding.reading.encoding,
        "decimal": encoding.reading.decimal,
        "na_values": list(encoding.reading.na_values or ()),
        "units": dict(encoding.units),
    }


def from_json(document: Any) -> Encoding:
    try:
        target, terms = document["target"], document["terms"]
        units = _typed(document.get("units", {}), dict)
        encoding = Encoding(
            _names(document["columns"]),
            {name: _names(levels) for name, levels in _typed(document["levels"], dict).items()},
            None if terms is None else tuple(map(_term, _typed(terms, list))),
            tuple(map(_number, _typed(document["fills"], list))),
            _names(document["layout"]),
            DataOptions(
                target=None if target is None else _typed(target, str),
                encoding=document.get("code_page"),
                decimal=document["decimal"],
                na_values=_names(document["na_values"]) or None,
            ),
            {name: _typed(unit, str) for name, unit in units.items()},
        )
        _check(encoding)
    except KeyError as error:
        raise InputError(f"The saved encoding is damaged: it lacks {error}.") from error
    except (TypeError, ValueError, IndexError, OverflowError, RecursionError) as error:
        raise InputError(f"The saved encoding is damaged: {error}.") from error
    return encoding


def _check(encoding: Encoding) -> None:
    columns = set(encoding.columns)
    if not columns or encoding.terms == () or not columns <= set(encoding.layout or columns):
        raise ValueError("its columns do not match")
    sparse = not (encoding.fills or encoding.levels or encoding.terms)
    fills = {} if sparse else dict(zip(encoding.columns, encoding.fills, strict=True))
    for name, levels in encoding.levels.items():
        if fills[name] not in range(len(levels)):
            raise ValueError(f"{name!r} is filled with a level that it does not have")
    for term in encoding.terms or ():
        for factor in term.factors:
            used = set(columns_in(factor.expression))
            allowed = columns - (
                set(encoding.levels) if isinstance(factor.expression, tuple) else set()
            )
            if not used or not used <= allowed:
                raise ValueError(f"{factor.label!r} does not match the columns")
    encoding.require_size(1)


def _typed(value: Any, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{type(value).__name__} stands where {kind.__name__} should")
    return value


def _names(value: Any) -> tuple[str, ...]:
    names = tuple(_typed(name, str) for name in _typed(value, list))
    if len(set(names)) < len(names):
        raise ValueError("a name is repeated")
    return names


def _number(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError("a number is not finite")
    return float(value)


def _term(value: Any) -> Term:
    factors = tuple(
        Factor(
            _typed(factor["label"], str),
            _expression(factor["expression"]),
            _typed(factor["with_baseline"], bool),
        )
        for factor in _typed(value["factors"], list)
    )
    if not factors:
        raise ValueError("a term is empty")
    return Term(_typed(value["label"], str), factors)


def _expression(value: Any, depth: int = 0) -> Expression:
    if not isinstance(value, list):
        return value if isinstance(value, str) else _number(value)
    operation, *arguments = value
    if operation not in OPERATIONS or OPERATIONS[operation].nin != len(arguments) or depth > 200:
        raise ValueError("a term uses an unknown operation")
    return (operation, *(_expression(part, depth + 1) for part in arguments))


def _as_lists(expression: Expression) -> Any:
    return list(map(_as_lists, expression)) if isinstance(expression, tuple) else expression

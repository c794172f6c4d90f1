"""Results as strict JSON, and back."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from typing import Any, TypeVar, get_origin

import numpy as np

from .errors import InputError

T = TypeVar("T")

FORMAT = 1


def plain(value: Any) -> Any:
    """Dataclasses, arrays and tuples as dicts and lists; a number that is not finite as None."""
    if isinstance(value, np.ndarray | np.generic):
        finite = value.dtype.kind in "biuf" and np.isfinite(value).all()
        return value.tolist() if finite else plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    return value


def dumps(document: Any) -> str:
    return json.dumps(plain(document), allow_nan=False)


def decode(kind: type[T], document: Any) -> T:
    """Undo `plain` for a dataclass, by its annotations, or raise InputError.

    An array comes back as float64, null as NaN where a float must stand, and a field whose class
    has a `from_json` through that. Extra keys are ignored.
    """
    import cattrs

    try:
        decoded: T = _decoder(kind)(document, kind)  # type: ignore[arg-type]
    except cattrs.BaseValidationError as error:
        raise InputError(cattrs.transform_error(error, format_exception=_why)[0]) from error
    return decoded


@cache
def _decoder(kind: Any) -> Any:
    from cattrs import Converter
    from cattrs.gen import make_dict_structure_fn

    converter = Converter()
    for scalar in (str, int, bool, float):
        converter.register_structure_hook(scalar, _scalar)
    converter.register_structure_hook_func(
        lambda hint: np.ndarray in (hint, get_origin(hint)),
        lambda value, _: np.array(value, dtype=np.float64),
    )
    converter.register_structure_hook_func(
        lambda hint: hasattr(hint, "from_json"), lambda value, hint: hint.from_json(value)
    )
    return make_dict_structure_fn(kind, converter)


def _scalar(value: Any, kind: type) -> Any:
    if issubclass(kind, Enum):
        return kind(value)
    if kind is float and value is None:
        return math.nan
    # A whole number stays whole, so that saving again gives the same text.
    if type(value) is not kind and not (kind is float and type(value) is int):
        raise TypeError(f"{type(value).__name__} stands where {kind.__name__} should")
    if type(value) is int and abs(value) >= 2**63:
        raise ValueError("a number is too large")
    return value


def _why(error: BaseException, _: type | None) -> str:
    return "a value is missing" if isinstance(error, KeyError) else str(error).rstrip(".")

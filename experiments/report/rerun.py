"""What to type to repeat a run. Users' text is quoted for the shell, or written as a literal."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from ...core.data.options import DataOptions
from ...core.options import ObjectiveOptions, SplitOptions, as_argument
from ..fit import FitDataOptions, ModelOptions
from ..results import Comparison
from ..settings import Settings

# How `Settings.record` notes an array, a frame or a class, which it does not keep.
OBJECT = re.compile(r"<\w+>")


def command_of(result: Comparison) -> str | None:
    """None if the data or an option were Python objects, which a command line cannot take."""
    options = _chosen(result, _defaults(result.command))
    objects = (_is_object(result, value) or isinstance(value, dict) for value in options.values())
    if result.source is None or any(objects):
        return None
    source = f"./{result.source}" if result.source.startswith("-") else result.source
    words = ["logitlab", result.command, source]
    for name, value in options.items():
        option, equals, text = as_argument(name, value).partition("=")
        apart = text and not text.startswith("-")  # or it would be taken for an option
        words += [option, text] if apart else [option + equals + text]
    return shlex.join(words)


def python_call(result: Comparison) -> str:
    defaults = _defaults(result.command)
    if result.from_model:  # it states the objective, and whether it is fitted sets the usual split
        stated = {option.name for option in fields(ObjectiveOptions)}
        defaults = {name: defaults[name] for name in defaults if name not in stated}
        defaults["test_size"] = None
    arguments = ["model"] * result.from_model + [*_arguments(result, _chosen(result, defaults))]
    return f"result = logitlab.{result.command}({', '.join(arguments)})"


def rows_arguments(result: Comparison) -> list[str]:
    """The arguments of `training_rows` that give the rows on which this run trained."""
    names = [option.name for group in (DataOptions, SplitOptions) for option in fields(group)]
    defaults = _defaults("compare")
    return list(_arguments(result, _chosen(result, {name: defaults[name] for name in names})))


def _defaults(command: str) -> dict[str, Any]:
    defaults = Settings().record()
    if command == "compare":
        return defaults
    own = vars(FitDataOptions()) | vars(ModelOptions())
    return own | {"C": "inf"}


def _chosen(result: Comparison, defaults: dict[str, Any]) -> dict[str, Any]:
    """The options that differ from their defaults. Only known names are taken from a saved run."""
    settings = dict(result.settings)
    if result.source is None and _holds_target(result) and not settings.get("formula"):
        settings["target"] = result.data.target
    return {
        name: settings[name]
        for name, default in defaults.items()
        if settings.get(name, default) != default
    }


def _arguments(result: Comparison, options: dict[str, Any]) -> Iterator[str]:
    if result.source is not None:
        yield repr(result.source)
    else:
        yield "data" if _holds_target(result) else "X, y"
    for name, value in options.items():
        if _is_object(result, value):
            yield f"{name}={name}"
        else:
            yield 'C=float("inf")' if (name, value) == ("C", "inf") else f"{name}={value!r}"


def _holds_target(result: Comparison) -> bool:
    return result.data.target in result.encoding.layout


def _is_object(result: Comparison, value: Any) -> bool:
    named = (*result.encoding.layout, *result.data.classes)
    return isinstance(value, str) and bool(OBJECT.fullmatch(value)) and value not in named

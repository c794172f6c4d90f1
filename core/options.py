"""Every option, declared once for the command line, the Python API and a TOML file.

This file imports nothing heavy: `--help` and usage errors need only it.
"""

import csv
import difflib
import io
import math
import tomllib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args, get_origin

from .errors import InputError

# Python callers may pass more than a command line can.
if TYPE_CHECKING:
    Names: TypeAlias = str | Sequence[str]
    TextOrObject: TypeAlias = Any
else:
    Names = TextOrObject = str

Optimizer: TypeAlias = Literal["gd", "nesterov", "adam", "lbfgs"]


def as_names(value: Names | None) -> tuple[str, ...]:
    """A list as it is, or text cut at its commas. Double quotes protect a name that holds one."""
    if value is None:
        return ()
    if isinstance(value, str):
        value = [name.strip() for name in next(csv.reader([value], skipinitialspace=True), [])]
    return tuple(str(name) for name in value if name != "")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_argument(key: str, value: Any) -> str:
    """An option as the command line spells it; empty for a flag that is off."""
    if value is False and key in ("stratify", "intercept", "standardize"):
        return flag(f"no_{key}")
    if isinstance(value, bool) and key != "positive":
        return flag(key) if value else ""
    if isinstance(value, list):
        csv.writer(line := io.StringIO(), lineterminator="").writerow(value)
        value = line.getvalue()
    return f"{flag(key)}={value}"


def require_number(
    name: str, value: Any, low: float, high: float = math.inf, *, ends: str = "[)"
) -> None:
    """Refuse a value outside an interval; `ends` gives its brackets. None means not set."""
    if value is None:
        return
    inside = isinstance(value, Real) and (
        low < float(value) < high
        or (ends[0] == "[" and float(value) == low)
        or (ends[1] == "]" and float(value) == high)
    )
    if not inside:
        wanted = f"{'at least' if ends[0] == '[' else 'above'} {low:g}"
        if high < math.inf:
            wanted += f" and {'at most' if ends[1] == ']' else 'below'} {high:.10g}"
        raise InputError(f"{flag(name)} must be a number {wanted}, not {value!r}.")


def require_count(name: str, value: Any, low: int, high: float = math.inf) -> None:
    if value is not None and not isinstance(value, Integral):
        raise InputError(f"{flag(name)} must be a whole number, not {value!r}.")
    require_number(name, value, low, high)


def _require_kind(name: str, kind: Any, value: Any) -> None:
    """Refuse what the annotation alone rules out."""
    if kind in (int, float) and value is None:
        raise InputError(f"{flag(name)} must be a number, not None.")
    if (choices := _choices(kind)) and not _is_one_of(value, *choices):
        listed = ", ".join(map(str, choices))
        raise InputError(f"{flag(name)} must be one of {listed}; not {value!r}.")


@cache
def _choices(kind: Any) -> tuple[Any, ...]:
    if kind is bool:
        return True, False
    return get_args(kind) if get_origin(kind) is Literal else ()


def _is_one_of(value: Any, *choices: Any) -> bool:
    """Unlike `in`, it can be asked of an array."""
    return isinstance(value, Hashable) and value in choices


@dataclass(frozen=True, kw_only=True)
class Options:
    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            _require_kind(field.name, field.type, value)
            # NumPy's numbers have a precision of their own, which would spread to the training.
            if isinstance(value, Real) and hasattr(value, "item"):
                object.__setattr__(self, field.name, value.item())
        self.validate()

    def validate(self) -> None:
        """Raise InputError for a value that no data could make right."""


@dataclass(frozen=True, kw_only=True)
class SplitOptions(Options):
    test_size: float = 0.2
    """Share of rows held out for testing; 0 trains on all rows."""
    seed: int = 0
    """Seeds the split, random starts and the batch order."""
    stratify: bool = True
    """Keep the classes' shares equal in the training and test rows."""
    test: TextOrObject | None = None
    """A second file that holds the test rows."""

    def validate(self) -> None:
        require_number("test_size", self.test_size, 0, 1)
        require_count("seed", self.seed, 0, 2**32)


@dataclass(frozen=True, kw_only=True)
class ObjectiveOptions(Options):
    C: float = 1.0
    """Inverse strength of the penalty, as in scikit-learn; inf for none."""
    l1_ratio: float = 0.0
    """0 is an L2 penalty, 1 is L1, and between them is elastic net."""
    multiclass: Literal["multinomial", "ovr"] = "multinomial"
    """For three or more classes: one softmax, or one fit per class."""
    class_weight: TextOrObject | None = None
    """'balanced' weights each class by the inverse of its share."""
    intercept: bool = True
    """Fit an intercept, which is never penalised."""
    standardize: bool = True
    """Centre and scale features on the training rows."""

    def validate(self) -> None:
        require_number("C", self.C, 0, ends="(]")
        require_number("l1_ratio", self.l1_ratio, 0, 1, ends="[]")
        if isinstance(self.class_weight, Mapping):
            for weight in self.class_weight.values():
                _require_kind("class_weight", float, weight)
                require_number("class_weight", weight, 0, ends="()")
        elif not _is_one_of(self.class_weight, None, "balanced"):
            raise InputError(f"--class-weight must be 'balanced', not {self.class_weight!r}.")


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(Options):
    optimizer: Literal["auto", "gd", "nesterov", "adam", "lbfgs"] = "auto"
    """auto is gd where that will finish soon, otherwise nesterov."""
    lr: float | None = None
    """Step size. By default 1/L, which cannot diverge."""
    steps: int | None = None
    """Take exactly this many steps, with no early stop."""
    max_steps: int | None = None
    """Give up after this many steps."""
    tol: float | None = None
    """Stop at this gradient norm. By default, one that reaches the optimum."""
    batch_size: int | None = None
    """Rows per step. By default, all."""
    init: Literal["zeros", "ones", "normal"] = "zeros"
    """Starting weights, the same in every backend."""
    dtype: Literal["float64", "float32"] = "float64"
    """Precision of training. Judging is always in float64."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where torch and TensorFlow train."""
    log_every: int | None = None
    """Keep the weights every N steps. By default, log-spaced."""

    def validate(self) -> None:
        require_number("lr", self.lr, 0, ends="()")
        require_number("tol", self.tol, 0)
        for name in ("steps", "max_steps", "batch_size", "log_every"):
            require_count(name, getattr(self, name), 1, 2**31)
        if self.steps is not None and (self.max_steps, self.tol) != (None, None):
            raise InputError("--steps takes exactly that many steps: drop --max-steps and --tol.")
        if self.optimizer == "lbfgs" and (self.batch_size, self.lr) != (None, None):
            raise InputError("L-BFGS uses all rows and a line search: drop --batch-size and --lr.")


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    backends: TextOrObject | None = None
    """Of numpy,torch,tensorflow,sklearn (by default, all); a plug-in; or file.py:Class."""
    timeout: float | None = None
    """Seconds that one backend may train before it counts as failed."""
    scheduler: TextOrObject | None = None
    """Work on a Dask cluster: local, or a scheduler's address."""

    def validate(self) -> None:
        require_number("timeout", self.timeout, 0, ends="()")


def read_config(path: str | Path) -> dict[str, Any]:
    """The options in a TOML file, by their Python names."""
    try:
        table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the config file {path}: {error}") from error
    return _positive_form({key.replace("-", "_"): value for key, value in table.items()})


def _positive_form(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """`no_intercept=True`, as the command line spells it, means `intercept=False`."""
    positive = {}
    for key, value in keywords.items():
        if key.startswith("no_"):
            _require_kind(key, bool, value)
            key, value = key.removeprefix("no_"), not value
        positive[key] = value
    return positive


def from_keywords(keywords: Mapping[str, Any], *groups: type[Options]) -> tuple[Any, ...]:
    """Deal flat keywords, over those of a `config` file, out to one instance of each group."""
    given = _positive_form(keywords)
    if (config := given.pop("config", None)) is not None:
        given = read_config(config) | given
    names = [[field.name for field in fields(group)] for group in groups]
    known = [name for own in names for name in own]
    for key in given.keys() - set(known):
        near = difflib.get_close_matches(key, known, n=1)
        hint = f"Did you mean {near[0]!r}?" if near else f"The options are {', '.join(known)}."
        raise InputError(f"Unknown option {key!r}. {hint}")
    return tuple(
        group(**{name: given[name] for name in own if name in given})
        for group, own in zip(groups, names, strict=True)
    )

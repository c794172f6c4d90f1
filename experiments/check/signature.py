"""Which of a function's parameters takes the rows, the labels, the step size and the steps."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ...core.errors import InputError

_COUNTED = r"(steps?|iters?|iterations?|its|itrs?|epochs?|cycles?|rounds|passes|loops|updates)"
_SUFFIX = r"(train(ing)?|tr|in|data|mat(rix)?|matin|np|arr(ay)?)?"
_START = r"(init(ial)?|start)?{}(0|in|init|start)?"
# Names are matched in lower case and without underscores. An earlier entry chooses first, so that
# `alpha` is the step size only where nothing else is.
NAMES = (
    ("X", rf"(train)?(xs?|features?|inputs?|data){_SUFFIX}"),
    ("y", rf"(train|class)?(ys?|labels?|targets?){_SUFFIX}|ytrue"),
    ("lr", r"(init(ial)?|base)?(lr|l(earn(ing)?)?rate|eta|steps?size|steplength|rate)0?"),
    ("steps", rf"(n|nb|no|num|number|max|total|train(ing)?)?(of)?(?!step$){_COUNTED}(num|count)?"),
    ("lr", r"step|alpha"),
    ("steps", r"maxit|step"),
    ("lr", r"gamma"),
    ("penalty", r"(l2|reg)?(la?mb?da?a?|lamb?|l2|reg|alpha|weightdecay|wd)(reg|l2|strength)?"),
    ("C", r"c"),
    ("batch size", r"(mini)?batch(size)?|bs"),
    ("momentum", r"momentum|beta1?"),
    ("seed", r"seed|randomstate"),
    ("rng", r"rng"),
    ("tolerance", r"tol(erance)?"),
    ("verbose", r"verbose|print(cost|loss)"),
    ("classes", r"(n|num)(classes|labels)|k"),
    ("features", r"(n|num)features|(input)?dim"),
    ("weights", _START.format("(w|weights?|theta)")),
    ("bias", _START.format("(b|bias)")),
)
FILLERS: dict[str, Any] = {
    "penalty": 0.01,
    "C": 1.0,
    "batch size": 32,
    "momentum": 0.9,
    "seed": 0,
    "tolerance": 1e-10,
    "verbose": False,
    "bias": 0.0,
}
"""What a parameter without a default is given."""


@dataclass(frozen=True)
class Signature:
    roles: Mapping[str, str]
    """For each parameter that is given a value, what it stands for."""
    lr: float | None
    """The function's own default, as is `steps`."""
    steps: int | None

    def takes(self, role: str) -> bool:
        return role in self.roles.values()

    @property
    def filled(self) -> list[str]:
        return [f"{name}={FILLERS[role]}" for name, role in self.roles.items() if role in FILLERS]

    def call(self, code: Any, given: Mapping[str, Any]) -> Any:
        """Call a function; or make an object of a class, call its `fit`, and return both."""
        values = {**FILLERS, "rng": np.random.default_rng(0), **given}
        named = {name: values[role] for name, role in self.roles.items()}
        if inspect.ismethod(code):  # its object keeps the weights
            return _call(code, named), code.__self__
        if not isinstance(code, type):
            return _call(code, named)
        model = _call(code, named)
        return _call(model.fit, named), model


def read_signature(code: Any) -> Signature:
    parameters = _parameters(code)
    if isinstance(code, type) and hasattr(code, "fit"):
        parameters |= dict(list(_parameters(code.fit).items())[1:])
    found: dict[str, str] = {}
    for role, pattern in NAMES:
        for name, parameter in parameters.items():
            free = role not in found and name not in found.values()
            named = re.fullmatch(pattern, name.lower().replace("_", ""))
            if free and named and _suits(role, parameter.default):
                found[role] = name
    # What no name gave away goes by position, as in fit(X, y, lr, steps).
    for role in ("X", "y", "lr", "steps"):
        rest = [p for name, p in parameters.items() if name not in found.values()]
        rest = [p for p in rest if _suits(role, p.default) and (p.default is p.empty or _brief(p))]
        if role not in found and rest:
            found[role] = rest[0].name
    required = [name for name, p in parameters.items() if p.default is p.empty]
    if unknown := [name for name in required if name not in found.values()]:
        raise InputError(
            f"Cannot tell what to pass for {', '.join(unknown)}. Give it a default, or wrap your "
            "code in a function fit(X, y, lr, steps)."
        )
    if isinstance(code, type) and not hasattr(code, "fit") and "y" not in found:
        raise InputError(
            f"{code.__name__} has no fit. Name its method: FILE.py:{code.__name__}.train."
        )
    if not {"X", "y"} <= found.keys():
        raise InputError("The function must take the rows and labels: fit(X, y, lr, steps).")
    lr, steps = (
        parameters[found[role]].default if role in found else None for role in ("lr", "steps")
    )
    always = ("X", "y", "lr", "steps")
    return Signature(
        {name: role for role, name in found.items() if role in always or name in required},
        float(lr) if isinstance(lr, Real) and float(lr) > 0 else None,
        int(steps) if isinstance(steps, int | float) and 1 <= steps < 2**31 else None,
    )


def _brief(parameter: inspect.Parameter) -> bool:
    """A letter with a default may be either number. A longer name would have said so."""
    return len(parameter.name) == 1 and isinstance(parameter.default, Real)


def _suits(role: str, default: Any) -> bool:
    if default is inspect.Parameter.empty or default is None:
        return True
    if role in ("lr", "steps"):
        if isinstance(default, bool) or not isinstance(default, Real):
            return False
        count = float(default) >= 1 and (isinstance(default, Integral) or float(default) >= 100)
        return count if role == "steps" else default == 1 or not count
    return role not in ("X", "y")


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        listed = inspect.signature(function).parameters
    except (TypeError, ValueError) as error:
        raise InputError(f"Give a function fit(X, y, lr, steps), not {function!r:.60}.") from error
    return {n: p for n, p in listed.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def _call(function: Callable[..., Any], values: Mapping[str, Any]) -> Any:
    parameters = _parameters(function)
    placed = [name for name, p in parameters.items() if p.kind == p.POSITIONAL_ONLY]
    named = {name: values[name] for name in parameters if name in values and name not in placed}
    return function(*(values.get(name, parameters[name].default) for name in placed), **named)

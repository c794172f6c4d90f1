"""What a worker does for `check`: hold the user's code, and call it repeatably."""

import inspect
import os
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from time import perf_counter
from typing import Any, Literal, TypeAlias

import numpy as np
from loky import cpu_count

from ...core.arrays import Indices, Matrix
from .script import load_script
from .signature import Signature, read_signature

Returned: TypeAlias = dict[str, Matrix]
"""Every array or number in what the code returned, by where it was found."""
DEEPEST = 4
FRAMEWORKS = {"torch", "keras", "tensorflow"}
THREADED_CELLS = 100_000


@dataclass(frozen=True)
class Feed:
    """The form in which the code is given its rows and labels."""

    labels: Literal["classes", "signed", "one-hot"] = "classes"
    label_type: str = "float64"
    column: bool = False
    """Whether y is (n, 1)."""
    row_type: str = "float64"
    container: str = "numpy"
    turned: bool = False
    """Whether each example is a column: X is (d, n), and y is (1, n)."""
    column_start: bool = False
    """Whether starting weights, for code that asks for them, are (d, 1)."""

    def arrays(self, X: Matrix, classes: Indices, n_classes: int) -> tuple[Any, Any]:
        codes = {"classes": np.arange(n_classes), "signed": np.array([-1, 1])}
        y = codes.get(self.labels, np.eye(n_classes))[classes].astype(self.label_type)
        X, y = X.astype(self.row_type), y[:, None] if self.column else y
        if self.turned:
            X, y = X.T, np.atleast_2d(y.T)
        if self.container == "torch":
            import torch

            return torch.from_numpy(X), torch.from_numpy(y)
        if self.container == "pandas":
            import pandas as pd

            return pd.DataFrame(X), pd.Series(y) if y.ndim == 1 else y
        return (X.tolist(), y.tolist()) if self.container == "lists" else (X, y)


class FewSteps(int):
    """A count of which a tenth is still 1, for loops that print every `steps // 10`."""

    def __floordiv__(self, parts: Any) -> int:
        return max(int(int(self) // parts), 1)

    def __truediv__(self, parts: Any) -> float:
        return max(float(int(self) / parts), 1.0)

    def __mul__(self, share: Any) -> Any:
        return max(int(self) * share, 1) if isinstance(share, float) else int(self) * share

    __rmul__ = __mul__


_code: Any
_signature: Signature
_rewinds: list[Callable[[], Any]]


def load(code: Any, name: str | None) -> tuple[Signature, list[str]]:
    """`code` is the function itself, or the path of a file that has `name` in it."""
    global _code, _signature, _rewinds
    os.environ["MPLBACKEND"] = "agg"  # plt.show() must not wait for a window to be closed
    passed_over: list[str] = []
    if name is not None:
        code, passed_over = load_script(Path(code), name)
    if not isinstance(code, type):
        code = getattr(code, "fit", code)
    _code, _signature, _rewinds = code, read_signature(code), list(_generators(code))
    return _signature, passed_over


def uses_torch() -> bool:
    return "torch" in sys.modules


def run(
    X: Matrix, y: Indices, n_classes: int, feed: Feed, lr: float | None, steps: int | None
) -> tuple[Returned, float]:
    """What the code returned, and the seconds that it took."""

    def attempt(steps: int | None) -> Any:
        _reseed()
        rows, labels = feed.arrays(X, y, n_classes)
        d, width = X.shape[1], n_classes if n_classes > 2 else 1
        start = np.zeros((d, width) if width > 1 or feed.column_start else d)
        given = {"X": rows, "y": labels, "lr": lr, "steps": steps, "weights": start}
        return _signature.call(_code, given | {"features": d, "classes": n_classes})

    if torch := sys.modules.get("torch"):  # on a few rows, threads only wait for each other
        torch.set_num_threads(1 if X.size < THREADED_CELLS else cpu_count())
    began, seeded = perf_counter(), FRAMEWORKS & sys.modules.keys()
    try:
        returned = attempt(steps)
    except ZeroDivisionError:
        if steps is None:
            raise
        returned = attempt(FewSteps(steps))
    if FRAMEWORKS & sys.modules.keys() != seeded:  # it imported one, which had no seed this time
        return run(X, y, n_classes, feed, lr, steps)
    return dict(_numbers(returned, "", 0)), perf_counter() - began


def _reseed() -> None:
    """Give every call the same random start and the same batches, seeded or not."""
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    entropy = count(1)  # where default_rng() and RandomState() get theirs
    vars(np.random.bit_generator)["randbits"] = lambda bits: next(entropy)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)
    if keras := sys.modules.get("keras"):
        keras.utils.set_random_seed(0)
    if tensorflow := sys.modules.get("tensorflow"):
        tensorflow.random.set_seed(0)
        # A graph that the code makes for itself has no seed, and no public way to be given one.
        seeds = sys.modules["tensorflow.python.framework.random_seed"]
        vars(seeds)["get_seed"] = lambda own: (1, next(entropy) if own is None else own)
    for rewind in _rewinds:
        rewind()


def _generators(code: Any) -> Iterator[Callable[[], Any]]:
    """For each random generator that outlives a call, a function that puts it back."""
    function = getattr(code, "func", getattr(code, "fit", code))
    held = [*getattr(function, "__globals__", {}).values()]
    held += getattr(function, "__defaults__", None) or ()
    with suppress(TypeError, ValueError):
        held += inspect.getclosurevars(function).nonlocals.values()
    for item in held:
        if isinstance(item, np.random.Generator):
            yield partial(setattr, item.bit_generator, "state", item.bit_generator.state)
        elif isinstance(item, random.Random) and not isinstance(item, random.SystemRandom):
            yield partial(item.setstate, item.getstate())
        elif type(item).__name__ in ("RandomState", "Generator") and hasattr(item, "get_state"):
            yield partial(item.set_state, item.get_state())


def _numbers(value: Any, place: str, depth: int) -> Iterator[tuple[str, Matrix]]:
    if (array := _as_array(value)) is not None:
        yield place, array
    elif depth < DEEPEST:
        for key, part in _parts(value):
            yield from _numbers(part, f"{place}/{key}", depth + 1)


def _as_array(value: Any) -> Matrix | None:
    if isinstance(value, list | tuple):
        items = [_as_array(item) for item in value[:100_000]]
        arrays = [item for item in items if item is not None]
        if len(arrays) < len(items) or len({item.shape for item in arrays}) != 1:
            return None
        # A tuple is several things, unless they are plain numbers such as (w1, w2, b).
        return np.array(arrays) if isinstance(value, list) or not arrays[0].ndim else None
    if hasattr(value, "detach"):
        value = value.detach().cpu()
    if isinstance(value, int | float) or hasattr(value, "__array__"):
        with suppress(TypeError, ValueError):
            array = np.asarray(value)
            if array.dtype.kind in "fiu":
                return array if array.dtype == np.float32 else array.astype(np.float64)
    return None


def _parts(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, Mapping) and not all(isinstance(key, str) for key in value):
        value = list(value.values())  # a model for each class
        return [("", value)]
    if isinstance(value, list) and value and all(isinstance(item, tuple) for item in value):
        return list(enumerate(map(list, zip(*value, strict=False))))
    if isinstance(value, list | tuple):
        return list(enumerate(value[:20]))
    if hasattr(value, "named_parameters"):
        return list(value.named_parameters())
    if hasattr(value, "get_weights"):
        return list(enumerate(value.get_weights()))
    if isinstance(value, Mapping):
        return list(value.items())
    slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
    return list(getattr(value, "__dict__", slots).items())

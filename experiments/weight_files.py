"""Weights from files and plain containers. Nothing here unpickles, so no file can run code."""

import csv
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Matrix
from ..core.errors import InputError
from ..core.explain.weights import Weights

COEF_KEYS = ("coef", "coefs", "coefficients", "weight", "weights", "kernel", "w", "theta", "params")
INTERCEPT_KEYS = ("intercept", "intercepts", "bias", "b")
NAME_KEYS = ("features", "feature_names", "feature_names_in", "names", "columns")
NESTED_KEYS = ("state_dict", "model_state_dict", "model")
EXAMPLE = '{"coef": [[...]], "intercept": [...]}'


def read_weights(path: Path) -> Weights:
    source, reader = str(path), READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(
            f"{source}: weights are read from {', '.join(READERS)} files. Pickles and whole models "
            f"can run code when loaded: pass the model to logitlab.explain, or save {EXAMPLE}."
        )
    try:
        content = reader(path)
    except InputError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        reason = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot read weights from {source}: {reason}") from error
    if isinstance(content, Weights):
        return content
    return (from_mapping if isinstance(content, Mapping) else from_array)(content, source)


def numbers(value: Any, source: str) -> Matrix:
    """Any array, tensor, frame or nested list, as float64."""
    try:
        if hasattr(value, "detach"):
            value = value.detach().cpu().double().numpy()
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
        if array.dtype.kind == "O" and None in array.ravel().tolist():
            raise TypeError
        if array.dtype.kind in "fiuOU":
            return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{source}: the weights must be a table of numbers, not {value!r:.60}.")


def from_array(value: Any, source: str) -> Weights:
    """A pandas Series or frame keeps its names."""
    names = None
    for axis in (getattr(value, "index", None), getattr(value, "columns", None)):
        labels = list(axis) if hasattr(axis, "__iter__") else []
        if labels and all(isinstance(label, str) for label in labels):
            names = tuple(labels) if names is None or len(labels) > len(names) else names
    return Weights(source, np.atleast_2d(numbers(value, source)), names=names)


def from_mapping(content: Mapping[Any, Any], source: str) -> Weights:
    """`coef` and `intercept` under any usual names, a state dict, or a number for each feature."""
    for key in NESTED_KEYS:
        if isinstance(content.get(key), Mapping):
            return from_mapping(content[key], source)

    def entry(keys: tuple[str, ...]) -> Any:
        found = [
            key for key in content if re.split(r"[./]", str(key))[-1].lower().strip("_") in keys
        ]
        if len(found) > 1:
            raise InputError(
                f"{source} holds {', '.join(map(str, found))}: a logistic regression has one layer."
            )
        return content[found[0]] if found else None

    # A feature may itself be called `weight` or `b`.
    flat = all(isinstance(value, int | float) for value in content.values())
    coef = None if flat else entry(COEF_KEYS)
    if coef is None and list(content) in (["arr_0"], ["arr_0", "arr_1"]):
        content = dict(zip(("coef", "intercept"), content.values(), strict=False))
        coef = content["coef"]
    if coef is None:
        try:
            return _by_name(content, source)
        except InputError as error:
            raise InputError(
                f"{source} has no entry 'coef'. Save the weights as {EXAMPLE}."
            ) from error
    weights = _by_name(coef, source) if isinstance(coef, Mapping) else from_array(coef, source)
    intercept, names, classes = entry(INTERCEPT_KEYS), entry(NAME_KEYS), entry(("classes",))
    return Weights(
        source,
        weights.coef,
        None if intercept is None else numbers(intercept, source).ravel(),
        weights.names or _labels(names, source),
        _labels(classes, source),
    )


def _by_name(content: Mapping[Any, Any], source: str) -> Weights:
    table = numbers(list(content.values()), source)
    return Weights(source, np.atleast_2d(table.T), names=tuple(map(str, content)))


def _labels(value: Any, source: str) -> tuple[str, ...] | None:
    if value is None:
        return None
    if not isinstance(value, list | tuple | np.ndarray) or getattr(value, "ndim", 1) != 1:
        raise InputError(f"{source}: names must be a list, not {value!r:.60}.")
    return tuple(map(str, value))


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _table(path: Path) -> Weights:
    rows = list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))
    return from_array(rows, str(path))


def _numpy(path: Path) -> Any:
    with path.open("rb") as file:
        loaded = np.load(file, allow_pickle=False)
        return loaded if isinstance(loaded, np.ndarray) else dict(loaded)


def _torch(path: Path) -> Any:
    import pickle

    import torch

    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{path} holds more than tensors, and loading it could run code. Save the weights "
            "alone: torch.save(model.state_dict(), path)."
        ) from error


def _safetensors(path: Path) -> Any:
    from safetensors.numpy import load_file

    return load_file(path)


READERS: dict[str, Callable[[Path], Any]] = {
    ".json": _json,
    ".csv": _table,
    ".tsv": _table,
    ".txt": _table,
    ".npy": _numpy,
    ".npz": _numpy,
    ".pt": _torch,
    ".pth": _torch,
    ".bin": _torch,
    ".safetensors": _safetensors,
}

"""Weights from files and plain containers. Nothing here unpickles, so no file can run code."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ..core.arrays import Matrix
from ..core.data.dialect import cells_of, find_delimiter
from ..core.data.files import as_utf8, read_bytes
from ..core.errors import InputError
from ..core.explain.weights import Weights

COEF_KEYS = ("coef", "coefs", "coefficients", "weight", "weights", "kernel", "w", "theta", "params")
INTERCEPT_KEYS = ("intercept", "intercepts", "bias", "b")
NAME_KEYS = ("features", "feature_names", "feature_names_in", "names", "columns")
NESTED_KEYS = ("state_dict", "model_state_dict", "model")
ESTIMATE_COLUMNS = ("estimate", "coef", "coef.", "coefficient")
STATISTICS = re.compile(r"std\W*err|se$|pr\(|p>|p\W?value")
SCALER_KEY = re.compile(r"(.*[._/])?(mean|std|var|variance|scaler?|mu|sigma)_?", re.IGNORECASE)
Labels: TypeAlias = tuple[str, ...] | None
EXAMPLE = '{"coef": [[...]], "intercept": [...]}'


def read_weights(path: Path) -> Weights:
    source, reader = str(path), READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(
            f"{source}: weights are read from {', '.join(READERS)} files. Pickles and whole models "
            f"can run code when loaded: pass the model to logitlab.explain, or save {EXAMPLE}."
        )
    try:
        content = reader(path.expanduser())
    except InputError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        reason = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot read weights from {source}: {reason}") from error
    return content if isinstance(content, Weights) else from_container(content, source)


def from_container(content: Any, source: str) -> Weights:
    if isinstance(content, Mapping):
        return from_mapping(content, source)
    if is_coef_and_intercept(content):
        return from_mapping({"coef": content[0], "intercept": content[1]}, source)
    return _from_array(content, source)


def is_coef_and_intercept(value: Any) -> bool:
    """Whether this is `(w, b)`, as opposed to two rows of weights or two models."""
    if not isinstance(value, tuple | list) or len(value) != 2:
        return False
    try:
        coef, intercept = (numbers(part, "") for part in value)
    except InputError:
        return False
    if coef.shape == intercept.shape:
        return coef.ndim > 0 and coef.size == 1
    return intercept.size == 1 or (coef.ndim == 2 and intercept.size in coef.shape)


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
    except (TypeError, ValueError, OverflowError, RuntimeError):
        pass
    raise InputError(f"{source}: the weights must be a table of numbers, not {value!r:.60}.")


def _from_array(value: Any, source: str) -> Weights:
    """A pandas Series or frame keeps its labels."""
    table = numbers(value, source)
    down, across = (
        tuple(axis)
        if isinstance(axis, Iterable) and all(isinstance(n, str) for n in axis)
        else None
        for axis in (getattr(value, "index", None), getattr(value, "columns", None))
    )
    return _labelled(table, down, across, source)


def _labelled(table: Matrix, down: Labels, across: Labels, source: str) -> Weights:
    """The longer axis is taken for the features, until the data show otherwise."""
    if table.ndim == 2 and down and across:
        # A statistician's table has standard errors and tests beside the estimates.
        words = [label.strip().casefold() for label in across]
        estimates = [place for place, word in enumerate(words) if word in ESTIMATE_COLUMNS]
        if estimates and any(map(STATISTICS.match, words)):
            table = table[:, estimates[:1]]
    if table.ndim == 1 or (table.ndim == 2 and table.shape[1] == 1 and (down or len(table) > 1)):
        return Weights(source, table.reshape(1, -1), names=down)
    if down and across and len(down) > len(across):
        table, down, across = table.T, across, down
    elif down and not across:
        table, down, across = table.T, None, down
    return Weights(source, np.atleast_2d(table), names=across, classes=down)


def from_mapping(content: Mapping[Any, Any], source: str) -> Weights:
    """`coef` and `intercept` under any usual names, a state dict, or a number for each feature."""
    for key in NESTED_KEYS:
        if isinstance(content.get(key), Mapping):
            _require_no_scaler(content, source)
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
    _require_no_scaler(content, source)
    weights = _by_name(coef, source) if isinstance(coef, Mapping) else _from_array(coef, source)
    intercept, names, classes = entry(INTERCEPT_KEYS), entry(NAME_KEYS), entry(("classes",))
    return Weights(
        source,
        weights.coef,
        None if intercept is None else numbers(intercept, source).ravel(),
        weights.names or _labels(names, source),
        weights.classes or _labels(classes, source),
    )


def _require_no_scaler(content: Mapping[Any, Any], source: str) -> None:
    """A single number under such a name is more likely a score."""
    named = {str(key): value for key, value in content.items() if SCALER_KEY.fullmatch(str(key))}
    if keys := [k for k, v in named.items() if isinstance(v, list | Mapping) or np.ndim(v) > 0]:
        raise InputError(
            f"{source} holds {', '.join(keys)} beside the weights, and does not say how the model "
            "scales with that. Pass the model itself to logitlab.explain, or save the weights "
            "alone."
        )


def _by_name(content: Mapping[Any, Any], source: str) -> Weights:
    table = numbers(list(content.values()), source)
    return Weights(source, np.atleast_2d(table.T), names=tuple(map(str, content)))


def _labels(value: Any, source: str) -> Labels:
    if value is None:
        return None
    if not isinstance(value, list | tuple | np.ndarray) or getattr(value, "ndim", 1) != 1:
        raise InputError(f"{source}: names must be a list, not {value!r:.60}.")
    return tuple(map(str, value))


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _table(path: Path) -> Weights:
    """Numbers, with or without a row of names above them and a column of names beside them."""
    lines = as_utf8(read_bytes(path), path.name)[0].decode().splitlines(keepends=True)
    lines = [line for line in lines if line.strip(" \t\r\n,;") and not line.startswith("#")]
    delimiter = find_delimiter(lines, None, ())
    rows = [[cell.strip() for cell in row] for row in cells_of(lines, delimiter)]
    if not rows:
        raise InputError(f"{path} is empty.")
    width, top = len(rows[-1]), rows[0]
    if len(top) == width - 1:  # R gives the column of names no heading
        top.insert(0, "")
    if any(len(row) != width for row in rows):
        raise InputError(f"{path}: its rows have different numbers of cells.")
    rows = _names_first(rows)
    width, top = len(rows[-1]), rows[0]
    labelled = not top[0] or _number(rows[-1][0]) is None
    counting = top[labelled:] == [str(place) for place in range(width - labelled)]  # as pandas
    headed = len(rows) > 1 and (counting or not top[0] or None in map(_number, top[labelled:]))
    body = rows[headed:]
    cells = [[cell if (n := _number(cell)) is None else n for cell in r[labelled:]] for r in body]
    down = tuple(row[0] for row in body) if labelled else None
    across = tuple(top[labelled:]) if headed and not counting else None
    if down and all(label.isdigit() for label in down):
        down = None
    return _labelled(_estimates(cells, across, path), down, across, str(path))


def _names_first(rows: list[list[str]]) -> list[list[str]]:
    """Without empty columns or row numbers. Of the columns of words, the first holds the names."""
    columns = [column for column in zip(*rows, strict=True) if any(column)]
    if len(rows) > 2:
        words = [c for c in columns if all(_number(cell) is None for cell in c[1:])]
        if words and len(columns) > 2 and _numbers_the_rows(columns[0]):
            del columns[0]
        columns = [*words[:1], *(c for c in columns if c not in words)]
    return [list(row) for row in zip(*columns, strict=True)] or rows


def _numbers_the_rows(column: tuple[str, ...]) -> bool:
    """As the index that pandas and R write, which sorting leaves in any order."""
    if column[0] in ("", "index", "Unnamed: 0"):
        return all(cell.isdigit() for cell in column[1:])
    return set(column) == set(map(str, range(len(column))))


def _estimates(cells: list[list[Any]], across: Labels, path: Path) -> Matrix:
    """A column of statistics may hold text, such as `<2e-16`: it is never used."""
    unused = [bool(STATISTICS.match(label.casefold())) for label in across or ()]
    for row in cells:
        for place, cell in enumerate(row):
            if isinstance(cell, str):
                if not (unused and unused[place]):
                    raise InputError(f"{path}: {cell!r:.40} stands where a weight should.")
                row[place] = 0.0
    return np.array(cells, dtype=np.float64)


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return None


def _numpy(path: Path) -> Any:
    with path.open("rb") as file:
        loaded = np.load(file, allow_pickle=False)
        return loaded if isinstance(loaded, np.ndarray) else dict(loaded)


def _torch(path: Path) -> Any:
    import pickle

    import torch

    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError) as error:
        if "weights_only" not in str(error):  # it is damaged
            raise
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

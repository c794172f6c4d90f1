"""Data that are numbers already: arrays, sparse matrices, svmlight text and the built-in sets."""

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..rows import Features, Sparse
from .encoding import Encoding
from .limits import MAX_SPARSE_COLUMNS
from .records import Records
from .target import Labels, labels_of
from .wording import counted

BUILT_IN = ("iris", "wine", "breast-cancer", "digits")

_SVMLIGHT_LINE = re.compile(rb"\s*[-+\d.eE]+(,\d+)*(\s+(qid|\d+):[^\s:,;]+)*\s*")


def numbered(n: int) -> tuple[str, ...]:
    return tuple(f"x{j}" for j in range(1, n + 1))


def built_in(name: str) -> Records:
    from sklearn import datasets

    bunch = getattr(datasets, "load_" + name.replace("-", "_"))()
    classes = tuple(bunch.target_names.tolist())
    labels = Labels(classes, bunch.target.astype(np.intp), declared=True, numbered=True)
    schema = Encoding(tuple(map(str, bunch.feature_names)))
    return Records(name, np.ascontiguousarray(bunch.data, dtype=np.float64), schema, labels)


def from_array(source: Any, name: str = "X") -> Records:
    values = _sparse(source, name) if hasattr(source, "tocsr") else _dense(source)
    n, d = values.shape
    if not n or not d:
        raise InputError(f"{name} has {counted(n, 'row')} and {counted(d, 'column')}.")
    return Records(name, values, Encoding(numbered(d)))


def _dense(source: Any) -> Features:
    try:
        if np.ma.isMaskedArray(source):
            source = np.ma.filled(source.astype(np.float64), np.nan)
        values = np.asarray(source.detach().cpu() if hasattr(source, "cpu") else source)
        if values.dtype.kind in "cmM":
            raise TypeError(f"it holds {values.dtype}")
        values = np.asarray(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"Cannot read X as a table of numbers ({error}). Pass a data frame, or a file's path."
        ) from error
    if values.ndim != 2:
        raise InputError(
            f"X must have a row for each case and a column for each feature, but has shape "
            f"{values.shape}. For one feature, pass X.reshape(-1, 1)."
        )
    with np.errstate(all="ignore"):
        if not np.isfinite(values.sum()) and (infinite := np.isinf(values)).any():
            row, column = divmod(int(infinite.argmax()), values.shape[1])
            raise InputError(f"X has an infinite value in row {row + 1}, column x{column + 1}.")
    return values


def _sparse(source: Any, name: str) -> Sparse:
    from scipy import sparse

    if source.ndim != 2 or source.dtype.kind == "c" or source.shape[1] > MAX_SPARSE_COLUMNS:
        raise InputError(
            f"{name} has shape {source.shape}; sparse input must be real, with two dimensions and "
            f"at most the limit of {MAX_SPARSE_COLUMNS:,} columns."
        )
    matrix = sparse.csr_array(source, dtype=np.float64)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    if not (finite := np.isfinite(matrix.data)).all():
        entry = int(finite.argmin())
        row = np.searchsorted(matrix.indptr, entry, side="right")
        raise InputError(
            f"{name} has a missing or infinite value in row {row}, column "
            f"x{matrix.indices[entry] + 1}. Sparse input is not imputed."
        )
    return Sparse(matrix, np.zeros(matrix.shape[1]))


def is_svmlight(text: bytes) -> bool:
    lines = [line.partition(b"#")[0] for line in text[: 1 << 20].splitlines()[:50]]
    lines = [line for line in lines if line.strip()]
    whole = lines[:-1] or lines
    return any(b":" in line for line in whole) and all(map(_SVMLIGHT_LINE.fullmatch, whole))


def from_svmlight(text: bytes, name: str, first_index: int | None) -> Records:
    """Columns are named by their indices, which start at 1 unless the file has a 0."""
    from sklearn.datasets import load_svmlight_file

    try:
        matrix, y = load_svmlight_file(io.BytesIO(text), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(f"Cannot read {name} as svmlight: {error}") from error
    has_zero = bool((matrix.indices == 0).any())
    first = int(not has_zero) if first_index is None else first_index
    if first and has_zero:
        raise InputError(f"{name} has the index 0, but the training file's indices start at 1.")
    if first:
        matrix.indices -= 1
        matrix.resize(matrix.shape[0], max(matrix.shape[1] - 1, 1))
    records = from_array(matrix, name)
    labels = labels_of(y.astype(np.int64) if (np.abs(y) < 2**53).all() and not (y % 1).any() else y)
    columns = records.schema.columns
    schema = Encoding(columns if first else ("x0", *columns[:-1]))
    note = f"Read {name} as svmlight: {counted(len(y), 'row')}, {counted(len(columns), 'column')}."
    return replace(records, schema=schema, labels=replace(labels, declared=False), notes=(note,))

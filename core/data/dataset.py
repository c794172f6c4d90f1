"""Everything that `DATA` can be, read into one shape."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Indices, Vector
from ..errors import InputError
from ..rows import Sparse
from .options import DataOptions
from .records import Records
from .sources import read_training
from .target import require_classes, with_positive
from .wording import counted

_DEFAULTS = DataOptions()


@dataclass(frozen=True)
class Dataset:
    target: str
    classes: tuple[str, ...]
    class_values: tuple[Any, ...]
    """The classes in the user's own types: int, float, bool or str."""
    labels: Indices
    """Each row's position in `classes`."""
    strata: Indices
    """The labels as scikit-learn would number them, which its stratified splits depend on."""
    records: Records
    options: DataOptions

    @property
    def name(self) -> str:
        return self.records.name

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @property
    def rows_dropped(self) -> int:
        return self.records.rows_dropped

    @property
    def weights(self) -> Vector | None:
        return self.records.weights

    @property
    def notes(self) -> tuple[str, ...]:
        """How the data were read, and what was left out."""
        return self.records.notes

    @cached_property
    def fingerprint(self) -> str:
        """Of the names, values, labels and weights, however the file spelled them."""
        values, schema = self.records.values, self.records.schema.to_json()
        described = [schema[key] for key in ("columns", "levels", "terms")]
        digest = hashlib.sha256(json.dumps([*described, self.classes]).encode())
        arrays: list[Any] = [values]
        if isinstance(values, Sparse):
            matrix = values.matrix
            arrays = [matrix.data, matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)]
        for array in (*arrays, self.labels.astype(np.int64), self.weights):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def load(source: Any, y: Any = None, options: DataOptions = _DEFAULTS) -> Dataset:
    """Read a file, a built-in set by its name, an array, a sparse matrix or a data frame."""
    return dataset_of(read_training(source, y, options).usable(options.missing), options)


def dataset_of(records: Records, options: DataOptions) -> Dataset:
    """Settle the classes of rows that all have a label."""
    require_weights(records.weights)
    labels, target = records.labels, records.schema.reading.target or "y"
    assert labels is not None
    require_classes(target, labels)
    strata = labels.codes
    if not labels.numbered and all(isinstance(value, str) for value in labels.values):
        strata = np.argsort(np.argsort(labels.values))[strata]
    if options.positive is not None:
        n_classes = len(labels.values)
        labels = with_positive(labels, options.positive)
        if n_classes > 2:
            strata = labels.codes
            note = f"{labels.names[1]!r} is set against the {n_classes - 1} other classes."
            records = replace(records, notes=(*records.notes, note))
    return Dataset(target, labels.names, labels.values, labels.codes, strata, records, options)


def require_weights(weights: Vector | None) -> None:
    if weights is None:
        return
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise InputError(
            f"--sample-weight is negative, missing or infinite in {counted(int(bad.sum()), 'row')}"
            f" (the first is {weights[bad][0]:g}). Weights must be numbers from 0 up."
        )
    if not weights.any():
        raise InputError("--sample-weight is zero in every row.")

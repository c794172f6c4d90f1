"""Rows as they were read: numbers and codes with gaps, before anything is learned from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Indices, Vector
from ..errors import InputError
from ..rows import Features, Sparse
from .encoding import Encoding
from .target import Labels
from .wording import counted, listed


@dataclass(frozen=True)
class Records:
    name: str
    values: Features
    """A column for each of `schema.columns`; NaN where a cell is missing."""
    schema: Encoding
    labels: Labels | None = None
    weights: Vector | None = None
    notes: tuple[str, ...] = ()
    rows_dropped: int = 0

    @cached_property
    def gaps(self) -> Indices:
        """The columns that have missing cells."""
        if isinstance(self.values, Sparse):
            return np.zeros(0, np.intp)
        with np.errstate(all="ignore"):
            return np.flatnonzero(np.isnan(self.values.sum(axis=0)))

    def usable(self, missing: str) -> "Records":
        """Without the rows that have no target or, if `missing` is "drop", have a gap."""
        assert self.labels is not None
        keep = self.labels.codes >= 0
        notes = list(self.notes)
        if not keep.all():
            notes.append(f"Dropped {counted(int((~keep).sum()), 'row')} without a target.")
        costs = ""
        if missing == "drop" and not isinstance(self.values, Sparse) and len(self.gaps):
            empty = np.isnan(self.values)[:, self.gaps] & keep[:, None]
            counts = zip(self.gaps, empty.sum(axis=0), strict=True)
            costs = listed(f"{self.schema.columns[j]} ({n:,})" for j, n in counts if n)
            if lost := int(empty.any(axis=1).sum()):
                notes.append(f"Dropped {counted(lost, 'row')} with missing values: {costs}.")
            keep &= ~empty.any(axis=1)
        if not keep.any():
            why = f"is complete. Missing: {costs}" if costs else "has a target"
            raise InputError(f"No row of {self.name} {why}.")
        if keep.all():
            return self
        return replace(
            self,
            values=self.values[keep],
            labels=self.labels.of_rows(keep),
            weights=None if self.weights is None else self.weights[keep],
            notes=tuple(notes),
            rows_dropped=self.rows_dropped + int((~keep).sum()),
        )


def checked_weights(weights: Any, n_rows: int) -> Vector:
    try:
        vector = np.asarray(weights, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers: {error}") from error
    if vector.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {vector.shape}, for {counted(n_rows, 'row')}.")
    return vector

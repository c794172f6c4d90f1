"""A Dask array or frame, with its labels and weights cut into the same partitions."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute, is_dask_collection
from dask.delayed import Delayed, delayed

from ...core.data.arrays import from_array, numbered
from ...core.data.frames import from_frame, from_records
from ...core.data.wording import counted
from ...core.errors import InputError
from .source import Batch, Source


@dataclass(frozen=True)
class Chunk:
    number: int
    cells: Any
    y: Any
    weights: Any

    def batches(self, columns: Sequence[str], size: int) -> Iterator[Batch]:
        name, cells = f"partition {self.number}", self.cells
        if hasattr(cells, "tocsr") or hasattr(cells, "todense"):
            raise InputError("A cluster takes dense features only. Pass a sparse matrix as it is.")
        for vector, what in ((self.y, "y"), (self.weights, "sample_weight")):
            if vector is not None and len(vector) != len(cells):
                raise InputError(
                    f"In {name}, X has {counted(len(cells), 'row')}, but {what} has "
                    f"{len(vector):,}. Cut both into the same partitions."
                )
        if framed := hasattr(cells, "iloc"):
            wanted = set(columns)
            cells = cells.iloc[:, [str(column) in wanted for column in cells.columns]]
        for start in range(0, len(cells), size):
            rows = slice(start, start + size)
            table = (
                from_frame(cells.iloc[rows]) if framed else from_records(from_array(cells[rows]))
            )
            apart = (None if v is None else np.asarray(v)[rows] for v in (self.y, self.weights))
            yield Batch(replace(table, name=name, lines=table.lines + start), *apart)


def dask_source(X: Any, y: Any, weights: Any) -> Source:
    framed = hasattr(X, "columns")
    if not framed and getattr(X, "ndim", None) != 2:
        raise InputError(
            "X must be a Dask frame, or a Dask array with a row for each case and a column for "
            "each feature."
        )
    if not framed:
        X = (X.compute_chunk_sizes() if np.isnan(X.shape[1]) else X).rechunk({1: -1})
    columns = tuple(map(str, X.columns)) if framed else numbered(X.shape[1])
    if len(set(columns)) < len(columns):
        raise InputError("The frame has two columns of one name. Rename one.")
    parts = _parts(X, alone=not (is_dask_collection(y) or is_dask_collection(weights)))
    apart = [_aligned(v, name, X, parts) for v, name in ((y, "y"), (weights, "sample_weight"))]
    return Source(
        "the data" if framed else "X",
        "frame" if framed else "array",
        f"a Dask {'frame' if framed else 'array'} in {counted(len(parts), 'partition')}",
        columns,
        [delayed(Chunk)(i, *cells) for i, cells in enumerate(zip(parts, *apart, strict=True))],
        labelled=y is not None,
    )


def _parts(collection: Any, *, alone: bool = False) -> list[Delayed]:
    """Optimised apart, X and y would each repeat a sort or a merge, and order its rows unalike."""
    parts = collection.to_delayed(optimize_graph=alone)
    return parts if isinstance(parts, list) else list(parts.ravel())


def _aligned(vector: Any, name: str, X: Any, parts: list[Delayed]) -> Sequence[Any]:
    """For each of X's partitions, its share of `vector`."""
    if vector is None:
        return [None] * len(parts)
    if in_memory := not is_dask_collection(vector):
        vector = np.asarray(vector, dtype=object if isinstance(vector, list) else None)
        vector = da.from_array(np.atleast_1d(vector), 1 << 20, name=False)
    if isinstance(vector, da.Array) and vector.ndim > 1:
        vector = vector.rechunk({1: -1})
    own = _parts(vector)
    # Counting the rows would compute the data once more, so partitions that may match are paired.
    if len(own) == len(parts) and not in_memory and not (_counted(X) and _counted(vector)):
        return own
    ours, theirs = _ends(X, parts), _ends(vector, own)
    if ours[-1] != theirs[-1]:
        raise InputError(f"X has {counted(ours[-1], 'row')}, but {name} has {theirs[-1]:,}.")
    shares = []
    for start, stop in pairwise(ours):
        first = min(bisect_right(theirs, start), len(own)) - 1
        covering = own[first : max(bisect_left(theirs, stop), first + 1)]
        shares.append(delayed(_cut)(start - theirs[first], stop - theirs[first], *covering))
    return shares


def _cut(start: int, stop: int, *parts: Any) -> Any:
    return np.concatenate([np.asarray(part) for part in parts])[start:stop].copy()


def _counted(collection: Any) -> bool:
    return isinstance(collection, da.Array) and not np.isnan(collection.shape[0])


def _ends(collection: Any, parts: list[Delayed]) -> list[int]:
    """0, and the number of rows up to the end of each partition."""
    if _counted(collection):
        return [0, *accumulate(collection.chunks[0])]
    return [0, *accumulate(compute(*map(delayed(len), parts)))]

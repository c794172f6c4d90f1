"""On a worker: turn a partition into numbers on disk, and say what it holds."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...core.arrays import Indices, Matrix, Vector
from ...core.data.cells import Cells
from ...core.data.columns import Column, stacked
from ...core.data.dataset import require_weights
from ...core.data.frames import from_frame
from ...core.data.limits import MAX_CLASSES
from ...core.data.options import DataOptions
from ...core.data.records import checked_weights
from ...core.data.target import labels_of
from ...core.data.wording import listed
from ...core.errors import InputError
from ...core.rows import Rows
from .columns import Columns
from .pieces import piece_rows, write_pieces
from .source import Batch, Partition

RAW = "raw"


@dataclass
class Survey:
    """Of a partition. In its file, `y` is each row's position in `labels`."""

    missing: Indices
    low: Vector
    high: Vector
    """Two of each column's values, which differ unless it is constant."""
    n_read: int = 0
    labels: list[Any] = field(default_factory=list)
    """The different labels of each piece in turn, as they were written."""
    counts: list[int] = field(default_factory=list)
    digest: bytes = b""

    def note(self, X: Matrix) -> None:
        self.missing += missing_cells(X)
        for rows in (X[:64], X):
            same = np.flatnonzero(~(self.low < self.high))
            self.low[same] = np.fmin(self.low[same], np.fmin.reduce(rows[:, same], initial=np.inf))
            self.high[same] = np.fmax(
                self.high[same], np.fmax.reduce(rows[:, same], initial=-np.inf)
            )


def missing_cells(X: Matrix) -> Indices:
    """In each column."""
    with np.errstate(all="ignore"):
        complete = not np.isnan(X.sum())
    return np.zeros(X.shape[1], np.intp) if complete else np.isnan(X).sum(axis=0)


def store(columns: Columns, options: DataOptions, folder: Path, partition: Partition) -> Survey:
    d, digest = len(columns.features), hashlib.sha256()
    survey = Survey(np.zeros(d, np.intp), np.full(d, np.inf), np.full(d, -np.inf))
    wanted = list(
        dict.fromkeys([*columns.features, columns.target, *filter(None, [columns.weight])])
    )

    def pieces() -> Iterator[Rows]:
        for batch in partition.batches(wanted, piece_rows(d)):
            survey.n_read += batch.table.frame.height
            labels, rows = _labelled_rows(batch, columns, options)
            survey.note(np.asarray(rows.X))
            digest.update(repr(labels).encode())
            for array in (rows.X, rows.y, rows.weights):
                digest.update(b"" if array is None else np.ascontiguousarray(array).ravel().data)
            yield Rows(rows.X, rows.y + len(survey.labels), rows.weights)
            survey.labels += labels
            survey.counts += np.bincount(rows.y, minlength=len(labels)).tolist()

    write_pieces(folder / RAW, pieces())
    survey.digest = digest.digest()
    return survey


def _labelled_rows(batch: Batch, columns: Columns, options: DataOptions) -> tuple[list[Any], Rows]:
    table = batch.table
    needed = [*columns.features, columns.weight, columns.target if batch.y is None else None]
    have = {None, *table.frame.columns}
    if absent := [repr(name) for name in needed if name not in have]:
        raise InputError(
            f"{table.name} lacks columns that are used: {listed(absent)}. Give all parts of the "
            "data the same columns, or leave these out with --drop."
        )
    if batch.y is None:
        labels, codes = _distinct(table.frame[columns.target])
    else:
        given = labels_of(batch.y)
        labels, codes = list(given.values), given.codes
    if len(labels) > 2 * MAX_CLASSES:
        raise InputError(
            f"The target {columns.target!r} has {len(labels):,} different values in {len(codes):,} "
            f"rows, too many for classes (the limit is {MAX_CLASSES:,}). Choose another --target, "
            "or cut this one at a threshold."
        )
    if batch.y is None and labels:
        codes[np.isin(codes, _marks_of_missing(labels, options))] = -1
    # Rows without a target go first, so that what they hold cannot spoil a column.
    cells, weights = Cells(table.of_rows(labelled := codes >= 0), options), None
    if columns.weight is not None:
        weights = _numbers(cells, columns.weight).values
    elif batch.weights is not None:
        weights = checked_weights(batch.weights, len(codes))[labelled]
    if weights is not None and weights.any():
        require_weights(weights)
    X = stacked([_numbers(cells, name) for name in columns.features])
    return labels, Rows(X, codes[labelled], weights)


def _marks_of_missing(labels: list[Any], options: DataOptions) -> Indices:
    """The positions of labels such as NA, which are missing whatever other partitions hold."""
    # Among numbers alone, more words would count as missing than may in the whole column.
    context = ["a word"] if isinstance(labels[0], str) else []
    table = from_frame({"y": labels + context})
    return np.flatnonzero(np.isnan(Cells(table, options).column("y", "text").values))


def _numbers(cells: Cells, name: str) -> Column:
    """What 1.234 means among decimal commas depends on the whole column, which no worker sees."""
    column = cells.column(name, "number").usable()
    if column.remarks and cells.options.decimal == "auto":
        raise InputError(
            f"In {cells.table.name}, the column {name!r} is text that would be read "
            f"{column.remarks[0]}. Store it as numbers, or give --decimal point or --decimal comma."
        )
    return column


def _distinct(cells: pl.Series) -> tuple[list[Any], Indices]:
    """The different cells, and each row's position among them or -1."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise InputError(f"The target {cells.name!r} holds {cells.dtype}, not classes.")
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    elif not (cells.dtype.is_integer() or cells.dtype == pl.Boolean):
        cells = cells.cast(pl.String)
    codes = cells.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
    return cells.drop_nulls().unique().sort().to_list(), codes

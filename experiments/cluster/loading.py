"""Reads a source onto the workers' disks, and learns what all its partitions hold together."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import dask
import numpy as np
import polars as pl
from dask.base import is_dask_collection
from distributed import Client

from ...core.arrays import Indices
from ...core.data.arrays import BUILT_IN
from ...core.data.cells import Cells
from ...core.data.encoding import Encoding
from ...core.data.options import DataOptions
from ...core.data.table import Table
from ...core.data.tabular import labels_in, reading_options
from ...core.data.target import Labels, labels_of
from ...core.data.wording import counted, listed
from ...core.errors import InputError
from .columns import Columns, choose_columns, require_features
from .shelf import Shelf
from .source import Source
from .storing import Survey, store

# Rules that go by how common each label is are applied to a stand-in of about this many rows.
STAND_IN_ROWS = 100_000


@dataclass(frozen=True)
class Loaded:
    name: str
    shelf: Shelf
    n_own: int
    """The partitions before this one are the data's; the rest are those of --test."""
    schema: Encoding
    used: Indices
    """The schema's columns among those that were stored."""
    missing: Indices
    """Cells, in each of the schema's columns."""
    labels: Labels
    """With a code for each entry of each survey's `labels`."""
    notes: tuple[str, ...]

    @property
    def codes(self) -> list[Indices]:
        """The labels' codes, partition by partition."""
        ends = np.cumsum([len(survey.labels) for survey in self.shelf.surveys])
        return np.split(self.labels.codes, ends[:-1])

    @property
    def fingerprint(self) -> str:
        digests = b"".join(survey.digest for survey in self.shelf.surveys[: self.n_own])
        return hashlib.sha256(repr(self.schema.columns).encode() + digests).hexdigest()


@contextmanager
def loaded(client: Client, data: Any, y: Any, test: Any, options: DataOptions) -> Iterator[Loaded]:
    if isinstance(y, str):
        y, options = None, replace(options, target=y)
    by_name = isinstance(options.sample_weight, str | int)
    # Dask may have to count the rows, and must do that on the cluster too.
    with dask.config.set(scheduler=client):
        source = _source(data, y, None if by_name else options.sample_weight)
        test = test if test is None or isinstance(test, tuple) else (test, None)
        apart = _source(test[0], test[1], None) if test else None
    if apart and apart.origin == "array" and apart.columns != source.columns:
        raise InputError("The test rows must have the same columns as the training rows.")
    partitions = [*source.partitions, *(apart.partitions if apart else ())]
    options = replace(options, sample_weight=options.sample_weight if by_name else None)
    columns = choose_columns(client, source, options)
    with Shelf(client, partitions, partial(store, columns, options)) as shelf:
        yield _surveyed(source, shelf, columns, options)


def _source(data: Any, y: Any, weights: Any) -> Source:
    if is_dask_collection(data):
        from .dask_data import dask_source

        return dask_source(data, y, weights)
    if not isinstance(data, str | os.PathLike) or data in BUILT_IN:
        raise InputError(
            "On a cluster, the data and --test must be Parquet files, or Dask arrays or frames. "
            "Data that are in memory already need no --scheduler."
        )
    if y is not None or weights is not None:
        raise InputError("For Parquet files, name the columns that hold the labels and weights.")
    from .parquet import parquet_source

    return parquet_source(Path(data).expanduser())


def _surveyed(source: Source, shelf: Shelf, columns: Columns, options: DataOptions) -> Loaded:
    own: list[Survey] = shelf.surveys[: len(source.partitions)]
    n_labelled = sum(sum(survey.counts) for survey in own)
    if not n_labelled:
        raise InputError(f"No row of {source.name} has a value for the target {columns.target!r}.")
    reasons = [""] * len(columns.features)
    if source.origin == "file" and not columns.named:
        reasons = _reasons_to_leave_out(own, n_labelled)
    pairs = list(zip(columns.features, reasons, strict=True))
    features = tuple(name for name, reason in pairs if not reason)
    left_out = [*columns.left_out, *(f"{name} ({reason})" for name, reason in pairs if reason)]
    require_features(features, columns.target, left_out)
    used = np.flatnonzero([not reason for reason in reasons])

    labels = _labels(source, shelf.surveys, columns, options)
    size = f"{counted(sum(s.n_read for s in own), 'row')}, {counted(len(source.columns), 'column')}"
    notes = [f"Read {source.name} as {source.form}: {size}.", *source.notes, *labels.notes]
    notes += [f"Left out {listed(left_out, 12)}."] if left_out else []
    reading = reading_options(columns.target, options)
    schema = Encoding(features, layout=source.columns, reading=reading)
    missing = np.sum([survey.missing for survey in shelf.surveys], axis=0)[used]
    return Loaded(source.name, shelf, len(own), schema, used, missing, labels, tuple(notes))


def _reasons_to_leave_out(surveys: list[Survey], n_rows: int) -> list[str]:
    """The reasons that only all of a file's rows can show."""
    shares = np.sum([survey.missing for survey in surveys], axis=0) / n_rows
    varies = np.min([s.low for s in surveys], axis=0) < np.max([s.high for s in surveys], axis=0)
    reasons = np.where(varies, "", "constant").tolist()
    for j in np.flatnonzero(shares > 0.5):
        reasons[j] = "empty" if shares[j] == 1 else f"{shares[j]:.0%} missing"
    return list(reasons)


def _labels(
    source: Source, surveys: list[Survey], columns: Columns, options: DataOptions
) -> Labels:
    entries = [label for survey in surveys for label in survey.labels]
    if source.labelled:
        return labels_of(entries)
    repeats = shrunk(np.array([count for survey in surveys for count in survey.counts])).clip(1)
    distinct = pl.Series(columns.target, entries, strict=False)
    if columns.categorical:
        distinct = distinct.cast(pl.String).cast(pl.Categorical)
    cells = distinct.gather(np.arange(len(entries)).repeat(repeats))
    table = Table(source.name, cells.to_frame(), np.arange(len(cells)) + 1, source.origin, "")
    labels = labels_in(Cells(table, options), columns.target, columns.declared)
    return replace(labels, codes=labels.codes[repeats.cumsum() - 1])


def shrunk(counts: Indices) -> Indices:
    """In proportion, and with none lost."""
    return np.asarray(np.ceil(counts * min(STAND_IN_ROWS / counts.sum(), 1)), dtype=np.intp)

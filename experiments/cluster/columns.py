"""Which column is the target and which are features, decided as for a table in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from dask.delayed import delayed
from distributed import Client

from ...core.data.cells import Cells
from ...core.data.options import DataOptions
from ...core.data.selection import reason_to_leave_out
from ...core.data.table import Table
from ...core.data.tabular import find_target, name_for_labels
from ...core.data.wording import find, find_all, listed, position
from ...core.errors import InputError
from ...core.options import as_names
from .pieces import piece_rows
from .source import Partition, Source
from .waiting import gathered

HEAD_ROWS = 2000


@dataclass(frozen=True)
class Columns:
    features: tuple[str, ...]
    target: str
    weight: str | None
    named: bool
    """Whether the user chose the features."""
    declared: bool
    """Whether the user has said that the target holds classes."""
    categorical: bool
    """Whether its type says so."""
    left_out: tuple[str, ...]
    """Each with its reason."""


def choose_columns(client: Client, source: Source, options: DataOptions) -> Columns:
    """The first rows tell numbers from text, dates and identifiers."""
    names = source.columns
    cells = Cells(_head(client, source), options)
    if not source.labelled:
        if source.origin == "array" and options.target is None:
            raise InputError("Pass the labels too, as in compare(X, y).")
        target = find_target(cells, options.target)
    else:
        target = name_for_labels(options.target, names)
    categorical = as_names(options.categorical)
    if options.formula or any(position(name, [target]) is None for name in categorical):
        raise InputError(
            "On a cluster the features are numbers, used as they are: --formula and --categorical "
            "are not available. Make the columns that they would beforehand."
        )
    weight = None
    if isinstance(options.sample_weight, str | int):
        weight = find(options.sample_weight, names, "--sample-weight")
    named = list(dict.fromkeys(find_all(options.features, names, "--features")))
    if target in named:
        raise InputError(f"{target!r} is the target, so it cannot be a feature too.")
    skipped = set(find_all(options.drop, names, "--drop"))
    if not named:
        skipped |= {target, weight or target}

    features, left_out, text = [], [], []
    for name in (name for name in named or names if name not in skipped):
        # A column that only later files have is refused when the first files are read.
        column = cells.column(name) if name in cells.table.frame else None
        reason = None if named or not column else reason_to_leave_out(column, cells.table)
        if column and reason and (column.kind not in ("number", "text") or "identifier" in reason):
            left_out.append(f"{name} ({reason})")
        elif column and column.kind != "number":
            text.append(name)
        else:
            features.append(name)
    if text:
        raise InputError(
            f"On a cluster the features must be numbers, and these are not: {listed(text)}. Leave "
            "them out with --drop, or turn them into 0/1 columns beforehand."
        )
    require_features(features, target, left_out)
    return Columns(
        features=tuple(features),
        target=target,
        weight=weight,
        named=bool(named),
        declared=bool(categorical),
        categorical=cells.table.frame.schema.get(target) in (pl.Categorical, pl.Enum),
        left_out=tuple(left_out),
    )


def require_features(features: Sequence[str], target: str, left_out: Sequence[str]) -> None:
    if not features:
        why = f" Left out {listed(left_out, 12)}." if left_out else ""
        raise InputError(f"No column is left to predict {target!r} from.{why}")


def _head(client: Client, source: Source) -> Table:
    frames: list[pl.DataFrame] = []
    size, seen = min(HEAD_ROWS, piece_rows(len(source.columns))), 0
    while seen < len(source.partitions) and sum(map(len, frames)) < size:
        more = source.partitions[seen : 2 * seen + 1]
        tasks = [delayed(_first_rows)(part, source.columns, size) for part in more]
        for found in gathered(client, client.compute(tasks, optimize_graph=False)):
            if isinstance(found, InputError):
                raise found
            frames += found
        seen += len(more)
    if not frames:
        raise InputError(f"There are no rows in {source.name}.")
    try:
        frame = pl.concat(frames, how="diagonal_relaxed").head(size)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"The partitions of {source.name} differ in their types: {error}"
        ) from error
    return Table(source.name, frame, np.arange(1, frame.height + 1), source.origin, source.form)


def _first_rows(
    partition: Partition, columns: Sequence[str], size: int
) -> list[pl.DataFrame] | InputError:
    try:
        batch = next(partition.batches(columns, size), None)
    except InputError as error:
        return error
    return [] if batch is None else [batch.table.frame]

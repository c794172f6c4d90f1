"""Which reader a source needs. A file's content decides, never its extension."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..rows import Sparse
from .arrays import BUILT_IN, built_in, from_array, from_svmlight, is_svmlight
from .files import ZIP, as_utf8, read_bytes
from .options import DataOptions
from .records import Records, checked_weights
from .target import TARGET_NAMES, Labels, labels_of
from .wording import counted, find_all, position, shown

if TYPE_CHECKING:
    from .table import Table

_WORKBOOK = (ZIP, b"\xd0\xcf\x11\xe0")


def read(source: Any, options: DataOptions, known: Collection[str] = ()) -> Table | Records:
    """`known`: columns that are expected, which helps to find the header and the sheet."""
    if not isinstance(source, str | os.PathLike):
        if not (isinstance(source, dict) or hasattr(type(source), "columns")):
            return from_array(source)
        from .frames import from_frame

        return from_frame(source)
    path = Path(os.path.expanduser(source))
    if source in BUILT_IN and not os.path.isfile(path):
        return built_in(str(source))
    content = read_bytes(path)
    if content.startswith(_WORKBOOK):
        from .workbook import read_workbook

        return read_workbook(content, path.name, options, known)
    if options.sheet is not None:
        raise InputError(f"--sheet is for workbooks, and {path.name} is not one.")
    if content.startswith(b"PAR1") and b"\0" in content[:4096]:
        from .frames import read_parquet

        return read_parquet(content, path.name)
    content, code_page = as_utf8(content, path.name, options.encoding)
    if is_svmlight(content):
        return from_svmlight(content, path.name, int("x0" not in known) if "x1" in known else None)
    from .delimited import read_delimited

    table = read_delimited(content, path.name, options, known)
    if code_page == "cp1252" and options.encoding is None:
        return table.noting("Read it as Windows-1252. If names look garbled, set --encoding.")
    return table


def read_training(source: Any, y: Any, options: DataOptions) -> Records:
    if isinstance(y, str):
        y, options = None, replace(options, target=y)
    found = read(source, options, () if options.target is None else [shown(options.target)])
    if isinstance(found, Records):
        labels = given_labels(y, found.values.shape[0]) or found.labels
        return _from_numbers(found, labels, options)
    from .tabular import from_table

    return from_table(found, given_labels(y, found.frame.height), options)


def given_labels(y: Any, n_rows: int) -> Labels | None:
    if y is None:
        return None
    labels = labels_of(y)
    if len(labels.codes) != n_rows:
        raise InputError(f"X has {counted(n_rows, 'row')}, but y has {len(labels.codes):,}.")
    return labels


def _from_numbers(records: Records, labels: Labels | None, options: DataOptions) -> Records:
    """Numbers are used as they are, unless an option names their columns."""
    names, weights = records.schema.columns, options.sample_weight
    target = "y" if options.target is None else shown(options.target)
    by_name = options.categorical or options.formula or isinstance(weights, str | int)
    if options.target is not None and position(target, names) is not None:
        labels, by_name = None, True
    elif labels is None and not options.formula:
        raise InputError("Pass the labels too, as in compare(X, y).")
    elif labels is records.labels and target.casefold() not in (
        *TARGET_NAMES,
        "species",
        "diagnosis",
    ):
        raise InputError(f"{records.name} has its own target, not {target!r}: leave out --target.")
    if isinstance(records.values, Sparse):
        if by_name:
            raise InputError(
                "Of the options that name columns, sparse data take only --features and --drop."
            )
    elif by_name or options.features or options.drop or options.na_values:
        from .frames import from_records
        from .tabular import from_table

        return replace(from_table(from_records(records), labels, options), notes=records.notes)
    schema = replace(records.schema, reading=DataOptions(target=target))
    if options.features or options.drop:
        dropped = set(find_all(options.drop, names, "--drop"))
        chosen = find_all(options.features, names, "--features") or names
        kept = tuple(name for name in chosen if name not in dropped)
        if not kept:
            raise InputError("No column is left to predict from.")
        schema = replace(schema, columns=kept, layout=names)
        records = replace(records, values=columns_of(records.values, names, kept))
    if weights is not None:
        weights = checked_weights(weights, records.values.shape[0])
    return replace(records, schema=schema, labels=labels, weights=weights)


def columns_of(values: Any, names: tuple[str, ...], wanted: tuple[str, ...]) -> Any:
    if names == wanted:
        return values
    place = {name: j for j, name in enumerate(names)}
    index = [place[name] for name in wanted]
    if isinstance(values, Sparse):
        return Sparse(values.matrix[:, index].sorted_indices(), np.zeros(len(index)))
    return values.take(index, axis=1)

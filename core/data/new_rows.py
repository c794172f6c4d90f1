"""Rows that come after training: a test file, or rows to predict."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Indices
from ..errors import InputError
from ..rows import Features, Sparse
from .arrays import from_array, numbered
from .dataset import Dataset, require_weights
from .encoding import Encoding, notes_on
from .limits import require_size
from .options import DataOptions
from .records import Records
from .sources import columns_of, given_labels, read
from .wording import counted, folded, listed, position

if TYPE_CHECKING:
    from .columns import Column
    from .table import Table

_TELLING_ROWS = 10


def encode_new_rows(encoding: Encoding, source: Any) -> tuple[Features, tuple[str, ...]]:
    """A row of features for each row of `source`, and notes on how it was read.

    A missing number gets the training median. A missing or unseen level gets the commonest level.
    """
    options = encoding.reading
    found = read(source, options, encoding.layout or encoding.columns)
    if not isinstance(found, Records):
        found = found.with_empty_rows()  # or every later prediction would stand by the wrong row
    records = _aligned(encoding, found, options, labelled=False)
    encoding.require_size(records.values.shape[0])
    encoded = encoding.apply(records.values, records.schema.levels, records.gaps)
    return encoded.X, records.notes + notes_on(encoded)


def read_test(dataset: Dataset, source: Any) -> tuple[Records, Indices]:
    """The test rows in the data set's columns, and their classes."""
    source, y = source if isinstance(source, tuple) and len(source) == 2 else (source, None)
    training = dataset.records
    fills = training.schema.learn(training.values, None, training.gaps).fills
    schema = replace(training.schema, fills=fills)
    options = replace(dataset.options, sheet=None, target=dataset.target)
    found = read(source, options, schema.layout or schema.columns)
    records = _aligned(schema, found, options, labelled=y is None)
    labels = given_labels(y, records.values.shape[0]) or records.labels
    if labels is None:
        raise InputError(f"The test rows have no target {dataset.target!r}.")
    records = replace(records, labels=labels).usable(options.missing)
    require_weights(records.weights)
    schema.require_size(records.values.shape[0])
    ours, theirs = dataset.records.labels, records.labels
    assert ours is not None
    assert theirs is not None
    class_of = np.zeros(len(ours.values), dtype=np.intp)
    class_of[ours.codes] = dataset.labels
    places = []
    for label in theirs.values:
        if (place := ours.position(label)) is None:
            raise InputError(
                f"The test rows have the class {label!r}, which no training row has. "
                f"The classes are {listed(ours.names)}."
            )
        places.append(place)
    return records, class_of[places][theirs.codes]


def _aligned(
    encoding: Encoding, found: Records | Table, options: DataOptions, labelled: bool
) -> Records:
    if isinstance(found, Records) and not (encoding.levels or encoding.units):
        records = _from_numbers(encoding, found)
    else:
        if isinstance(found, Records):
            from .frames import from_records

            table = from_records(replace(found, values=_dense(found)))
            table = replace(table, has_header=table.frame.columns[0] != "x1")
            records = replace(_from_table(encoding, table, options, False), labels=found.labels)
        else:
            records = _from_table(encoding, found, options, labelled)
    if encoding.fills:
        return replace(records, values=_dense(records))
    from scipy.sparse import csr_array

    values = records.values
    matrix = values.matrix if isinstance(values, Sparse) else csr_array(values)
    return replace(records, values=from_array(matrix, records.name).values)


def _dense(records: Records) -> Any:
    if not isinstance(records.values, Sparse):
        return records.values
    require_size(records.name, *records.values.shape)
    return records.values.matrix.toarray()


def _from_numbers(encoding: Encoding, found: Records) -> Records:
    values, notes = found.values, found.notes
    if isinstance(values, Sparse) and found.labels is not None:
        # svmlight names only the columns that it uses, so its width may differ.
        width = len(_without_target(encoding))
        if beyond := int((values.matrix.indices >= width).sum()):
            notes += (f"Ignored {counted(beyond, 'value')} in columns beyond the training data's.",)
        values.matrix.resize(values.shape[0], width)
        values = Sparse(values.matrix, np.zeros(width))
    names = _by_position(encoding, values.shape[1], found.name)
    values = columns_of(values, names, encoding.columns)
    return replace(found, values=values, schema=Encoding(encoding.columns), notes=notes)


def _without_target(encoding: Encoding) -> tuple[str, ...]:
    others = tuple(name for name in encoding.layout if name != encoding.reading.target)
    return others or encoding.columns


def _by_position(encoding: Encoding, width: int, name: str) -> tuple[str, ...]:
    """The training table's columns; or those without its target; or only those that were used."""
    layout, used = encoding.layout or encoding.columns, set(encoding.columns)
    in_order = tuple(column for column in layout if column in used) == encoding.columns
    for names in (layout, _without_target(encoding), encoding.columns if in_order else ()):
        if len(names) == width:
            return names
    others = _without_target(encoding)
    raise InputError(
        f"{name} has {counted(width, 'column')} and no header. Expected {len(others):,} besides "
        f"the target: {listed(others)}."
    )


def _require_known_level(column: Column, encoding: Encoding, name: str) -> None:
    """A few strangers are new levels. A whole column of them is coded another way."""
    known = encoding.levels.get(column.name)
    few = np.count_nonzero(~np.isnan(column.values)) < _TELLING_ROWS
    if not known or (few and len(column.levels) < max(len(known), 2)):
        return
    if (encoding.recoder(column.name, column.levels) < 0).all():
        raise InputError(
            f"{name}, column {column.name!r}: none of its levels ({listed(column.levels, 4)}) is "
            f"one that the training rows have ({listed(known, 4)}). Write them the same way."
        )


def _from_table(encoding: Encoding, table: Table, options: DataOptions, labelled: bool) -> Records:
    from .cells import Cells
    from .columns import remarks_on, stacked
    from .table import named
    from .tabular import labels_in
    from .units import require_same_unit

    notes, names = table.summary(), table.frame.columns
    if not table.frame.height:
        raise InputError(f"There are no rows in {table.name}.")
    layout = encoding.layout or encoding.columns
    unnamed = layout == numbered(len(layout)) and not set(layout) & set(map(folded, names))
    if not table.has_header or unnamed:
        if not encoding.layout and len(names) == len(layout) + 1 and not table.has_header:
            table = named(table, [*layout, options.target or "y"])
        else:
            table = named(table, _by_position(encoding, len(names), table.name))
        names = table.frame.columns
    place = {name: j for j, name in enumerate(names)}
    places = {
        name: place[name] if name in place else position(name, names) for name in encoding.columns
    }
    if absent := [name for name, j in places.items() if j is None]:
        raise InputError(
            f"{table.name} lacks {counted(len(absent), 'column')} that the model uses: "
            f"{listed(absent)}. It has {listed(names, 30)}."
        )
    cells = Cells(table, options)
    columns = [
        replace(
            cells.column(names[j], "text" if name in encoding.levels else "number").usable(),
            name=name,
        )
        for name, j in places.items()
        if j is not None
    ]
    levels = {column.name: column.levels for column in columns if column.name in encoding.levels}
    for column, median in zip(columns, encoding.fills, strict=False):  # sparse input has no fills
        _require_known_level(column, encoding, table.name)
        require_same_unit(column, encoding.units.get(column.name, ""), median, table.name)
    labels = weights = None
    if labelled and (j := position(options.target, names)) is not None:
        labels = labels_in(cells, names[j], declared=True)
    weight = options.sample_weight
    if isinstance(weight, str | int) and (j := position(weight, names)) is not None:
        weights = cells.column(names[j], "number").usable().values
    schema = Encoding(encoding.columns, levels)
    return Records(
        table.name, stacked(columns), schema, labels, weights, (*notes, *remarks_on(columns))
    )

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
    if not isinstance(found, Records):
        records = _from_table(encoding, found, options, labelled)
    elif encoding.levels or encoding.units:
        from .frames import from_records

        table = from_records(replace(found, values=_dense(found)))
        table = replace(table, has_header=table.frame.columns[0] != "x1")
        records = replace(_from_table(encoding, table, options, False), labels=found.labels)
    else:
        records = _from_numbers(encoding, found)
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
    if (known := encoding.levels.get(column.name)) is None:
        return
    few = np.count_nonzero(~np.isnan(column.values)) < _TELLING_ROWS
    if few and len(column.levels) < max(len(known), 2):
        return
    if (encoding.recoder(column.name, column.levels) < 0).all():
        raise InputError(
            f"{name}, column {column.name!r}: none of its levels ({listed(column.levels, 4)}) is "
            f"one that the training rows have ({listed(known, 4)}). Write them the same way."
        )


def _under_training_names(encoding: Encoding, table: Table, target: Any) -> Table:
    """Where this table or the training one had no header, its columns go by their positions."""
    from .table import named

    layout, width = encoding.layout or encoding.columns, table.frame.width
    if table.has_header and (
        layout != numbered(len(layout)) or set(layout) & set(map(folded, table.frame.columns))
    ):
        return table
    if not table.has_header and not encoding.layout and width == len(layout) + 1:
        return named(table, [*layout, target or "y"])
    return named(table, _by_position(encoding, width, table.name))


def _their_names(encoding: Encoding, table: Table) -> dict[str, str]:
    """How the table spells each column that the model uses."""
    names, exact = table.frame.columns, set(table.frame.columns)
    theirs, absent = {}, []
    for name in encoding.columns:
        if name in exact:
            theirs[name] = name
        elif (j := position(name, names)) is not None:
            theirs[name] = names[j]
        else:
            absent.append(name)
    if absent:
        raise InputError(
            f"{table.name} lacks {counted(len(absent), 'column')} that the model uses: "
            f"{listed(absent)}. It has {listed(names, 30)}."
        )
    return theirs


def _from_table(encoding: Encoding, table: Table, options: DataOptions, labelled: bool) -> Records:
    from .cells import Cells
    from .columns import remarks_on, stacked
    from .tabular import labels_in
    from .units import require_same_unit

    notes = table.summary()
    if not table.frame.height:
        raise InputError(f"There are no rows in {table.name}.")
    table = _under_training_names(encoding, table, options.target)
    cells, names = Cells(table, options), table.frame.columns
    columns = [
        replace(
            cells.column(theirs, "text" if ours in encoding.levels else "number").usable(),
            name=ours,
        )
        for ours, theirs in _their_names(encoding, table).items()
    ]
    for column, median in zip(columns, encoding.fills, strict=False):  # sparse input has no fills
        _require_known_level(column, encoding, table.name)
        require_same_unit(column, encoding.units.get(column.name, ""), median, table.name)
    labels = weights = None
    if labelled and (j := position(options.target, names)) is not None:
        labels = labels_in(cells, names[j], declared=True)
    weight = options.sample_weight
    if isinstance(weight, str | int) and (j := position(weight, names)) is not None:
        weights = cells.column(names[j], "number").usable().values
    levels = {column.name: column.levels for column in columns if column.name in encoding.levels}
    schema = Encoding(encoding.columns, levels)
    return Records(
        table.name, stacked(columns), schema, labels, weights, (*notes, *remarks_on(columns))
    )

"""From a table to records: find the target, choose the columns, and say what was done."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ..arrays import Vector
from ..errors import InputError
from ..options import as_names
from .cells import Cells
from .columns import FEW, Column, remarks_on, stacked
from .encoding import Encoding
from .formula import Formula, read_formula
from .limits import MAX_LEVELS
from .options import DataOptions
from .records import Records, checked_weights
from .selection import likely_gap_code, looks_like_codes, reason_to_leave_out
from .spelling import is_number
from .table import Table
from .target import TARGET_NAMES, Labels
from .wording import counted, find, find_all, listed, names_in, position, shown

# Rows enough to see that a column of text is not a category, without reading all of it.
_PREVIEW_ROWS = 20_000


def from_table(table: Table, labels: Labels | None, options: DataOptions) -> Records:
    """`labels` are given where the target is not one of the table's columns."""
    names = table.frame.columns
    if not table.frame.height:
        raise InputError(f"There are no rows in {table.name}.")
    cells = Cells(table, options)
    formula = _formula(cells)
    baselines = _baselines(options, names) | (formula.baselines if formula else {})
    wanted = formula.target if formula and formula.target is not None else options.target
    target = name_for_labels(wanted, names)
    if labels is None or (table.origin == "array" and target in names):
        target = find_target(cells, wanted)
        labels = labels_in(cells, target, declared=target in baselines)
    weights = _weights(cells)
    named, candidates = _named_and_candidates(names, target, options, formula)

    # Rows without a target go first, so that what they hold cannot spoil a column.
    notes = [*table.summary(), *labels.notes]
    labelled = labels.codes >= 0
    if not labelled.any():
        raise InputError(f"No row of {table.name} has a value for the target {target!r}.")
    if unlabelled := int((~labelled).sum()):
        notes.append(f"Dropped {counted(unlabelled, 'row')} without a target.")
        cells, labels = Cells(table.of_rows(labelled), options), labels.of_rows(labelled)
        weights = None if weights is None else weights[labelled]

    columns, left_out = _choose(cells, named, candidates, baselines)
    if left_out:
        notes.append(f"Left out {listed(left_out, 12)}.")
    if not columns:
        raise InputError(f"No column is left to predict {target!r} from. {' '.join(notes)}")
    notes += remarks_on(columns) + (_doubts(columns) if table.origin != "array" else [])
    levels = {column.name: column.levels for column in columns if column.kind == "text"}
    used = tuple(column.name for column in columns)
    terms = formula.terms(used, levels) if formula else None
    units = {column.name: column.unit for column in columns if column.unit}
    reading = reading_options(target, options)
    schema = Encoding(used, levels, terms, layout=tuple(names), reading=reading, units=units)
    schema.require_size(len(labels.codes))
    return Records(table.name, stacked(columns), schema, labels, weights, tuple(notes), unlabelled)


def name_for_labels(wanted: Any, names: Sequence[str]) -> str:
    """Labels given apart displace a column only if asked to: a coordinate y stays a feature."""
    if wanted is not None:
        return shown(wanted) if (j := position(wanted, names)) is None else names[j]
    name = "y"
    while position(name, names) is not None:
        name += "_"
    return name


def reading_options(target: str, options: DataOptions) -> DataOptions:
    """Those that hold for later files too."""
    gaps = as_names(options.na_values) or None
    return DataOptions(
        target=target, encoding=options.encoding, decimal=options.decimal, na_values=gaps
    )


def _formula(cells: Cells) -> Formula | None:
    if cells.options.formula is None:
        return None
    formula = read_formula(cells.options, cells.table.frame.columns)
    for name in sorted(formula.bare & formula.baselines.keys()):
        if cells.column(name).kind == "number":
            raise InputError(
                f"--formula uses {name!r} both as a number and as a category. Write it one way, "
                "or copy the column under another name."
            )
    return formula


def _weights(cells: Cells) -> Vector | None:
    given, frame = cells.options.sample_weight, cells.table.frame
    if isinstance(given, str | int):
        return cells.column(find(given, frame.columns, "--sample-weight"), "number").usable().values
    return None if given is None else checked_weights(given, frame.height)


def _named_and_candidates(
    names: list[str], target: str, options: DataOptions, formula: Formula | None
) -> tuple[list[str], list[str]]:
    """The columns that the user asks for, and those that are used if they make sense."""
    dropped = set(find_all(options.drop, names, "--drop"))
    named = formula.columns if formula else find_all(options.features, names, "--features")
    if target in named:
        raise InputError(f"{target!r} is the target, so it cannot be a feature too.")
    skipped = {target, *dropped, *named, *(formula.removed if formula else ())}
    if isinstance(options.sample_weight, str | int):
        skipped.add(find(options.sample_weight, names, "--sample-weight"))
    choosing = formula.has_dot if formula else options.features is None
    candidates = [name for name in names if name not in skipped] if choosing else []
    return [name for name in named if name not in dropped], candidates


def _choose(
    cells: Cells, named: list[str], candidates: list[str], baselines: dict[str, str | None]
) -> tuple[list[Column], list[str]]:
    """The columns to use, in the order given or else the table's, and those left out and why."""
    columns, left_out, insisted = {}, [], {*named, *baselines}
    preview = cells.head(_PREVIEW_ROWS)
    for name in named + candidates:
        if name not in insisted and preview and (reason := _seen_early(preview, name)):
            left_out.append(f"{name} ({reason})")
            continue
        column = cells.column(name, "text" if name in baselines else "guess")
        if name not in insisted and (reason := reason_to_leave_out(column, cells.table)):
            left_out.append(f"{name} ({reason})")
            continue
        if len(column.usable().levels) > MAX_LEVELS:
            raise InputError(
                f"The column {name!r} has {len(column.levels):,} levels; the limit is "
                f"{MAX_LEVELS:,}. Group its rare levels, or leave it out."
            )
        if column.kind == "text" and not column.levels:
            raise InputError(f"The column {name!r} is empty.")
        if len(column.levels) == 1 and np.isnan(column.values).any():
            raise InputError(
                f"The column {name!r} holds only {column.levels[0]!r} and missing cells. If an "
                "empty cell means no, write that in it; otherwise leave the column out."
            )
        columns[name] = _with_baseline(column, baselines.get(name))
    order = cells.table.frame.columns if candidates else named
    return [columns[name] for name in order if name in columns], left_out


def _seen_early(preview: Cells, name: str) -> str | None:
    """Why a column is left out, if later rows could not change that."""
    series = preview.table.frame.get_column(name)
    if series.dtype != pl.String or series.n_unique() <= MAX_LEVELS:
        return None
    column = preview.column(name)
    if column.kind == "date" or (column.kind == "text" and len(column.levels) > MAX_LEVELS):
        return reason_to_leave_out(column, preview.table)
    return None


def _doubts(columns: Sequence[Column]) -> list[str]:
    doubts = {
        "be codes (see --categorical)": [c.name for c in columns if looks_like_codes(c)],
        "mean missing (see --na-values)": [
            f"{code:g} in {c.name}" for c in columns if (code := likely_gap_code(c))
        ],
    }
    return [
        f"Used as numbers, but may {doubt}: {listed(found, 5)}."
        for doubt, found in doubts.items()
        if found
    ]


def _baselines(options: DataOptions, names: Sequence[str]) -> dict[str, str | None]:
    baselines: dict[str, str | None] = {}
    given = options.categorical
    if isinstance(given, dict):
        given = [name if level is None else f"{name}={level}" for name, level in given.items()]
    for item in names_in(given, names):
        name, _, level = (item, "", "") if item in names else item.partition("=")
        baselines[find(name.strip(), names, "--categorical")] = level.strip() or None
    return baselines


def _with_baseline(column: Column, baseline: str | None) -> Column:
    if baseline is None:
        return column
    level = find(baseline, column.levels, f"The baseline of {column.name!r}", "level")
    code, codes = column.levels.index(level), column.values
    moved = np.where(codes == code, 0, codes + (codes < code))
    others = column.levels[:code] + column.levels[code + 1 :]
    return replace(column, numbers=moved, levels=(level, *others))


def find_target(cells: Cells, wanted: Any) -> str:
    table, names = cells.table, cells.table.frame.columns
    if wanted is not None:
        option = "--target" if table.has_header else f"--target ({table.name} has no header)"
        return find(wanted, names, option)
    if not table.has_header:
        return names[-1]
    usual = [name for name in names if name.casefold() in TARGET_NAMES]
    if len(usual) == 1:
        return usual[0]
    counts = {
        s.name: s.drop_nulls().n_unique() for s in table.frame.head(2000) if s.dtype != pl.Object
    }
    few = sorted((name for name in counts if 2 <= counts[name] <= FEW), key=counts.__getitem__)
    hint = " If the first row is data, add --header no." if any(map(is_number, names)) else ""
    raise InputError(
        f"Say which column of {table.name} to predict, with --target. "
        f"Candidates: {listed(usual or few or names, 30)}.{hint}"
    )


def labels_in(cells: Cells, name: str, declared: bool) -> Labels:
    """The target column's labels; numbers are in numerical order."""
    dtype = cells.table.frame.schema[name]
    column = cells.column(name, "text" if declared or dtype == pl.Boolean else "guess")
    if column.kind == "date":
        raise InputError(f"The target {name!r} holds dates, not classes. Choose another --target.")
    column = column.usable().as_category()
    codes = np.nan_to_num(column.values, nan=-1).astype(np.intp)
    values: list[Any] = list(column.levels)
    in_frame = cells.table.origin == "frame"
    if dtype == pl.Boolean:
        values = [level == "True" for level in values]
    elif not (in_frame and dtype == pl.String):
        numbers = pl.Series(values, dtype=pl.String).cast(pl.Float64, strict=False)
        if numbers.is_finite().sum() == len(values) == numbers.n_unique():
            whole = not (in_frame and dtype.is_float()) and (numbers % 1 == 0).all()
            values = [int(number) if whole else number for number in numbers]
    return Labels(tuple(values), codes, declared, notes=tuple(remarks_on([column])))

"""Later rows must write a column in the unit that the training rows did."""

import re
from dataclasses import replace

import numpy as np

from ..errors import InputError
from .columns import Column
from .spelling import CURRENCY

_SIGNS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "lbs": "lb"}
_MULTIPLES = ("k", "K", "M", "mn", "bn")
_MAYBE_PERCENT = "%?"


def with_hidden_percent(column: Column) -> Column:
    """Marks bare numbers of the size that a workbook stores for percentages."""
    values = column.values[np.abs(column.values) > 0]
    if column.kind != "number" or column.unit or column.fault or not (values % 1).any():
        return column
    # Nearly all are within 100%, or else they stay close together and within 500%.
    small = np.quantile(np.abs(values), 0.9) <= np.clip(2 * np.median(values), 1, 5)
    return replace(column, unit=_MAYBE_PERCENT) if small else column


def require_same_unit(column: Column, trained: str, median: float, source: str) -> None:
    """`trained` and `median` are the training rows'. Bare numbers are taken to be in their unit."""
    where, unit = f"{source}, column {column.name!r}", column.unit
    if _spelled(unit) == _spelled(trained):
        return
    sizes = np.abs(column.values)
    if not len(sizes := sizes[sizes > 0]):
        return
    ours, theirs = abs(median), float(np.median(sizes))
    bare, marked = (ours, theirs) if unit else (theirs, ours)
    if {unit, trained} == {_MAYBE_PERCENT, ""} and bare > max(1, 10 * marked):
        raise InputError(
            f"{where}: its numbers are about {theirs:g}, and the training rows' about {ours:g}. "
            "A cell that shows 25% is read as 0.25 from .xls, .xlsb and .ods, so the two may be on "
            "different scales. Save that workbook as .xlsx, or write the numbers the same way."
        )
    unit, trained = unit.removeprefix(_MAYBE_PERCENT), trained.removeprefix(_MAYBE_PERCENT)
    if {unit, trained} == {"%", ""}:
        # A spreadsheet shows 25% and stores 0.25, so bare numbers pass if they are such fractions.
        bare, marked = (ours, theirs) if unit else (theirs, ours)
        if 0 < bare < min(1, 10 * marked):
            return
        if unit:
            raise InputError(
                f"{where}: its numbers have a percent sign, and the training rows' had none (their "
                f"median is {median:g}). Write them the same way."
            )
        raise InputError(
            f"{where}: its numbers have no percent sign, and the training rows' had, so "
            f"{sizes[0]:g} could be {sizes[0]:g}% or {100 * sizes[0]:g}%. Add the sign."
        )
    if trained in _MULTIPLES and not unit:
        raise InputError(
            f"{where}: the training rows' numbers end in {trained}, as in {median:g}{trained}, and "
            "these do not. Write them the same way."
        )
    # A spreadsheet likewise shows a currency that it does not store.
    if unit and (trained or not re.fullmatch(CURRENCY, unit)):
        known = f"were in {trained}" if trained else "had no unit"
        raise InputError(
            f"{where}: its numbers are in {unit}, but the training rows' {known}. "
            "Convert them, and write them the same way."
        )


def _spelled(unit: str) -> str:
    return _SIGNS.get(unit.lower(), unit.lower())

"""Later rows must write a column in the unit that the training rows did."""

import re

import numpy as np

from ..errors import InputError
from .columns import Column
from .spelling import CURRENCY

_SIGNS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "lbs": "lb"}
_MULTIPLES = ("k", "K", "M", "mn", "bn")


def require_same_unit(column: Column, trained: str, median: float, source: str) -> None:
    """`trained` and `median` are the training rows'. Bare numbers are taken to be in their unit."""
    where, unit = f"{source}, column {column.name!r}", column.unit
    if _spelled(unit) == _spelled(trained):
        return
    sizes = np.abs(column.values)
    if not len(sizes := sizes[sizes > 0]):
        return
    if {unit, trained} == {"%", ""}:
        # A spreadsheet shows 25% and stores 0.25, so bare numbers pass if they are such fractions.
        ours, theirs = abs(median), float(np.median(sizes))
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

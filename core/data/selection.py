"""Which columns make sense as features, when the user has not named them."""

import re

import numpy as np

from ..arrays import Vector
from .columns import FEW, Column
from .limits import MAX_LEVELS
from .table import Table

_INDEX = re.compile(
    r"(?i)unnamed: ?\d+(\.\d+)*|__index_level_\d+__|row ?_?(names?|num(ber)?)|\.\.\.1"
)
_IDENTIFIER = re.compile(
    r"(?i:(^|[^a-z])(id|uid|uuid|key)([^a-z]|$)|^(index|idx|no|nr|#|obs|row)\.?$|code number"
    r"|^(s|sl|sr|serial)[ ._]*(no|nr|number)\.?$"
    r"|(customer|user|patient|passenger|employee|account|record|subject|case|order|member|client)"
    r"[ ._]?(id|no|nr|number)$)|[a-z]I[dD]$"
)
_KEY = re.compile(r"(?i:(^|[^a-z])id$)|[a-z]Id$")
_PROGRESSION = re.compile(r"(?i)(^|[^a-z])(age|day|week|month|year|time|dose|trial)s?([^a-z]|$)")
_CODE = re.compile(r"(?i)zip|postal|plz|code$|(^|[^a-z])[a-z]?id$")
_GAP_CODES = (-9999, -999, -99, -9, 99, 999, 9999)
# Fewer rows than this may count 1, 2, 3 because they are doses or days.
_COUNTING_ROWS = 30
_SENTENCE_WORDS = 7
# Enough to raise a doubt about a column, which only adds a note.
_SAMPLED_ROWS = 5000


def reason_to_leave_out(column: Column, table: Table) -> str | None:
    """Arrays keep every column, and frames every numeric one that does not identify rows."""
    if table.origin == "array":
        return None
    if column.kind in ("date", "mixed", "other"):
        return {
            "date": "dates",
            "mixed": "numbers mixed with text",
            "other": "not numbers or text",
        }[column.kind]
    gaps = np.isnan(values := column.values)
    values = values[~gaps] if gaps.any() else values
    if len(values) and _identifies_rows(column, values, table):
        return "identifier"
    if table.origin == "frame" and column.kind == "number":
        return None
    if not len(values):
        return "empty"
    if 2 * len(values) < len(gaps):
        return f"{gaps.mean():.0%} missing"
    if (values[:64] == values[0]).all() and (values == values[0]).all():
        return "constant"
    n_levels = len(column.levels) if column.kind == "text" else 0
    if n_levels == len(values) > 3 or (n_levels > 2 * FEW and 2 * n_levels > len(values)):
        return "identifier or free text"
    if n_levels > MAX_LEVELS:
        return f"more than {MAX_LEVELS:,} levels"
    sentences = sum(len(level.split()) >= _SENTENCE_WORDS for level in column.levels)
    return "free text" if n_levels > 2 * FEW and 2 * sentences > n_levels else None


def _identifies_rows(column: Column, values: Vector, table: Table) -> bool:
    if not _whole(values):
        return False
    first = column.name == table.frame.columns[0] if column.name in table.unnamed else False
    if first or _INDEX.fullmatch(column.name):
        return True
    if _IDENTIFIER.search(column.name):
        distinct = len(np.unique(values))
        # As a number, even a repeated ID means nothing. As text, it can be a category.
        key = column.kind == "number" and _KEY.search(column.name) is not None
        many = distinct > 2 * FEW and (key or 2 * distinct > len(values))
        return many or distinct == len(values) > 3
    if _PROGRESSION.search(column.name):
        return False
    # Row numbers, even if some rows have been dropped since.
    start = values[0] if column.kind == "number" and len(values) >= _COUNTING_ROWS else None
    if start not in (0, 1, 2) or table.frame.width <= 2 or values[-1] > 1.1 * len(values) + 2:
        return False
    return bool((np.diff(values) >= 1).all())


def looks_like_codes(column: Column) -> bool:
    """A short run from 0 or 1, long numbers that never repeat, or a name such as "zip"."""
    values = column.head(_SAMPLED_ROWS)
    if column.kind != "number" or not _whole(values := values[~np.isnan(values)]):
        return False
    distinct = np.unique(values)
    run = 2 < len(distinct) <= FEW and distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    named = len(distinct) > 2 and _CODE.search(column.name) is not None
    serial = len(distinct) == len(values) >= _COUNTING_ROWS and distinct[0] >= 10**5
    return bool(named or serial or (run and len(values) >= 4 * len(distinct)))


def likely_gap_code(column: Column) -> float | None:
    """Nines that stand far from all other values, as surveys write a missing answer."""
    values = column.head(_SAMPLED_ROWS if column.kind == "number" else 0)
    for code in (np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)):
        if code in _GAP_CODES:
            others = values[values != code]
            if not (np.abs(others) > abs(code) / 3).any() or (code < 0 and not (others < 0).any()):
                return float(code)
    return None


def _whole(values: Vector) -> bool:
    return all((part == np.rint(part)).all() for part in (values[:64], values))

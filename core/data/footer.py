"""Totals and notes below the data."""

import re

import numpy as np
import polars as pl

from ..arrays import Vector
from .numbers import readings
from .spelling import is_number

_MOST_ROWS, _JUDGED_COLUMNS = 20, 40
# A sum of this many cells is no coincidence.
_TELLING_CELLS = 10
_SUMMARY = re.compile(
    r"(grand |sub-?)?(totals?|totale|sum|summe|somme|gesamt\w*|insgesamt|ergebnis"
    r"|(?P<mean>average|mean|mittelwert|durchschnitt|moyenne))( général| general)?( \(.*\))? ?:?",
    re.IGNORECASE,
)


def footer_rows(frame: pl.DataFrame) -> int:
    end, first = frame.height, max(2, frame.height - _MOST_ROWS)
    while end > first and _ends_in_footer(frame.head(end)):
        end -= 1
    return frame.height - end


def _ends_in_footer(frame: pl.DataFrame) -> bool:
    above, row = frame.head(-1), frame.row(-1)
    filled = [j for j, cell in enumerate(row) if cell is not None]
    words = [j for j in filled if not is_number(str(row[j]))]
    numbers = [frame[:, j] for j in filled[:_JUDGED_COLUMNS] if j not in words]
    # Cells that every other row has.
    lacking = None in row and any(
        cell is None and not gaps for cell, gaps in zip(row, above.null_count().row(0), strict=True)
    )
    if lacking and len(words) <= 1 and any(map(_ends_in_large_sum, numbers)):
        return True
    if not words:
        return len(numbers) > 1 and all(
            _ends_in_sum(cells.cast(pl.Float64, strict=False).to_numpy(), 3)
            or _ends_in_large_sum(cells)
            for cells in numbers
        )
    label, column = str(row[words[0]]), above[:, words[0]]
    if (column == label).any():
        return False
    if summary := _SUMMARY.fullmatch(label):
        # These words are also levels, as of a rating or a loss, so the numbers must bear them out.
        if summary["mean"]:
            means = sum(_ends_in_mean(_values(cells)) for cells in numbers)
            borne_out = means > (0 if lacking else len(numbers) / 2)
        elif label.lower() == "total" and not lacking and above.height < _MOST_ROWS:
            borne_out = any(_ends_in_sum(_values(cells), 1) for cells in numbers)
        else:
            return True
        return borne_out or (above.height > 2 and _ends_in_footer(above))
    sentence = " " in label or not label[0].isalnum() or is_number(str(column[0]))
    return filled == [0] and len(row) > 1 and sentence


def _values(cells: pl.Series) -> Vector:
    """Under the decimal mark that fits more of the cells."""
    values = cells.cast(pl.Float64, strict=False)
    if values.null_count() == cells.null_count():
        return np.asarray(values.to_numpy())
    read = readings(cells.cast(pl.String).fill_null(""), with_unit=False)
    return read.comma if read.needs_comma.sum() > read.needs_point.sum() else read.point


def _ends_in_sum(values: Vector, fewest: int) -> bool:
    terms = np.nan_to_num(values[:-1])
    with np.errstate(all="ignore"):
        adds_up = values[-1] != 0 and np.isclose(terms.sum(), values[-1], atol=0)
    return bool(adds_up and np.count_nonzero(terms) >= fewest)


def _ends_in_large_sum(cells: pl.Series) -> bool:
    """Its neighbours show, without reading the whole column, that most cells are not one."""
    near = np.abs(np.nan_to_num(_values(cells.tail(_MOST_ROWS))))
    return bool(near[-1] / 2 > near[:-1].max()) and _ends_in_sum(_values(cells), _TELLING_CELLS)


def _ends_in_mean(values: Vector) -> bool:
    """As nearly as a rounded one would."""
    terms = values[:-1][np.isfinite(values[:-1])]
    return len(terms) > 0 and bool(np.isclose(terms.mean(), values[-1], rtol=0.05))

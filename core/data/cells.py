"""What a column of cells means: numbers, levels or dates. What could mean two things is a fault."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from ..arrays import Vector
from ..options import as_names
from .columns import FEW, Column, Distinct
from .numbers import Readings, marks_in, readings
from .options import DataOptions
from .spelling import ANSWERS, DATE, MISSING, MISSING_NUMBER, PADDED_CODE
from .table import Table
from .units import with_hidden_percent
from .wording import counted, folded, listed

_OPEN_ENDED = re.compile(r"[<>≤≥]=? ?[\d.]+|\d+ ?(\+|more|or more)")
_NANOSECONDS_A_DAY = 86_400e9


@dataclass(frozen=True)
class Cells:
    table: Table
    options: DataOptions

    def column(self, name: str, want: Literal["guess", "number", "text"] = "guess") -> Column:
        series = self.table.frame.get_column(name)
        dtype = series.dtype
        if dtype == pl.Boolean and want == "text":
            column = self._from_words(series.cast(pl.String).str.to_titlecase(), want)
        elif dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
            numbers = series if dtype == pl.Float64 else series.cast(pl.Float64)
            column = self._numbers(name, numbers)
        elif dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
            fault = f"The column {name!r} holds {dtype}, which is neither numbers nor text."
            column = Column(name, "other", np.zeros(len(series)), fault=fault)
        else:
            want = "text" if dtype in (pl.Categorical, pl.Enum) and want == "guess" else want
            words = series if dtype == pl.String else series.cast(pl.String).str.strip_chars()
            column = self._plain(words) or self._from_words(words, want)
        if want == "text":
            return column.as_category()
        return with_hidden_percent(column) if self.table.hides_percent else column

    def head(self, n_rows: int) -> "Cells | None":
        """The first rows, if there are more than that."""
        if self.table.frame.height <= n_rows:
            return None
        return Cells(self.table.of_rows(np.arange(self.table.frame.height) < n_rows), self.options)

    @cached_property
    def _extra_gaps(self) -> set[str]:
        return {word.strip().lower() for word in as_names(self.options.na_values)}

    @cached_property
    def _marks(self) -> set[str]:
        return marks_in(self.table)

    def _numbers(self, name: str, numbers: Vector | pl.Series) -> Column:
        values = np.asarray(numbers)
        if self._extra_gaps:
            codes = pl.Series(list(self._extra_gaps)).cast(pl.Float64, strict=False)
            values = numbers = np.where(np.isin(values, codes.to_numpy()), np.nan, values)
        fault = ""
        if (infinite := np.isinf(values)).any():
            row = int(infinite.argmax())
            fault = (
                f"{self.table.where(row, name)}: the value is infinite. Mend it, leave the column "
                f"out with --drop, or count it as missing with --na-values={values[row]}."
            )
        return Column(name, "number", numbers, fault=fault)

    def _plain(self, words: pl.Series) -> Column | None:
        """The quick way, for numbers as Python writes them, unless a point might group digits."""
        gaps = MISSING | self._extra_gaps
        for part in (words.head(20), words):
            numbers = part.cast(pl.Float64, strict=False)
            rest = part.filter(numbers.is_null()).drop_nulls().unique()
            if len(rest) > 100 or any(word.lower() not in gaps for word in rest):
                return None
        dotted = words.filter(words.str.contains(".", literal=True)).head(1000)
        doubtful = dotted.str.contains(r"^[-+]?[1-9].{0,2}\....$").all()
        if (len(dotted) and (doubtful or self.options.decimal == "comma")) or _padded(
            words.filter(numbers.is_not_null())
        ):
            return None
        return self._numbers(words.name, numbers)

    def _from_words(self, words: pl.Series, want: str) -> Column:
        distinct = Distinct(self.table, words)
        name, cells = words.name, distinct.cells
        lower = cells.str.to_lowercase()
        gap = lower.is_in(list(MISSING | self._extra_gaps)).to_numpy()
        filled = ~gap & ~lower.is_in(list(MISSING_NUMBER)).to_numpy()
        if filled.sum() <= 2 * FEW:
            answers = [ANSWERS.get(folded(cell)) for cell in cells.filter(filled)]
            if want == "number" and None not in answers:
                values = np.full(len(cells), np.nan)
                values[filled] = [answer == "yes" for answer in answers]
                return self._numbers(name, distinct.spread(values))
            if set(answers) == {"no", "yes"} and distinct.matching("[a-zA-Z]")[filled].any():
                return distinct.as_text(gap | (~filled & ~distinct.matching("[a-zA-Z]")))
        if want != "number" and not distinct.matching("[0-9]").any():
            return distinct.as_text(gap)
        if want != "text" and distinct.share(distinct.matching(DATE), filled) > 0.9:
            return _dates(distinct, filled)
        if want != "number" and _padded(cells.filter(filled)):
            return replace(distinct.as_text(~filled), remarks=("as codes, for their leading 0",))
        read = readings(cells, want == "number" or (want == "guess" and filled.sum() > FEW))
        stray = filled & np.isnan(read.point) & np.isnan(read.comma)
        if not stray.any():
            column = self._settled(distinct, read, filled)
            return distinct.as_text(~filled) if column.fault and want == "text" else column
        text = distinct.as_text(gap)
        kind = "number" if want == "number" else _kind_of_mixture(distinct, stray, filled)
        if want == "text":
            return text
        if kind == "text":
            mostly_numbers = distinct.share(stray, filled) < 0.5
            remark = ("as categories, since words stand among the numbers",) * mostly_numbers
            return replace(text, remarks=text.remarks + remark)
        fault = distinct.blame(
            stray,
            f"is not a number, in a column of numbers "
            f"({counted(int(distinct.counts[stray].sum()), 'such cell')}). Mend it, count it as "
            "missing with --na-values, or name the column in --categorical or --drop.",
        )
        return replace(text, kind="mixed" if kind == "mixed" else "number", fault=fault)

    def _settled(self, distinct: Distinct, read: Readings, filled: Any) -> Column:
        """Choose the decimal mark: by the option, the column, the other columns, the separator."""
        point, comma = read.needs_point & filled, read.needs_comma & filled
        doubtful = filled & (read.point != read.comma) & ~point & ~comma
        mark: str = self.options.decimal
        if mark == "auto" and (point.any() or comma.any()):
            mark = "comma" if comma.sum() > point.sum() else "point"
        elif mark == "auto" and doubtful.any():
            delimiter, dotted = self.table.delimiter, distinct.matching(r"\.")[doubtful].all()
            if dotted and delimiter is None:
                # In a workbook, these may be true numbers in a column that also holds text.
                mark = "auto" if "comma" in self._marks else "point"
            elif len(self._marks) == 1:
                (mark,) = self._marks
            elif not self._marks and (delimiter == "," or (dotted and delimiter != ";")):
                mark = "point"
        values = np.where(filled, read.comma if mark == "comma" else read.point, np.nan)
        percent = filled & distinct.matching("%")
        faults = {
            "may have a decimal mark or a thousands separator. Say which mark is decimal, with "
            "--decimal point or --decimal comma.": doubtful & (mark == "auto"),
            f"does not fit the decimal {mark} that the column is read with. Write all its numbers "
            "one way, or set --decimal.": filled & np.isnan(values),
            "has no percent sign, but other cells have. Write them all one way.": (
                filled & ~percent & (values != 0) & percent.any()
            ),
            f"is in a column that mixes {listed(read.signs)}. Convert it to one currency, or "
            "leave it out with --drop.": (
                distinct.matching(re.escape(read.signs[-1])) if read.signs[1:] else np.False_
            ),
        }
        grouped = filled & distinct.matching(r"\." if mark == "comma" else ",")
        remarks = {
            "with a decimal comma": mark == "comma",
            "with thousands separators": grouped.any(),
            "as fractions (5% is 0.05)": percent.any(),
            f"in {listed(read.signs)}": bool(read.signs),
        }
        said = tuple(remark for remark, holds in remarks.items() if holds)
        column = self._numbers(distinct.name, distinct.spread(values))
        found = (distinct.blame(wrong, why) for why, wrong in faults.items() if wrong.any())
        unit = "%" if percent.any() else "".join(read.signs)
        return replace(column, fault=next(found, column.fault), remarks=said, unit=unit)


def _kind_of_mixture(distinct: Distinct, words: Any, filled: Any) -> str:
    """Levels such as 0, 1, 2, 3+ ("text"); ticket codes ("mixed"); or numbers with stray words."""
    share = distinct.share(words, filled)
    rare = share <= 0.05 or (share < 0.5 and distinct.counts[words].sum() == 1)
    n_numbers = (filled & ~words).sum()
    if n_numbers <= 3 * FEW and all(map(_OPEN_ENDED.fullmatch, distinct.cells.filter(words))):
        return "number" if n_numbers > FEW and distinct.matching("[.,]").any() else "text"
    if n_numbers <= FEW:
        measured = n_numbers == distinct.counts[filled & ~words].sum() > 2 * words.sum()
        return "number" if rare or measured else "text"
    if rare or words.sum() <= FEW:
        return "number"
    return "mixed" if share < 0.5 else "text"


def _dates(distinct: Distinct, filled: Any) -> Column:
    # With points, the day comes first everywhere. With slashes it depends on the country.
    cells = distinct.cells.str.replace(r"^(\d\d?)\.(\d\d?)\.(\d{4})\b", "$3-$2-$1")
    dates = cells.str.extract(r"^(\d{4}-\d\d?-\d\d?)").str.to_date("%Y-%m-%d", strict=False)
    times = cells.str.extract(r"[ T](\d\d:\d\d(?::\d\d)?)").fill_null("00:00") + ":00"
    clock = times.str.slice(0, 8).str.to_time("%T", strict=False).to_physical().to_numpy()
    days = dates.to_physical().cast(pl.Float64).to_numpy() + clock / _NANOSECONDS_A_DAY
    unread = filled & np.isnan(days)
    why = "can be used only as 2024-03-31 or 31.03.2024, or with --categorical."
    fault = distinct.blame(unread, why) if unread.any() else ""
    return Column(distinct.name, "date", distinct.spread(days), (), fault, ("as days since 1970",))


def _padded(cells: pl.Series) -> bool:
    """Digits of one length, some with a leading zero, as postal codes are."""
    if cells.head(50).str.len_bytes().n_unique() > 1 or not cells.str.contains(PADDED_CODE).any():
        return False
    return cells.str.len_bytes().n_unique() == 1 and cells.str.contains("^[0-9]+$").all()

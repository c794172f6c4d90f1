"""What a column of cells means: numbers, levels or dates. What could mean two things is refused."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from ..arrays import Indices, Vector
from ..options import as_names
from .limits import MAX_LEVELS
from .numbers import Readings, readings
from .options import DataOptions
from .spelling import DATE, ISO_DATE, MISSING, MISSING_NUMBER, PADDED_CODE
from .table import Table
from .wording import counted, listed, shown

# More different numbers than this are measurements, not codes.
FEW = 10
_OPEN_ENDED = re.compile(r"[<>≤≥]=? ?[\d.]+|\d+ ?(\+|more|or more)")
_MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "text", "date", "mixed", "other"]
    values: Vector
    """Numbers, days since 1970, or positions among the levels; NaN where a cell is missing."""
    levels: tuple[str, ...] = ()
    fault: str = ""
    """Why the column cannot be used as it is."""
    remarks: tuple[str, ...] = ()
    """How it was read, where that is not plain."""

    def as_category(self) -> Column:
        if self.kind != "number":
            return self
        present = ~np.isnan(self.values)
        codes = np.full(len(present), np.nan)
        distinct, codes[present] = np.unique(self.values[present], return_inverse=True)
        return Column(self.name, "text", codes, tuple(map(shown, distinct.tolist())))


@dataclass(frozen=True)
class Cells:
    table: Table
    options: DataOptions

    def column(self, name: str, want: Literal["guess", "number", "text"] = "guess") -> Column:
        series = self.table.frame.get_column(name)
        dtype = series.dtype
        if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
            if want == "text" and dtype == pl.Boolean:
                return self._from_words(series.cast(pl.String).str.to_titlecase(), want)
            column = self._numbers(name, series.cast(pl.Float64).to_numpy())
        elif dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
            fault = f"The column {name!r} holds {dtype}, which is neither numbers nor text."
            return Column(name, "other", np.zeros(len(series)), fault=fault)
        else:
            declared = dtype in (pl.Categorical, pl.Enum) and want == "guess"
            want = "text" if declared else want
            words = series.cast(pl.String).str.strip_chars()
            column = self._plain(words) or self._from_words(words, want)
        return column.as_category() if want == "text" else column

    @cached_property
    def _extra_gaps(self) -> set[str]:
        return {word.strip().lower() for word in as_names(self.options.na_values)}

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks that the first rows of the whole table show beyond doubt."""
        marks = set()
        for series in self.table.frame.head(1000):
            if series.dtype.is_float() and (series % 1 != 0).any():
                marks.add(self.table.typed_mark)
            elif series.dtype == pl.String and series.str.contains(r"\d[.,]\d").any():
                read = readings(series.drop_nulls(), with_unit=False)
                if (np.isnan(read.point) & np.isnan(read.comma)).mean() < 0.5:
                    marks |= {"point"} if read.needs_point.any() else set()
                    marks |= {"comma"} if read.needs_comma.any() else set()
        return marks

    def _numbers(self, name: str, values: Vector, remarks: tuple[str, ...] = ()) -> Column:
        if self._extra_gaps:
            codes = pl.Series(list(self._extra_gaps)).cast(pl.Float64, strict=False)
            values = np.where(np.isin(values, codes.to_numpy()), np.nan, values)
        fault = ""
        if (infinite := np.isinf(values)).any():
            row = int(infinite.argmax())
            fault = (
                f"{self.table.where(row, name)}: the value is infinite. Mend it, leave the column "
                f"out with --drop, or count it as missing with --na-values={values[row]}."
            )
        return Column(name, "number", values, fault=fault, remarks=remarks)

    def _plain(self, words: pl.Series) -> Column | None:
        """The quick way, for a column of numbers as Python writes them."""
        numbers = words.cast(pl.Float64, strict=False)
        rest = words.filter(numbers.is_null()).drop_nulls().unique().str.to_lowercase()
        if not rest.is_in(list(MISSING | self._extra_gaps)).all():
            return None
        dotted = words.filter(words.str.contains(".", literal=True)).head(1000)
        decimal = self.options.decimal
        if len(dotted) and (
            decimal == "comma" or dotted.str.contains(r"^-?[1-9].{0,2}\....$").all()
        ):
            return None
        if _padded(words.drop_nulls()):
            return None
        return self._numbers(words.name, numbers.to_numpy())

    def _from_words(self, words: pl.Series, want: str) -> Column:
        name = words.name
        raw = words.drop_nulls().unique(maintain_order=True)
        codes = words.cast(pl.Enum(raw)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        counts = np.bincount(codes + 1, minlength=len(raw) + 1)[1:]
        # Spreadsheets keep a cell as text by writing ="007" or '007.
        cells = raw.str.replace(r"""^="(.*)"$|^'(.*)'$|^'([-+.\d]+)$""", "$1$2$3")
        lower = cells.str.to_lowercase()
        gap = lower.is_in(list(MISSING | self._extra_gaps)).to_numpy()
        filled = ~gap & ~lower.is_in(list(MISSING_NUMBER)).to_numpy()
        if want == "number" and lower.filter(filled).is_in(["true", "false"]).all():
            return self._numbers(name, _spread(np.where(filled, lower == "true", np.nan), codes))
        if want != "number" and not cells.str.contains("[0-9]").any():
            return _text(name, cells, codes, counts, gap)
        if want != "text" and _share(cells.str.contains(DATE).to_numpy(), counts, filled) > 0.9:
            return self._dates(name, cells, codes, filled)
        if want != "number" and _padded(cells.filter(filled)):
            text = _text(name, cells, codes, counts, ~filled)
            return replace(text, remarks=("as codes, since they start with zeros",))
        read = readings(cells, with_unit=want == "number" or filled.sum() > FEW)
        infinite = lower.str.contains(r"^[-+]?inf(inity)?$").to_numpy()
        stray = filled & np.isnan(read.point) & np.isnan(read.comma) & ~infinite
        if not stray.any():
            values, fault, remarks = self._values(name, cells, codes, read, filled & ~infinite)
            values = np.where(infinite, lower.cast(pl.Float64, strict=False).to_numpy(), values)
            column = self._numbers(name, _spread(np.where(filled, values, np.nan), codes), remarks)
            if not fault or want != "text":
                return replace(column, fault=fault or column.fault)
        text = _text(name, cells, codes, counts, gap)
        if want == "text":
            return text
        share, n_numbers = _share(stray, counts, filled), int((filled & ~stray).sum())
        few = share <= 0.05 or (share < 0.5 and counts[stray].sum() == 1)
        if n_numbers <= FEW and want != "number":
            if not few or all(map(_OPEN_ENDED.fullmatch, cells.filter(stray))):
                return text
        elif want != "number" and stray.sum() > FEW and not few and share >= 0.5:
            return text
        where, word = self._first(name, cells, codes, stray)
        fault = (
            f"{where}: {word!r} is not a number, in a column of numbers "
            f"({counted(int(counts[stray].sum()), 'such cell')}). Mend it, count it as missing "
            "with --na-values, or name the column in --categorical or --drop."
        )
        mixed = stray.sum() > FEW and not few
        return replace(text, kind="mixed" if mixed else "number", fault=fault)

    def _values(
        self, name: str, cells: pl.Series, codes: Indices, read: Readings, filled: Any
    ) -> tuple[Vector, str, tuple[str, ...]]:
        """Settle the decimal mark: by the option, the column, the other columns, the separator."""
        point, comma = read.needs_point * filled, read.needs_comma * filled
        doubtful = filled & (read.point != read.comma) & ~point & ~comma
        mark: str = self.options.decimal
        if mark == "auto" and (point.any() or comma.any()):
            mark = "comma" if comma.sum() > point.sum() else "point"
        elif mark == "auto" and doubtful.any():
            dotted = cells.filter(doubtful).str.contains(".", literal=True).all()
            if dotted and self.table.delimiter is None:
                mark = "point"
            elif len(self._marks) == 1:
                (mark,) = self._marks
            elif self.table.delimiter == "," or (dotted and self.table.delimiter != ";"):
                mark = "point"
        values = read.comma if mark == "comma" else read.point
        percent = filled & (read.percent > 0)
        unsigned = filled & ~percent & (values != 0) & percent.any()
        fault = ""
        for wrong, why in (
            (doubtful & (mark == "auto"), "may have a decimal mark or a thousands separator. Say "
             "which mark is decimal: --decimal point or --decimal comma"),
            (filled & np.isnan(values), f"does not fit the decimal {mark} that the column is read "
             "with. Write all its numbers one way, or set --decimal"),
            (unsigned, "has no percent sign, but other cells have. Write them all one way"),
            (filled & (len(read.signs) > 1), f"is in a column that mixes {listed(read.signs)}. "
             "Convert it to one currency, or leave it out with --drop"),
        ):  # fmt: skip
            if wrong.any() and not fault:
                where, word = self._first(name, cells, codes, wrong)
                fault = f"{where}: {word!r} {why}."
        grouped = cells.filter(filled).str.contains("." if mark == "comma" else ",", literal=True)
        remarks = {
            "with a decimal comma": mark == "comma",
            "with thousands separators": grouped.any(),
            "as fractions (5% is 0.05)": percent.any(),
            f"in {listed(read.signs)}": bool(read.signs),
        }
        return values, fault, tuple(remark for remark, holds in remarks.items() if holds)

    def _dates(self, name: str, cells: pl.Series, codes: Indices, filled: Any) -> Column:
        stamps = cells.str.extract(rf"({ISO_DATE})").str.to_date("%Y-%m-%d", strict=False)
        times = cells.str.extract(r"[ T](\d\d:\d\d(?::\d\d)?)").fill_null("00:00") + ":00"
        clock = times.str.slice(0, 8).str.to_time("%T", strict=False).to_physical().to_numpy()
        days = stamps.to_physical().cast(pl.Float64).to_numpy() + clock / 1e3 / _MICROSECONDS_A_DAY
        fault = ""
        if (unread := filled & np.isnan(days)).any():
            where, word = self._first(name, cells, codes, unread)
            fault = f"{where}: write the date {word!r} as year-month-day, such as 2024-03-01."
        return Column(name, "date", _spread(days, codes), (), fault, ("as days since 1970",))

    def _first(self, name: str, cells: pl.Series, codes: Indices, chosen: Any) -> tuple[str, str]:
        """The place and the text of the first cell among those chosen."""
        code = int(chosen.argmax())
        return self.table.where(int((codes == code).argmax()), name), cells[code][:60]


def _padded(cells: pl.Series) -> bool:
    """Digits of one length, some with a leading zero, as postal codes are."""
    if not cells.str.starts_with("0").any() or cells.str.len_bytes().n_unique() > 1:
        return False
    return cells.str.contains(PADDED_CODE).any() and cells.str.contains("^[0-9]+$").all()


def _share(chosen: Any, counts: Indices, among: Any) -> float:
    return float(counts[chosen & among].sum() / max(counts[among].sum(), 1))


def _spread(values: Any, codes: Indices) -> Vector:
    """From a value for each distinct cell to one for each row."""
    return np.asarray(np.append(values, np.nan)[codes])


def _text(name: str, cells: pl.Series, codes: Indices, counts: Indices, gap: Any) -> Column:
    """Spellings that differ only in case or spacing are one level, under the commonest of them."""
    if len(cells) > 10 * MAX_LEVELS:
        places = np.where(gap, np.nan, np.cumsum(~gap) - 1)
        return Column(name, "text", _spread(places, codes), tuple(cells.filter(~gap).to_list()))
    words = [" ".join(word.split()) for word in cells.to_list()]
    keys = [word.casefold() for word in words]
    spellings = Counter[str]()
    for word, count, absent in zip(words, counts, gap, strict=True):
        spellings.update({} if absent else {word: int(count)})
    merged = len(set(map(str.casefold, spellings)))
    # Case is the whole meaning of the genotypes AA, Aa and aa, and of the letters A to z.
    if merged == 1 or (merged > FEW and all(len(word) == 1 for word in spellings)):
        keys = words
    key_of = dict(zip(words, keys, strict=True))
    chosen = {key_of[word]: word for word in sorted(spellings, key=lambda w: (spellings[w], w))}
    levels = sorted(chosen.values(), key=lambda level: (level.casefold(), level))
    place = {key_of[level]: code for code, level in enumerate(levels)}
    places = np.where(gap, np.nan, [place.get(key, np.nan) for key in keys])
    remarks = ("without regard to letter case",) if len(levels) < len(spellings) else ()
    return Column(name, "text", _spread(places, codes), tuple(levels), remarks=remarks)

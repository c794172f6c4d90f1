"""Text as numbers: decimal commas, thousands separators, currency signs, percentages and units."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ..arrays import Vector
from .spelling import CURRENCY, WITH_COMMA, WITH_POINT

if TYPE_CHECKING:
    from .table import Table

_UNIT = r" ?([\p{L}°][\p{L}°/²³]*)$"


@dataclass(frozen=True)
class Readings:
    """Some cells' values under each decimal mark; NaN where a cell is not a number under it."""

    point: Vector
    comma: Vector
    signs: tuple[str, ...]
    """The currencies and units that were set aside, the rarest last."""

    @property
    def needs_point(self) -> Any:
        return np.asarray(np.isnan(self.comma) & ~np.isnan(self.point))

    @property
    def needs_comma(self) -> Any:
        return np.asarray(np.isnan(self.point) & ~np.isnan(self.comma))


def readings(cells: pl.Series, with_unit: bool) -> Readings:
    """`with_unit`: a word that follows most numbers, as in "12 kg", is not part of it."""
    tally = cells.str.extract(f"({CURRENCY})").drop_nulls().rename("sign").value_counts()
    signs = tally.sort("count", "sign", descending=[True, False])["sign"].to_list()
    bare = pl.col("cell").str.replace_all("[\u2212\u2013]", "-").str.replace_all(r"\s+", " ")
    # A spreadsheet's accounting format shows 0 as a dash beside the currency.
    bare = bare.str.replace(f"^(?:{CURRENCY} ?-|- ?{CURRENCY})$", "0")
    bare = bare.str.replace(f" ?{CURRENCY} ?", "").str.replace(r" ?%", "")
    if with_unit and not signs:
        units = cells.str.extract(r"\d" + _UNIT).drop_nulls()
        unit = min(units.mode().to_list(), default="")
        if unit and 2 * (units == unit).sum() > len(cells):
            signs, bare = [unit], bare.str.replace(rf"(\d) ?{unit}$", "$1")
    bare = bare.str.replace(r"^\((.*)\)$", "-$1").str.replace(r"^([\d.,]+)-$", "-$1")
    frame = cells.to_frame("cell").with_columns(bare=bare)

    def value(pattern: str, groups: str) -> pl.Expr:
        digits = pl.col("bare").str.replace_all(groups, "").str.replace(",", ".", literal=True)
        power = pl.when(pl.col("cell").str.contains("%", literal=True)).then(pl.lit("e-2"))
        # Shifting the exponent, unlike dividing by 100, gives the float that 0.07 itself does.
        number = (digits + power.otherwise(pl.lit(""))).cast(pl.Float64, strict=False)
        return pl.when(pl.col("bare").str.contains(pattern + "|^[-+]?(?i:inf)$")).then(number)

    point, comma = frame.select(
        point=value(WITH_POINT, "[, '\u2019]"), comma=value(WITH_COMMA, "[. '\u2019]")
    )
    return Readings(point.to_numpy(), comma.to_numpy(), tuple(signs))


def marks_in(table: "Table") -> set[str]:
    """The decimal marks that the table's first rows show beyond doubt."""
    marks = set()
    for series in table.frame.head(1000):
        if series.dtype.is_float() and table.typed_mark and (series % 1 != 0).any():
            marks.add(table.typed_mark)
        elif series.dtype == pl.String and series.str.contains(r"\d[.,]\d").any():
            read = readings(series.drop_nulls(), with_unit=False)
            if (np.isnan(read.point) & np.isnan(read.comma)).mean() < 0.5:
                marks |= {"point"} if read.needs_point.any() else set()
                marks |= {"comma"} if read.needs_comma.any() else set()
    return marks

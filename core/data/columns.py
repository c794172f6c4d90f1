"""A column once it is understood, and its distinct cells on the way there."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from ..arrays import Indices, Matrix, Vector
from ..blocks import each_block, empty
from ..errors import InputError
from .limits import MAX_LEVELS
from .spelling import ANSWERS
from .table import Table
from .wording import folded, listed, shown, squeezed

# More different numbers than this are measurements, not codes.
FEW = 10


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "text", "date", "mixed", "other"]
    numbers: Vector | pl.Series
    """The `values`. A table's own column of numbers stays in it, so that no copy is kept."""
    levels: tuple[str, ...] = ()
    fault: str = ""
    """Why the column cannot be used as it is."""
    remarks: tuple[str, ...] = ()
    """How it was read, where that is not plain."""
    unit: str = ""
    """What its numbers were written with: "%", a currency or a word such as "kg"."""

    @property
    def values(self) -> Vector:
        """Numbers, days since 1970, or positions among the levels; NaN where a cell is missing."""
        return np.asarray(self.numbers)

    def head(self, n_rows: int) -> Vector:
        return np.asarray(self.numbers[:n_rows])

    def usable(self) -> Column:
        if self.fault:
            raise InputError(self.fault)
        return self

    def as_category(self) -> Column:
        if self.kind != "number":
            return self
        values = self.values
        distinct = np.unique(values[~np.isnan(values)])
        codes = np.where(np.isnan(values), np.nan, np.searchsorted(distinct, values))
        return Column(self.name, "text", codes, tuple(map(shown, distinct.tolist())))


def stacked(columns: Sequence[Column]) -> Matrix:
    """Row by row in memory."""
    frame = pl.DataFrame([pl.Series(str(j), column.numbers) for j, column in enumerate(columns)])
    # Not in polars' own memory, which stays taken for a while after it is freed.
    values = empty(*frame.shape)
    each_block(lambda rows: np.copyto(values[rows], frame[rows].to_numpy(order="c")), values)
    return values


def remarks_on(columns: Sequence[Column]) -> list[str]:
    names: dict[str, list[str]] = {}
    for column in columns:
        for remark in column.remarks:
            names.setdefault(remark, []).append(column.name)
    return [f"Read {listed(found, 4)} {remark}." for remark, found in names.items()]


class Distinct:
    """The different cells of a text column, in order of appearance, so that each is read once."""

    def __init__(self, table: Table, words: pl.Series) -> None:
        raw = words.drop_nulls().unique(maintain_order=True)
        self.table, self.name = table, words.name
        codes = words.cast(pl.Enum(raw)).to_physical().cast(pl.Int64).fill_null(-1)
        self.codes: Indices = codes.to_numpy()
        self.counts = np.bincount(self.codes + 1, minlength=len(raw) + 1)[1:]
        # Spreadsheets keep a cell as text by writing ="007" or '007.
        self.cells = raw.str.replace(r"""^="(.*)"$|^'(.*)'$|^'([-+.\d]+)$""", "$1$2$3")

    def matching(self, pattern: str) -> Any:
        return self.cells.str.contains(pattern).to_numpy()

    def share(self, chosen: Any, among: Any) -> float:
        return float(self.counts[chosen & among].sum() / max(self.counts[among].sum(), 1))

    def spread(self, values: Any) -> Vector:
        """From a value for each distinct cell to one for each row."""
        return np.asarray(np.append(values, np.nan)[self.codes])

    def blame(self, chosen: Any, why: str) -> str:
        """A message about the first of the chosen cells."""
        code = int(chosen.argmax())
        where = self.table.where(int((self.codes == code).argmax()), self.name)
        return f"{where}: {self.cells[code][:60]!r} {why}"

    def as_text(self, gap: Any) -> Column:
        """Spellings that differ in case or spacing are one level, under the commonest of them."""
        cells = self.cells.filter(~gap).to_list()
        places = np.full(len(gap), np.nan)
        if len(cells) > 10 * MAX_LEVELS:
            places[~gap] = np.arange(len(cells))
            return Column(self.name, "text", self.spread(places), tuple(cells))
        words = list(map(squeezed, cells))
        counts = Counter[str]()
        for word, count in zip(words, self.counts[~gap].tolist(), strict=True):
            counts[word] += count
        keys = {word: folded(word) for word in counts}
        merged = len(set(keys.values()))
        # Case is the whole meaning of the genotypes AA, Aa and aa, and of the letters A to z.
        genotypes = merged == 1 and all(len(word) <= 2 for word in counts)
        if genotypes or (merged > FEW and all(len(word) == 1 for word in counts)):
            keys = {word: word for word in counts}
        elif {ANSWERS.get(key) for key in keys.values()} == {"no", "yes"}:
            keys = {word: ANSWERS[key] for word, key in keys.items()}
        commonest = {keys[word]: word for word in sorted(counts, key=lambda w: (counts[w], w))}
        levels = sorted(commonest.values(), key=lambda level: (level.casefold(), level))
        if commonest.keys() == {"no", "yes"}:
            levels = [commonest["no"], commonest["yes"]]
        codes = {keys[level]: code for code, level in enumerate(levels)}
        places[~gap] = [codes[keys[word]] for word in words]
        remarks = tuple(
            f"with spellings such as {word!r} and {commonest[keys[word]]!r} as one level"
            for word in counts
            if word != commonest[keys[word]]
        )[:1]
        return Column(self.name, "text", self.spread(places), tuple(levels), remarks=remarks)

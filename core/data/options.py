"""Options that say how to read a table. Imports nothing heavy: `--help` needs it."""

import codecs
from dataclasses import dataclass
from typing import Literal

from ..errors import InputError
from ..options import Names, Options, TextOrObject


@dataclass(frozen=True, kw_only=True)
class DataOptions(Options):
    target: TextOrObject | None = None
    """The column to predict."""
    positive: TextOrObject | None = None
    """The class that counts as positive. By default, the second of two in sorted order."""
    features: Names | None = None
    """Use exactly these columns: a,b."""
    drop: Names | None = None
    """Leave these columns out: a,b."""
    categorical: Names | None = None
    """Treat these columns as categories, with an optional baseline: a,b=BASELINE."""
    missing: Literal["impute", "drop"] = "impute"
    """Fill in missing values, or drop their rows."""
    sample_weight: TextOrObject | None = None
    """The column that holds each row's weight."""
    formula: str | None = None
    """An R-style formula, such as "y ~ a * b"."""
    sheet: str | None = None
    """The sheet of a workbook."""
    header: Literal["auto", "yes", "no"] = "auto"
    """Whether the file's first row names the columns."""
    delimiter: str | None = None
    """The character between cells, or tab or space. By default, detected."""
    encoding: str | None = None
    """The code page of text that is not Unicode, such as cp1251. By default, Windows-1252."""
    decimal: Literal["auto", "point", "comma"] = "auto"
    """The decimal mark, for files in which 1,234 could mean either."""
    na_values: Names | None = None
    """More spellings of a missing value: unknown,-999."""

    def validate(self) -> None:
        try:
            codecs.lookup(self.encoding or "cp1252")
        except (LookupError, TypeError):
            raise InputError(
                f"--encoding must be a code page such as cp1251 or cp932, not {self.encoding!r}."
            ) from None

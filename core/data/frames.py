"""Tables whose columns have types already: data frames and Parquet."""

import io
from typing import Any, Literal

import numpy as np
import polars as pl

from ..errors import InputError
from .limits import require_size
from .records import Records
from .table import Table, named, row_numbers


def from_frame(source: Any) -> Table:
    try:
        if hasattr(source, "iloc"):
            require_size("The data frame", *source.shape)
            header = [str(name) for name in source.columns]
            columns = (_from_pandas(cells) for _, cells in source.items())
            frame = pl.DataFrame({str(j): column for j, column in enumerate(columns)})
        else:
            frame = source.collect() if isinstance(source, pl.LazyFrame) else pl.DataFrame(source)
            require_size("The data frame", *frame.shape)
            header = frame.columns
    except InputError:
        raise
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read the data as a frame: {error}") from error
    return named(_table("the data", frame, "frame", "a data frame"), header)


def from_records(records: Records) -> Table:
    frame = pl.DataFrame(np.asarray(records.values), list(records.schema.columns), orient="row")
    return _table(records.name, frame, "array", "an array")


def read_parquet(content: bytes, name: str) -> Table:
    try:
        scan = pl.scan_parquet(io.BytesIO(content))
        require_size(name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"Cannot read {name} as Parquet: {error}") from error
    return named(_table(name, frame, "file", "Parquet"), frame.columns)


def _table(
    name: str, frame: pl.DataFrame, origin: Literal["file", "frame", "array"], form: str
) -> Table:
    frame = frame.with_columns(pl.col(pl.String).str.strip_chars())
    return Table(name, frame, row_numbers(frame), origin, form)


def _from_pandas(cells: Any) -> pl.Series:
    """Through NumPy, since polars' own conversion needs pyarrow."""
    cells = cells.infer_objects()
    if cells.dtype.kind in "biuf":
        numbers = pl.Series(cells.to_numpy(np.float64, na_value=np.nan), nan_to_null=True)
        if cells.dtype.kind == "f":
            return numbers
        return numbers.cast(pl.Boolean if cells.dtype.kind == "b" else pl.Int64, strict=False)
    if cells.dtype.kind == "m":
        return pl.Series(cells.to_numpy("timedelta64[us]"))
    try:
        codes, distinct = cells.factorize()
    except TypeError:  # lists or dictionaries
        return pl.Series(cells.tolist(), dtype=pl.Object)
    words = pl.Series([*map(str, distinct), None], dtype=pl.String).gather(codes)
    return words.cast(pl.Categorical) if cells.dtype.name == "category" else words

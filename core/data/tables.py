"""Tables whose cells have types already: data frames, Parquet and workbooks."""

import io
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

from ..errors import InputError
from .layout import SAMPLE_ROWS, Row, find_layout
from .limits import require_size
from .options import DataOptions
from .records import Records
from .table import Table, named, tidied
from .wording import find, listed, position


def from_frame(source: Any) -> Table:
    if hasattr(source, "iloc"):
        require_size("The data frame", *source.shape)
        header = [str(name) for name in source.columns]
        frame = pl.DataFrame(
            [_from_pandas(cells).alias(str(j)) for j, (_, cells) in enumerate(source.items())]
        )
    else:
        try:
            frame = source.collect() if isinstance(source, pl.LazyFrame) else pl.DataFrame(source)
        except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
            raise InputError(f"Cannot read the data as a frame: {error}") from error
        require_size("The data frame", *frame.shape)
        header = frame.columns
    return named(Table("the data", frame, _numbers(frame), "frame", "a data frame"), header)


def from_records(records: Records) -> Table:
    frame = pl.DataFrame(np.asarray(records.values), list(records.schema.columns), orient="row")
    return Table(records.name, frame, _numbers(frame), "array", "an array")


def _numbers(frame: pl.DataFrame) -> Any:
    return np.arange(1, frame.height + 1)


def _from_pandas(cells: Any) -> pl.Series:
    """Through NumPy, since polars' own conversion needs pyarrow."""
    cells = cells.infer_objects()
    if cells.dtype.kind in "biuf":
        numbers = pl.Series(cells.to_numpy(np.float64, na_value=np.nan), nan_to_null=True)
        if cells.dtype.kind == "f":
            return numbers
        return numbers.cast(pl.Boolean if cells.dtype.kind == "b" else pl.Int64, strict=False)
    codes, distinct = cells.factorize()
    words = pl.Series([*map(str, distinct), None], dtype=pl.String).gather(codes)
    return words.cast(pl.Categorical) if cells.dtype.name == "category" else words


def read_parquet(content: bytes, name: str) -> Table:
    try:
        scan = pl.scan_parquet(io.BytesIO(content))
        require_size(name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"Cannot read {name} as Parquet: {error}") from error
    return named(Table(name, frame, _numbers(frame), "file", "Parquet"), frame.columns)


def read_workbook(content: bytes, name: str, options: DataOptions, known: Collection[str]) -> Table:
    """The sheet that was asked for; else the first that has a `known` column; else the largest."""
    import fastexcel

    try:
        book = fastexcel.read_excel(content)
        names = book.sheet_names
        if options.sheet is not None:
            names = [find(options.sheet, names, "--sheet", "sheet")]
        tops = [_sheet(book, sheet, name, dtypes="string", n_rows=SAMPLE_ROWS) for sheet in names]
        index = max(range(len(names)), key=lambda i: _merit(tops[i], known))
        sample = (
            Row(line, [(cell or "").strip() for cell in cells])
            for line, cells in enumerate(tops[index].rows(), 1)
        )
        layout = find_layout(name, [row for row in sample if row.filled], options.header, known)
        skip = layout.body[0].line - 1
        frame = _body(book, names[index], name, skip)
    except fastexcel.FastExcelError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {name} as a workbook: {reason}") from error
    form = f"a workbook, sheet {names[index]!r}"
    table = Table(name, frame, _numbers(frame) + skip, "file", form, notes=layout.notes)
    others = [sheet for i, sheet in enumerate(names) if i != index and tops[i].height]
    if others:
        table = table.noting(f"--sheet chooses another sheet: {listed(others)}.")
    return tidied(table, layout.header)


def _sheet(book: Any, sheet: str, name: str, skip: int = 0, **settings: Any) -> pl.DataFrame:
    loaded = book.load_sheet(sheet, header_row=None, skip_rows=skip, **settings)
    require_size(name, loaded.total_height, loaded.width)
    return pl.DataFrame(loaded.to_polars())


def _merit(sheet: pl.DataFrame, known: Collection[str]) -> tuple[bool, bool]:
    """A cover page or a list of the columns' meanings is not the data."""
    rows = [[cell or "" for cell in row] for row in sheet.head(10).rows()]
    heads = [row for row in rows if len(row) - row.count("") > 1]
    has_name = any(position(name, row) is not None for row in heads for name in list(known)[:5])
    return has_name, len(heads) > 2


def _body(book: Any, sheet: str, name: str, skip: int) -> pl.DataFrame:
    """A column is numbers if all its cells are, and otherwise text."""
    frame = _sheet(book, sheet, name, skip, schema_sample_rows=None)
    frame = frame.with_columns(pl.exclude(pl.Float64).cast(pl.String))
    words = [column for column in frame if column.dtype == pl.String]
    parsed = {text.name: text.cast(pl.Float64, strict=False) for text in words}
    if any(numbers.is_not_null().any() for numbers in parsed.values()):
        # Among text, numbers come rounded to nine places. Put their digits back.
        exact = _sheet(book, sheet, name, skip, dtypes="float")
        for text in words:
            rounded = (parsed[text.name] != exact[text.name]).fill_null(False)
            frame = frame.with_columns(exact[text.name].cast(pl.String).zip_with(rounded, text))
    return frame

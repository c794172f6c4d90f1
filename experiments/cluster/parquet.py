"""A folder of Parquet files, cut into partitions along its row groups."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from dask.delayed import delayed

from ...core.data.table import Table
from ...core.data.wording import counted, listed
from ...core.errors import InputError
from .pieces import PIECE_CELLS
from .source import Batch, Source

_PANDAS_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


@dataclass(frozen=True)
class RowGroups:
    path: Path
    name: str
    groups: tuple[int, ...]
    first_row: int
    keys: dict[str, Any]
    """The columns that its folders' names hold, as in year=2024/."""

    def batches(self, columns: Sequence[str], size: int) -> Iterator[Batch]:
        start = self.first_row
        with (
            _reading(self.name),
            pq.ParquetFile(self.path, buffer_size=1 << 16, pre_buffer=False) as file,
        ):
            have = set(file.schema_arrow.names)
            stored = [name for name in columns if name in have]
            keys = {name: pl.lit(value) for name, value in self.keys.items() if name not in have}
            for batch in file.iter_batches(size, self.groups, stored, use_threads=False):
                frame = pl.DataFrame(batch).with_columns(**keys)
                frame = frame.with_columns(pl.col(pl.String).str.strip_chars())
                lines = np.arange(start + 1, start + 1 + frame.height)
                yield Batch(Table(self.name, frame, lines, "file", "Parquet"))
                start += frame.height


def parquet_source(path: Path) -> Source:
    """A folder, with those inside it, or one file."""
    files, skipped = _files(path)
    if not files:
        raise InputError(
            f"Found no Parquet in {path}. A cluster reads Parquet files, or a Dask array or frame."
        )
    columns: dict[str, None] = {}
    partitions = []
    for (name, file), keys in zip(files.items(), _keys(path, files), strict=True):
        with _reading(name):
            metadata = pq.read_metadata(file)
        names = metadata.schema.to_arrow_schema().names
        if len(set(names)) < len(names):
            raise InputError(f"{name} has two columns of one name. Rename one.")
        if metadata.num_rows:
            columns |= dict.fromkeys([*names, *keys])
            partitions += [RowGroups(file, name, *run, keys) for run in _runs(metadata)]
    return Source(
        path.resolve().name,
        "file",
        counted(len(files), "Parquet file"),
        tuple(name for name in columns if not _PANDAS_INDEX.fullmatch(name)),
        [delayed(partition, traverse=False) for partition in partitions],
        notes=(f"Skipped what is not Parquet: {listed(skipped)}.",) if skipped else (),
    )


def _files(path: Path) -> tuple[dict[str, Path], list[str]]:
    """By name, with part.2 before part.10; and the names of the other files."""
    found = {path.name: path}
    if path.is_dir():
        found = {}
        for folder, inside, names in os.walk(path, onerror=_refuse, followlinks=True):
            if logs := {"_delta_log", ".hoodie"}.intersection(inside):
                raise InputError(
                    f"{folder} has a {logs.pop()}, so its files may hold deleted and outdated "
                    "rows. Pass the table as a Dask frame, or export it to Parquet."
                )
            inside[:] = filter(_visible, inside)
            for file in (Path(folder, name) for name in filter(_visible, names)):
                found[file.relative_to(path).as_posix()] = file
    names = sorted(found, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(30), name))
    files = {name: found[name].absolute() for name in names if _is_parquet(found[name], name)}
    return files, [name for name in names if name not in files]


def _visible(name: str) -> bool:
    """Writers keep their own records under names such as _SUCCESS and .part-0.crc."""
    return not name.startswith((".", "_"))


def _refuse(error: OSError) -> None:
    raise InputError(f"Cannot read {error.filename}: {error.strerror}.")


def _is_parquet(path: Path, name: str) -> bool:
    """A damaged file must be refused, not skipped, so its name counts too."""
    with _reading(name), path.open("rb") as file:
        return file.read(4) == b"PAR1" or path.suffix.lower() in (".parquet", ".parq", ".pq")


def _keys(path: Path, files: dict[str, Path]) -> list[dict[str, Any]]:
    if not any("=" in os.path.dirname(name) for name in files):
        return [{} for _ in files]
    import pyarrow.dataset as ds

    paths, base = [file.as_posix() for file in files.values()], path.absolute().as_posix()
    with _reading(path.name):
        dataset = ds.dataset(paths, partitioning="hive", partition_base_dir=base)
    return [ds.get_partition_keys(part.partition_expression) for part in dataset.get_fragments()]


def _runs(metadata: Any) -> Iterator[tuple[tuple[int, ...], int]]:
    """Row groups that together fill a few pieces, and the number of rows before them."""
    groups: list[int] = []
    first = end = 0
    for group in range(metadata.num_row_groups):
        groups.append(group)
        end += metadata.row_group(group).num_rows
        if (end - first) * metadata.num_columns >= 2 * PIECE_CELLS:
            yield tuple(groups), first
            groups, first = [], end
    if end > first:
        yield tuple(groups), first


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(
            f"There is no file {name!r}. Every worker must see the files at the same path."
        ) from error
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"Cannot read {name} as Parquet: {error}") from error

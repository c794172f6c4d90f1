"""Data in partitions, each of which a worker can read by itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from dask.delayed import Delayed

from ...core.data.table import Table


@dataclass(frozen=True)
class Batch:
    table: Table
    y: Any = None
    """The rows' labels, where they were given apart from the table."""
    weights: Any = None


class Partition(Protocol):
    def batches(self, columns: Sequence[str], size: int) -> Iterator[Batch]:
        """These columns, in order, for at most `size` rows at a time."""


@dataclass(frozen=True)
class Source:
    name: str
    origin: Literal["file", "frame", "array"]
    form: str
    """In words, such as "12 Parquet files"."""
    columns: tuple[str, ...]
    """All that any partition has."""
    partitions: Sequence[Delayed]
    """Each gives a `Partition`."""
    labelled: bool = False
    """Whether the labels were given apart from the table."""
    notes: tuple[str, ...] = ()

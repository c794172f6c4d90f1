"""The `RowSource` whose rows lie on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from ...core.rows import Rows, add, in_one_piece
from .pieces import read_pieces, write_pieces
from .shelf import Shelf

T = TypeVar("T")


@dataclass(frozen=True)
class _View:
    """One of each partition's files, and what is done to its rows as they are read."""

    file: str
    steps: tuple[tuple[Callable[..., Rows], tuple[Any, ...]], ...] = ()

    def pieces(self, folder: Path, *, in_blocks: bool = False) -> Iterator[Rows]:
        """`in_blocks`: small enough that what a step makes of them stays in the cache."""
        pieces = read_pieces(folder / self.file)
        for rows in (b for piece in pieces for b in piece.blocks()) if in_blocks else pieces:
            for function, args in self.steps:
                rows = function(rows, *args)
            if len(rows.y):
                yield rows

    def sum(self, function: Callable[..., T], args: Any, folders: list[Path]) -> T | None:
        pieces = (
            rows for folder in folders for rows in self.pieces(folder, in_blocks=bool(self.steps))
        )
        return _total(rows.sum(function, *args) for rows in pieces)

    def gather(self, function: Callable[..., T], args: Any, folder: Path) -> list[T]:
        """A whole piece is one block, for fewer answers. As views they would keep it in memory."""
        return [deepcopy(function(rows, *args)) for rows in self.pieces(folder)]

    def save(self, file: str, folder: Path) -> None:
        write_pieces(folder / file, self.pieces(folder))


@dataclass(frozen=True)
class ClusterRows:
    shelf: Shelf
    view: _View

    @classmethod
    def of(cls, shelf: Shelf, file: str) -> "ClusterRows":
        return cls(shelf, _View(file))

    @cached_property
    def shape(self) -> tuple[int, int]:
        n, widths, pieces = self.sum(_size) or (0, 0, 1)
        return n, widths // pieces

    def sum(self, function: Callable[..., T], *args: Any) -> T:
        total: Any = _total(self.shelf.together(partial(self.view.sum, function, args)))
        return total  # type: ignore[no-any-return]

    def gather(self, function: Callable[..., T], *args: Any) -> list[T]:
        lists = self.shelf.each([partial(self.view.gather, function, args)] * len(self.shelf))
        return [answer for answers in lists for answer in answers]

    def map(self, function: Callable[..., Rows], *args: Any) -> "ClusterRows":
        """Nothing is computed now: `function` is applied on every pass."""
        return replace(self, view=replace(self.view, steps=(*self.view.steps, (function, args))))

    def saved(self) -> "ClusterRows":
        """The same rows, written out so that a pass only has to read them."""
        file = uuid4().hex
        self.shelf.change([partial(self.view.save, file)] * len(self.shelf))
        return self.of(self.shelf, file)


def _total(terms: Iterable[T | None]) -> T | None:
    """None stands for the sum over no rows."""
    present = (term for term in terms if term is not None)
    return reduce(add, present, next(present, None))


@in_one_piece
def _size(rows: Rows) -> tuple[int, int, int]:
    return *rows.shape, 1

"""Rows in a worker's scratch file. Only the piece that is being read takes up memory."""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from ...core.rows import Rows

PIECE_CELLS = 1 << 21
_HEADER = struct.Struct("3q")


def piece_rows(n_columns: int) -> int:
    return max(PIECE_CELLS // (n_columns + 4), 1)


def write_pieces(path: Path, pieces: Iterable[Rows]) -> None:
    with path.open("wb") as file:
        for rows in pieces:
            if len(rows.y):
                file.write(_HEADER.pack(*rows.shape, rows.weights is not None))
                file.write(np.ascontiguousarray(rows.X, np.float64).data)
                file.write(np.ascontiguousarray(rows.y, np.int64).data)
                if rows.weights is not None:
                    file.write(np.ascontiguousarray(rows.weights, np.float64).data)


def read_pieces(path: Path, *, writable: bool = False) -> Iterator[Rows]:
    """Each is mapped, not copied, and stays in memory for as long as any view of it does."""
    mode: Literal["r", "r+"] = "r+" if writable else "r"
    with path.open(f"{mode}b") as file:
        while header := file.read(_HEADER.size):
            (n, d, weighted), start = _HEADER.unpack(header), file.tell()
            cells = np.asarray(np.memmap(file, np.float64, mode, start, (n * (d + 1 + weighted),)))
            file.seek(start + cells.nbytes)
            X, y, weights = np.split(cells, [n * d, n * d + n])
            yield Rows(X.reshape(n, d), y.view(np.int64), weights if weighted else None)

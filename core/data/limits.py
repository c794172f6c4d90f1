"""How much data is accepted. Each limit is checked before the memory it guards is allocated."""

from ..errors import InputError

MAX_BYTES = 8 * 2**30
MAX_CELLS = 10**9
MAX_COLUMNS = 100_000
MAX_SHEET_CELLS = 10**8
MAX_SPARSE_COLUMNS = 5_000_000
MAX_LEVELS = 1000
MAX_CLASSES = 1000


def require_bytes(what: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{what} holds more than the limit of {MAX_BYTES >> 30} GiB.")


def require_size(what: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{what} has {rows:,} rows × {columns:,} columns; the limits are {MAX_CELLS:,} cells "
            f"and {MAX_COLUMNS:,} columns. Use fewer rows or columns, or a sparse format."
        )

"""Past a limit the answer is a refusal, made before the memory is asked for."""

import gzip
import io
import tracemalloc

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from scipy import sparse

from logitlab import InputError
from logitlab.core.data import limits


def test_bytes(read, saved):
    path = saved("")
    with path.open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 8 GiB"):
        read(path)


def test_bytes_after_unpacking(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="more than the limit"):
        read(gzip.compress(b"1,0\n2,1\n" * 10_000))


def test_columns(read):
    with pytest.raises(InputError, match="100,001 columns; the limits"):
        read(("1," * limits.MAX_COLUMNS + "0\n") * 3)


def test_cells(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 100)
    frame, content = pl.DataFrame({"a": range(51), "y": np.arange(51) % 2}), io.BytesIO()
    frame.write_parquet(content)
    for source in (frame, frame.lazy(), frame.write_csv(), content.getvalue()):
        with pytest.raises(InputError, match="rows × 2 columns; the limits are 100 cells"):
            read(source)


def test_interactions_are_counted_before_they_are_formed(read):
    frame = pl.DataFrame(dict.fromkeys("abc", np.arange(2000) % 900) | {"y": [0, 1] * 1000})
    with pytest.raises(InputError, match="With its indicator columns"):
        read(frame, formula="y ~ C(a) * C(b) * C(c)")


def test_a_stray_cell_in_a_sheets_far_corner(read):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "y"])
        sheet.write(20_000, 16_000, "x")
    with pytest.raises(InputError, match="stray cells"):
        read(content.getvalue())


def test_sparse_columns(read):
    for source, y in [("1 2000000000:1\n0 1:1\n", None), (sparse.coo_array((2, 10**10)), [0, 1])]:
        with pytest.raises(InputError, match="limit of 5,000,000 columns"):
            read(source, y)


def test_levels_and_classes(read):
    codes = np.arange(5005) % 1001
    with pytest.raises(InputError, match="1,001 levels; the limit is 1,000"):
        read(codes[:, None], codes % 2, categorical="x1")
    with pytest.raises(InputError, match="the limit is 1,000"):
        read(codes[:, None], codes)


def test_an_array_is_not_copied(read):
    X = np.random.default_rng(0).random((200_000, 50))
    tracemalloc.start()
    _, split = read(X, X[:, 0] > 0.5)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert split.train.X is X
    assert peak < X.nbytes / 2

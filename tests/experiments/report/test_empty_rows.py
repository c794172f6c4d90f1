"""A prediction must stand by its own row, however many rows above it are empty."""

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import logitlab
from logitlab.core.data.new_rows import encode_new_rows
from support import make_data

X, y = make_data(d=2)
A, B = np.median(X, axis=0)


def encoded(path, columns="ab"):
    frame = pl.DataFrame(X[:, : len(columns)], list(columns))
    result = logitlab.compare(frame, y, backends="reference", test_size=0)
    return encode_new_rows(result.encoding, path)[0].tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n1,2\n,\n3,4\n", [[1, 2], [A, B], [3, 4]]),
        ('a;b\r\n"";""\r\n1;2\r\n3;4\r\n', [[A, B], [1, 2], [3, 4]]),
        ("a,b\n\n1,2\n\n3,4\n,\n,\n", [[1, 2], [3, 4]]),
        ("a,b\n1,2\n\n , \n3,4\n", [[1, 2], [A, B], [3, 4]]),
    ],
)
def test_text(text, expected, tmp_path):
    (tmp_path / "new.csv").write_bytes(text.encode())
    assert encoded(tmp_path / "new.csv") == expected


def test_one_column(tmp_path):
    (tmp_path / "new.csv").write_text('a\n1\n\n""\n3\n\n')
    assert encoded(tmp_path / "new.csv", "a") == [[1], [A], [A], [3]]


def test_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "new.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in {0: "ab", 2: (1, 2), 4: (3, 4)}.items():
            sheet.write_row(row, 0, cells)
    assert encoded(tmp_path / "new.xlsx") == [[A, B], [1, 2], [A, B], [3, 4]]

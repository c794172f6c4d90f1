"""Any input gives finite rows or an InputError, and a well-formed table gives its own numbers."""

import csv
import io
import json
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from logitlab import InputError
from logitlab.core.data import delimited
from logitlab.core.data.encoding import Encoding
from logitlab.core.data.layout import SAMPLE_ROWS
from logitlab.core.data.new_rows import encode_new_rows
from logitlab.core.data.split import holdout
from logitlab.core.options import SplitOptions

fuzz = settings(
    max_examples=80,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

CELLS = st.sampled_from(
    [
        *("0", "1", "2", "-1", "1.5", "1,5", "1,234", "1.234", "1e400", "1e308", "inf", "00123"),
        *("", " ", "NA", "nan", "?", "-", "---", "a", "A", "b c", "y", "x1", "id", "yes", "TRUE"),
        *("5%", "$3", "(4)", "3+", "7 kg", "2024-01-02", "2024-13-45", "1/2/2024", "Total"),
        *('"', '""', '"a,b"', '"a\nb"', "'", '="1"', "#", "# a", "\\", "1:2", "é", "٣", "²"),
        *("*", "^a$", "\r", "\t", ";", "\0", "\x85", "9" * 30),
    ]
)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "target": st.sampled_from(["y", "a", "x1"]),
        "header": st.sampled_from(["yes", "no"]),
        "decimal": st.sampled_from(["point", "comma"]),
        "missing": st.just("drop"),
    },
) | st.dictionaries(
    st.sampled_from(
        ["features", "categorical", "sample_weight", "positive", "na_values", "delimiter", "drop"]
    ),
    st.sampled_from(["a", "b", "a,b", "a=1", "y", "1", "x1", ";", "é", "", "space"]),
    max_size=2,
)
CLEAN = "a,b,y\n" + "".join(f"{i * 7 % 5}.5,{'pqr'[i % 3]},{i % 2}\n" for i in range(12))


@st.composite
def tables(draw):
    """Columns of a few kinds of cell, with some rows of anything put in."""
    kinds = st.lists(CELLS, min_size=1, max_size=4)
    columns = [draw(kinds), draw(kinds), draw(st.just(["0", "1"]) | kinds)]
    rows = [[cells[i % len(cells)] for cells in columns] for i in range(draw(st.integers(0, 12)))]
    rows = [["a", "b", "y"]] * draw(st.booleans()) + rows
    for row in draw(st.lists(st.lists(CELLS, max_size=4), max_size=2)):
        rows.insert(draw(st.integers(0, len(rows))), row)
    return draw(st.sampled_from(["\n", "\r\n"])).join(
        map(draw(st.sampled_from(",;\t ")).join, rows)
    )


def finite(X):
    return np.isfinite(X.matrix.data if hasattr(X, "matrix") else X).all()


def attempt(read, source, **options):
    with suppress(InputError):
        dataset, split = read(source, **options)
        assert finite(split.train.X)
        assert split.train.X.shape == (dataset.n_rows, len(split.features))
        assert set(holdout(dataset).train.y) <= set(split.train.y) == set(range(len(split.classes)))
        assert Encoding.from_json(split.encoding.to_json()).features == split.features


@fuzz
@given(tables(), OPTIONS)
def test_text(read, content, options):
    attempt(read, content, **options)


@fuzz
@given(tables(), st.booleans())
def test_new_rows(read, saved, content, as_test):
    dataset, split = read(CLEAN)
    with suppress(InputError):
        if as_test:
            assert finite(holdout(dataset, SplitOptions(test=saved(content))).test.X)
        else:
            assert finite(encode_new_rows(split.encoding, saved(content))[0])


@pytest.mark.parametrize("kind", ["text", "svmlight", "parquet", "workbook"])
def test_damaged_files(kind, read):
    frame, file = pl.read_csv(CLEAN.encode()), io.BytesIO()
    {
        "text": frame.write_csv,
        "parquet": frame.write_parquet,
        "workbook": frame.write_excel,
        "svmlight": lambda file: file.write(b"+1 1:0.5 3:2\n-1 2:1e3\n" * 4),
    }[kind](file)
    content = file.getvalue()

    @settings(fuzz, max_examples=fuzz.max_examples // 2)
    @given(st.integers(0, len(content)), st.integers(0, 3), st.binary(max_size=3))
    def check(start, length, patch):
        attempt(read, content[:start] + patch + content[start + length :])

    check()


@fuzz
@given(
    st.lists(
        st.sampled_from([*"aby.+-*:/()^~|`,012 ", "C(", "log(", "I(", "**", "%in%", "=", "'p'"]),
        max_size=7,
    )
)
def test_formulas(read, parts):
    attempt(read, CLEAN, formula="y ~ " + "".join(parts))


@fuzz
@given(
    st.data(),
    st.recursive(
        st.none() | st.floats() | st.integers() | st.sampled_from(["a", "b", "p", "log", "+"]),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("b"), inner),
        max_leaves=4,
    ),
)
def test_saved_encodings(read, saved, data, junk):
    document = json.loads(json.dumps(read(CLEAN, formula="y ~ log(a) * b")[1].encoding.to_json()))
    inner = document
    while True:
        key = data.draw(
            st.sampled_from(list(inner if isinstance(inner, dict) else range(len(inner))))
        )
        if not (isinstance(inner[key], dict | list) and inner[key] and data.draw(st.booleans())):
            break
        inner = inner[key]
    inner[key] = junk
    with suppress(InputError):
        assert finite(encode_new_rows(Encoding.from_json(document), saved(CLEAN))[0])


@fuzz
@given(
    st.lists(st.tuples(*[st.floats(-1e12, 1e12) | st.integers(-5, 5)] * 2), min_size=4, max_size=9),
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_numbers_come_back_exactly(read, rows, delimiter, mark, quoting):
    rows, file = [*rows, (0.25, 0.5)], io.StringIO()
    cells = [[*(repr(x).replace(".", mark) for x in row), i % 2] for i, row in enumerate(rows)]
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([["a", "b", "y"], *cells])
    np.testing.assert_array_equal(read(file.getvalue(), features="a,b")[1].train.X, rows)


@fuzz
@given(
    st.lists(st.tuples(st.integers(-3, -1), st.integers(0, 2), CELLS), max_size=2),
    st.lists(st.sampled_from([[], [""] * 3, ["NA"] * 3, ["NA"], ["#", "a", "b"]]), max_size=2),
    st.sampled_from([",", ";", " ", "   "]),
)
def test_the_quick_reader_agrees_with_the_careful_one(read, changes, odd_rows, separator):
    mark = "," if separator == ";" else "."
    rows = [[f"{i % 5}{mark}5", "pqr"[i % 3], str(i % 2)] for i in range(SAMPLE_ROWS + 5)]
    for row, column, cell in changes:
        rows[row][column] = cell
    rows[-2:-2] = odd_rows

    def outcome():
        with suppress(InputError):
            dataset, _ = read("\n".join(map(separator.join, ["aby", *rows])))
            return dataset.fingerprint, dataset.rows_dropped

    quick = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "read_regular", lambda *_: None)
        assert outcome() == quick


@pytest.mark.parametrize("content", [CLEAN + '1,p,"', CLEAN.replace("b", "^b$"), "*;y\na;0\nb;1"])
def test_what_polars_gives_a_meaning(content, read):
    attempt(read, content)

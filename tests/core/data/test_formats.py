"""However a table is saved, it gives the same numbers."""

import bz2
import csv
import gzip
import io
import lzma
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from scipy import sparse
from sklearn import datasets

from logitlab import InputError
from logitlab.core.data import delimited
from logitlab.core.data.dataset import load
from logitlab.core.data.encoding import Encoding
from logitlab.core.data.new_rows import encode_new_rows
from logitlab.core.data.options import DataOptions
from support import real_file


def text(frame, **settings):
    return frame.to_csv(index=False, **settings)


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook(extra=(), corner=(0, 0), **sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for name, frame in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate([list(frame), *frame.to_numpy().tolist()]):
                sheet.write_row(corner[0] + i, corner[1], row)
        for row, column, value in extra:
            sheet.write(row, column, value, book.add_format({"bold": True}))
    return content.getvalue()


def parquet(frame):
    content = io.BytesIO()
    pl.DataFrame(frame.to_dict("list")).write_parquet(content)
    return content.getvalue()


def under_header(frame, lines):
    return text(frame).replace("\n", f"\n{lines}\n", 1)


def incomes(frame, spell):
    return frame.assign(income=[spell(f"{value:,.2f}") for value in frame.income])


def german(number):
    return number.translate(str.maketrans(",.", ".,"))


def r_rows(frame):
    return frame.set_axis([str(i + 1) for i in frame.index])


GLOSSARY = pd.DataFrame({"name": ["age", "income", "y"], "meaning": ["a b", "c d", "e f"]})
SAVED = {
    "comma": text,
    "semicolon": lambda f: text(f, sep=";"),
    "tab": lambda f: text(f, sep="\t"),
    "pipe": lambda f: text(f, sep="|"),
    "aligned": lambda f: f.assign(city='"' + f.city + '"').to_string(index=False),
    "quoted": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "single quotes": lambda f: text(f, quoting=csv.QUOTE_ALL, quotechar="'"),
    "whole lines quoted": lambda f: "".join(f'"{line}"\r\n' for line in text(f).splitlines()),
    "gzip": lambda f: gzip.compress(text(f).encode()),
    "bzip2": lambda f: bz2.compress(text(f).encode()),
    "xz": lambda f: lzma.compress(text(f).encode()),
    "zip": lambda f: zipped(data=text(f)),
    "bom": lambda f: text(f).encode("utf-8-sig"),
    "utf-16": lambda f: text(f, sep="\t").encode("utf-16"),
    "windows-1252": lambda f: text(f).encode("cp1252"),
    "nul padding": lambda f: text(f).replace("Oslo", "Oslo\0\0"),
    "crlf": lambda f: text(f, lineterminator="\r\n"),
    "cr": lambda f: text(f, lineterminator="\r"),
    "decimal comma": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal comma": lambda f: text(f, decimal=","),
    "thousands": lambda f: text(incomes(f, str)),
    "german thousands": lambda f: text(incomes(f, german), sep=";"),
    "currency": lambda f: text(incomes(f, "${}".format)),
    "units": lambda f: text(f.assign(age=f.age.astype(str) + " years")),
    "spaces": lambda f: text(f).replace(",", " , "),
    "trailing separator": lambda f: text(f).replace("\n", ",\n"),
    "empty rows": lambda f: under_header(f, "\n,,,\n  ") + ",,,\n\n",
    "title": lambda f: "Survey, spring wave\n\nExported:,today\n" + text(f),
    "sep line": lambda f: "sep=;\n" + text(f, sep=";"),
    "comments": lambda f: "# made up\n" + text(f[:9]) + "# more\n" + text(f[9:], header=False),
    "ruled": lambda f: under_header(f, "---,---,---,-"),
    "units row": lambda f: under_header(f, "years,EUR,,flag"),
    "survey captions": lambda f: under_header(f, "How old?,Pay?,Where?,Did it?\n{a},{b},{c},{d}"),
    "repeated header": lambda f: text(f[:30]) + text(f[30:]),
    "totals": lambda f: text(f) + f"Total,{f.income.sum()},,{f.y.sum()}\n",
    "footnote": lambda f: text(f) + "\n(60 rows affected)\n",
    "pandas index": lambda f: f.set_axis(f.index[::-1] * 7).to_csv(),
    "pandas twice": lambda f: f.reset_index(names="Unnamed: 0").to_csv(),
    "write.csv": lambda f: r_rows(f).to_csv(quoting=csv.QUOTE_NONNUMERIC),
    "write.table": lambda f: r_rows(f).to_csv(sep=" ", quoting=2, index_label=False),
    "labels 1.000000": lambda f: text(f.assign(y=f.y.map("{:f}".format))),
    "labels yes": lambda f: text(f.assign(y=f.y.map({0: "No", 1: "Yes"}))),
    "labels true": lambda f: text(f.assign(y=f.y.map({0: "FALSE", 1: "TRUE"}))),
    "labels signs": lambda f: text(f.assign(y=f.y.map({0: "-1", 1: "+1"}))),
    "labels mixed": lambda f: text(
        f.assign(y=[["no", "YES", "N", "Yes", "0", "y"][y + i % 3 * 2] for i, y in f.y.items()])
    ),
    "workbook": lambda f: workbook(data=f),
    "workbook with title": lambda f: workbook([(0, 0, "Survey")], (3, 2), data=f),
    "workbook with glossary": lambda f: workbook(about=GLOSSARY, data=f),
    "workbook of text": lambda f: workbook(data=f.astype(str)),
    "workbook styled far out": lambda f: workbook([(1_000_000, 1000, None)], data=f),
    "parquet": parquet,
    "pandas": lambda f: f,
    "pandas nullable": lambda f: f.convert_dtypes().astype({"city": "category"}),
    "polars": lambda f: pl.DataFrame(f.to_dict("list")),
    "lazy polars": lambda f: pl.LazyFrame(f.to_dict("list")),
}


@pytest.mark.parametrize("way", SAVED)
def test_same_table(way, people, read, capfd):
    _, split = read(SAVED[way](people), target="Y")
    expected = [people.age, people.income, people.city == "New York", people.city == "Oslo"]
    assert split.features == ("age", "income", "city=New York", "city=Oslo")
    np.testing.assert_array_equal(split.train.X, np.column_stack(expected))
    np.testing.assert_array_equal(split.train.y, people.y)
    assert capfd.readouterr() == ("", "")


def test_fingerprint_follows_the_values_and_not_their_spelling(people, read):
    same = {read(SAVED[way](people))[0].fingerprint for way in ("comma", "workbook", "currency")}
    assert len(same) == 1
    assert read(people.assign(age=people.age + 1))[0].fingerprint not in same


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", "   "])
def test_without_a_header_the_last_column_is_the_target(separator, people, read):
    numbers = people[["age", "income", "y"]]
    dataset, split = read(text(numbers, header=False).replace(",", separator))
    assert (split.features, dataset.target) == (("x1", "x2"), "x3")
    np.testing.assert_array_equal(split.train.X, numbers.iloc[:, :2])


def test_words_alone_need_no_header(read):
    cells = pd.DataFrame(np.random.default_rng(0).choice(list("abc"), (50, 4)))
    assert read(text(cells, header=False))[0].n_rows == 50


def test_headers_that_are_numbers_or_comments(people, read):
    numbers = people[["age", "income", "y"]]
    assert read(text(numbers.set_axis([0, 1, 2], axis=1)), target=2)[0].n_rows == 60
    content = io.BytesIO()
    np.savetxt(content, numbers, header="age income y")
    assert read(content.getvalue())[1].features == ("age", "income")


def test_a_doubtful_first_row_is_settled_by_the_option(people, read):
    content = "unknown,12.5,Oslo,1\n" + text(people, header=False)
    with pytest.raises(InputError, match=r"line 1: cannot tell.*--header"):
        read(content)
    assert read(content, header="yes", target="1")[0].n_rows == 60


def test_a_cell_that_starts_like_a_comment_keeps_its_row(read):
    rows = "".join(f'{"# 1" if i == 5 else "ab"[i % 2]}, "{i % 7}", {i % 2}\n' for i in range(20))
    assert read("name, size, y\n" + rows)[0].n_rows == 20


def test_a_cell_may_span_lines(people, read):
    people.loc[3, "city"] = "New\nYork"
    assert read(text(people))[1].train.X[3, 2] == 1


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("30,12.5", "line 62: 2 cells, where there should be 4"),
        ("30,1,200.5,Oslo,1", "line 62: 5 cells, where there should be 4"),
        ('30,12.5,"Oslo,1\n31,1.5,Oslo,0', "line 62: a quote is not closed"),
    ],
)
def test_broken_rows_are_named(last, message, people, read):
    with pytest.raises(InputError, match=message):
        read(text(people) + last)


def test_a_short_row_is_not_padded_in_a_long_file(people, read):
    with pytest.raises(InputError, match="line 302: 3 cells"):
        read(text(pd.concat([people] * 5)) + "30,Oslo,1\n" + text(people, header=False))


def test_sheets(people, read):
    content = workbook(first=people, second=people[:40])
    dataset, _ = read(content)
    assert dataset.n_rows == 60
    assert "--sheet chooses another sheet: second." in dataset.notes
    assert read(content, sheet="Second")[0].n_rows == 40
    with pytest.raises(InputError, match="no sheet 'third'"):
        read(content, sheet="third")


def test_a_workbook_keeps_every_digit_beside_text(people, read):
    people["income"] /= 7e6
    _, split = read(workbook([(5, 1, "n/a")], data=people), missing="drop")
    np.testing.assert_allclose(split.train.X[:, 1], people.income.drop(4), rtol=1e-15)


def test_a_stray_word_in_a_workbook_is_named_by_its_row(people, read):
    with pytest.raises(InputError, match="row 51, column 'income': 'ask'"):
        read(workbook([(50, 3, "ask")], (3, 2), data=people))


@pytest.mark.parametrize("zero_based", [False, True])
def test_svmlight(zero_based, people, read):
    X, content = people[["age", "income"]].to_numpy(), io.BytesIO()
    datasets.dump_svmlight_file(X, 2 * people.y - 1, content, zero_based=zero_based, comment="a")
    dataset, split = read(content.getvalue())
    assert dataset.classes == ("-1", "1")
    np.testing.assert_allclose(split.train.X.matrix.toarray(), X, rtol=1e-15)


@pytest.mark.parametrize("kind", [np.asarray, np.asfortranarray, np.ndarray.tolist, np.float32])
def test_arrays_keep_every_column(kind, read):
    X = np.column_stack([np.arange(40), np.ones(40), np.arange(40) % 3])
    dataset, split = read(kind(X), ["b", "a"] * 20)
    assert dataset.class_values == ("a", "b")
    np.testing.assert_array_equal(split.train.X, X)


def test_masked_cells_are_missing(read):
    _, split = read(np.ma.masked_equal([[1], [2], [-999], [6]], -999), [0, 1, 0, 1])
    assert split.train.X[:, 0].tolist() == [1, 2, 2, 6]


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_stays_sparse(kind, read):
    _, split = read(kind(np.eye(4, dtype=int)), [0, 1, 0, 1], drop="x2")
    np.testing.assert_array_equal(split.train.X.matrix.toarray(), np.eye(4)[:, [0, 2, 3]])


def test_a_feature_named_y_stays_when_the_labels_come_apart(people, read):
    points = pd.DataFrame({"x": people.age, "y": people.income})
    assert read(points, people.y)[1].features == ("x", "y")


def test_frame_columns_that_are_neither_numbers_nor_text(people, read):
    odd = people.assign(tags=[[1]] * 60, wait=pd.to_timedelta(people.age % 3, "D"))
    dataset, _ = read(odd)
    assert "Left out tags (not numbers or text), wait (not numbers or text)." in dataset.notes


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.ones(4), [0, 1, 0, 1], "reshape"),
        (np.ones((4, 2)), [0, 1], "4 rows, but y has 2"),
        (np.ones((4, 2)), np.eye(4), "argmax"),
        (np.ones((4, 2)), None, "Pass the labels"),
        (np.array([[1], [np.inf]]), [0, 1], "row 2, column x1"),
        (sparse.csr_array([[1], [np.nan]]), [0, 1], "row 2, column x1"),
        (io.StringIO("a,y"), None, "a file's path"),
    ],
)
def test_refused_arrays(X, y, message, read):
    with pytest.raises(InputError, match=message):
        read(X, y)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a,b,y\n", "no rows of data"),
        (b'[\n {\n "a": 1, "y": 0}]', "not delimited text"),
        (b"<!DOCTYPE html><p>", "not delimited text"),
        (bytes(range(256)), "not delimited text"),
        (gzip.compress(b"a,y\n1,0\n" * 9)[:-9], "Cannot read"),
        (b"PAR1\0\0\0", "as Parquet"),
        (zipped(train="a", test="b"), "holds train, test"),
    ],
    ids=range(8),
)
def test_refused_files(content, message, read):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_gets_a_suggestion(saved):
    with pytest.raises(InputError, match=r"Did you mean 'churn\.csv'"):
        load(saved("", "churn.csv").with_name("chrun.csv"))


def test_built_in_sets():
    dataset, (X, y) = load("wine"), datasets.load_wine(return_X_y=True)
    np.testing.assert_array_equal(dataset.records.values, X)
    np.testing.assert_array_equal(dataset.labels, y)


def test_a_small_file_needs_no_heavy_import(people, saved):
    script = (
        "import sys; from logitlab.core.data import dataset, split;"
        "split.holdout(dataset.load(sys.argv[1]), split.SplitOptions(test_size=0));"
        "print(*{'sklearn', 'scipy', 'pandas', 'formulaic', 'clevercsv'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, saved(text(people))]
    assert subprocess.run(command, capture_output=True, check=True).stdout.strip() == b""


@pytest.mark.parametrize(
    ("name", "target", "rows", "columns"),
    [
        ("Default.csv", "default", 10_000, 3),
        ("Default.xlsx", "default", 10_000, 3),
        ("Telco-Customer-Churn.csv", "churn", 7043, 19),
        ("adult.data", None, 8000, 14),
        ("binary.csv", "admit", 400, 3),
        ("breast_cancer_kaggle.csv", "diagnosis", 569, 30),
        ("ex2data1.txt", None, 100, 2),
        ("heart_scale", None, 270, 13),
        ("horseColicTest.txt", None, 67, 21),
        ("horseColicTraining.txt", None, 299, 21),
        ("hsbdemo.csv", "prog", 200, 11),
        ("penguins.csv", "species", 344, 7),
        ("testSet.txt", None, 100, 2),
        ("titanic_train.csv", "survived", 891, 7),
    ],
)
def test_real_files_need_only_a_target(name, target, rows, columns):
    dataset = load(real_file(name), options=DataOptions(target=target))
    assert dataset.records.values.shape == (rows, columns)


def test_tabs_doubled_for_alignment(people, read):
    numbers = people[["age", "income", "y"]]
    _, split = read(text(numbers, sep="\t", header=False).replace("\t", "\t\t", 3))
    np.testing.assert_array_equal(split.train.X, numbers.iloc[:, :2])


def test_unquoted_decimal_commas_do_not_shift_the_names(read):
    with pytest.raises(InputError, match="line 2: 4 cells, where there should be 3"):
        read("id,size,y\n" + "".join(f"{i},{i % 7},5,{i % 2}\n" for i in range(20)))


def test_a_title_may_be_the_targets_name(people, read):
    assert read("Y\n" + text(people), target="y")[0].n_rows == 60


def test_several_labels_to_a_row_are_refused(read):
    with pytest.raises(InputError, match="as svmlight"):
        read("1,2 1:1\n2 2:1\n1 1:3\n")


@pytest.mark.parametrize("way", ["aligned", "empty rows"])
def test_blank_lines_and_aligned_columns_take_the_quick_way(way, people, read, monkeypatch):
    monkeypatch.delattr(delimited, "_irregular")
    content = SAVED[way](people).replace("\n  \n", "\n")
    assert read(content)[0].fingerprint == read(text(people))[0].fingerprint


@pytest.mark.parametrize(
    ("code_page", "levels"),
    [
        ("cp1251", ("Казань", "Москва")),
        ("Shift-JIS", ("大阪", "東京")),
        ("cp1250", ("Brno", "Łódź")),
    ],
)
def test_a_code_page_is_named_and_holds_for_later_rows(code_page, levels, people, read, saved):
    content = text(people.assign(city=levels * 30))
    _, split = read(content.encode(code_page), encoding=code_page)
    assert split.encoding.levels["city"] == levels
    reloaded = Encoding.from_json(split.encoding.to_json())
    for later in (content.encode(code_page), content.encode()):
        np.testing.assert_array_equal(encode_new_rows(reloaded, saved(later))[0], split.train.X)


def test_another_code_page_is_not_misread_in_silence(people, read):
    russian = text(people.assign(city=["Казань", "Москва"] * 30)).encode("cp1251")
    assert "set --encoding" in " ".join(read(russian)[0].notes)
    with pytest.raises(InputError, match="--encoding cp932"):
        read(text(people.assign(city=["大阪", "東京"] * 30)).encode("cp932"))
    with pytest.raises(InputError, match="--encoding must be"):
        read(russian, encoding="russian")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("form", ["£{}", "{} €", "{} °C", "{} µg"])
def test_signs_are_not_taken_for_another_alphabet(form, encoding, people, read):
    content = text(people[["age", "y"]].assign(age=people.age.map(form.format)))
    np.testing.assert_array_equal(read(content.encode(encoding))[1].train.X[:, 0], people.age)


NBSP = "\u00a0"


@pytest.mark.parametrize(
    "line",
    [
        lambda i, cells: NBSP.join(cells),
        lambda i, cells: (" " if i else NBSP).join(cells),
        lambda i, cells: ("\u202f" if i else " ").join(cells),
        lambda i, cells: (NBSP if i == 9 else " ").join(cells),
        lambda i, cells: "".join(cell.rjust(9) for cell in cells).replace("  ", f"{NBSP} "),
        lambda i, cells: " ".join([*cells[:1], cells[1].replace("10", f"1{NBSP}0", 1), *cells[2:]]),
    ],
    ids=["all", "header", "body", "one line", "lined up", "thousands"],
)
def test_non_breaking_spaces_in_a_space_separated_file(line, read):
    rows = [["age", "dose", "group", "y"]]
    rows += [[str(20 + i % 7), f"10{i % 9}5.5", "aab"[i % 3], str(i % 2)] for i in range(30)]
    dataset, split = read("\n".join(line(i, cells) for i, cells in enumerate(rows)))
    assert split.features == ("age", "dose", "group=b")
    assert dataset.fingerprint == read("\n".join(map(",".join, rows)))[0].fingerprint


def export(rows):
    return "\n".join(["Kunde;Beginn;Umsatz;Rabatt;Aktiv;y", *rows])


CUSTOMERS = [
    f"K{i};{i % 3 + 1}. Mrz 24;1.{i:03},50 €;{i},5%;{'WAHR' if i % 3 else 'FALSCH'};{i % 2}"
    for i in range(30)
]


@pytest.mark.parametrize(
    "footer",
    [
        "Ergebnis;;;;;30",
        "Alle Kunden;;30.450,00 €;15,0%;;",
        ";;30.450,00 €;15,0%;;",
        "Durchschnitt;;1.015,00 €;15,0%;;0,5",
    ],
)
def test_totals_get_no_prediction(footer, read, saved):
    _, split = read(export(CUSTOMERS))
    X, _ = encode_new_rows(split.encoding, saved(export([*CUSTOMERS, footer])))
    np.testing.assert_array_equal(X, split.train.X)


@pytest.mark.parametrize(
    ("last", "rows"),
    [
        ("average,70,1", 4),
        ("average,70,", 4),
        ("Average,33,2", 3),
        ("total,70,1", 4),
        ("Total,100,6\nMean,33,2", 3),
    ],
)
def test_a_last_row_called_average_or_total_needs_numbers_that_fit(last, rows, read, saved):
    training = "".join(
        f"{['good', 'poor', 'average'][i % 3]},{i},{i % 4},{i % 2}\n" for i in range(9)
    )
    _, split = read("rating,age,visits,y\n" + training)
    later = saved(f"rating,age,visits\ngood,20,1\npoor,30,2\ngood,50,3\n{last}\n")
    assert len(encode_new_rows(split.encoding, later)[0]) == rows


def test_a_german_export_gives_the_workbooks_values(read):
    rows = ["K98;3. Okt 24; -   € ;1,0%;WAHR;0", "K99;3. Dez 24;2,00 €;#WERT!;FALSCH;1", *CUSTOMERS]
    dataset, split = read(export(rows))
    assert split.features == ("Umsatz", "Rabatt", "Aktiv=WAHR")
    np.testing.assert_array_equal(dataset.records.values[:2, :2], [[0, 0.01], [2, np.nan]])
    later = {"Umsatz": [1.0], "Rabatt": [0.1], "Aktiv": [True]}
    assert encode_new_rows(split.encoding, later)[0].tolist() == [[1, 0.1, 1]]

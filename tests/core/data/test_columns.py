"""What a column's cells mean, which columns are used, and what the classes are."""

import numpy as np
import pandas as pd
import pytest

from logitlab import InputError

N = 300
MEASURED = [f"{value:.2f}" for value in np.linspace(1, 9, 40)]


def table(cells, name="v", separator=","):
    rng = np.random.default_rng(0)
    columns = {"x": rng.integers(10, 99, N), "y": rng.integers(0, 2, N)}
    frame = pd.DataFrame(columns | {name: np.resize(cells, N)})
    return frame[list(dict.fromkeys([name, "x", "y"]))].to_csv(index=False, sep=separator)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234", "12"], [1234, 12]),
        (["1,5", "2,125"], [1.5, 2.125]),
        (["1.234.567", "1.500"], [1234567, 1500]),
        (["1 234,5", "7"], [1234.5, 7]),
        (["1'234.5", "7"], [1234.5, 7]),
        (["7%", "12.5 %"], [0.07, 0.125]),
        (["($1,200.50)", "$3"], [-1200.5, 3]),
        (["−2", "5-", "1E3", "+.5"], [-2, -5, 1000, 0.5]),
        (['="12"', "'13"], [12, 13]),
    ],
)
def test_numbers(cells, values, read):
    assert read(table(cells))[1].train.X[: len(cells), 0].tolist() == values


@pytest.mark.parametrize("gap", ["", " ", "NA", "?", "n/a", "NaN", "NULL", ".", "-", "#DIV/0!"])
def test_gaps_among_numbers(gap, read):
    dataset, split = read(table(["1.5", "2.5", "7", gap]))
    assert split.train.X[:4, 0].tolist() == [1.5, 2.5, 7, 2.5]
    assert (split.imputed, dataset.rows_dropped) == (True, 0)


def test_more_spellings_of_a_gap(read):
    _, split = read(table(["1", "2", "7", "-999", "Unknown"]), na_values="unknown,-999")
    assert split.train.X[:5, 0].tolist() == [1, 2, 7, 2, 2]


@pytest.mark.parametrize(("cell", "point", "comma"), [("1,500", 1500, 1.5), ("1.500", 1.5, 1500)])
@pytest.mark.parametrize("row", [0, N - 1])
def test_a_doubtful_mark_is_settled_by_the_option(cell, point, comma, row, read):
    content = table([cell if i == row else str(i % 9) for i in range(N)], separator=";")
    with pytest.raises(InputError, match=f"line {row + 2}, column 'v'.*--decimal"):
        read(content)
    assert read(content, decimal="point")[1].train.X[row, 0] == point
    assert read(content, decimal="comma")[1].train.X[row, 0] == comma


def test_a_late_thousands_point_follows_the_other_columns_decimal_comma(read):
    rows = [f"{i % 9};{i % 7},5;{i % 2}" for i in range(N)]
    _, split = read("\n".join(["a;b;y", *rows, "1.500;2,5;1"]))
    assert split.train.X[-1].tolist() == [1500, 2.5]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*np.resize(MEASURED, N - 1), "ask"], "line 301, column 'v': 'ask' is not a number"),
        ([*MEASURED, *["unknown"] * 60], "line 42, column 'v': 'unknown' is not a number"),
        ([*"01" * 149, "O", "1"], "line 300, column 'v': 'O' is not a number"),
        ([*MEASURED, "<0.01"], "'<0.01' is not a number"),
        ([*(f"{k} kg" for k in range(30)), "9 lb"], "'9 lb' is not a number"),
        (["1.5", "2.25", "2,75"], "'2,75' does not fit the decimal point"),
        (["5%", "0.3"], "no percent sign"),
        (["$1", "€2"], "mixes"),
        (["1", "inf"], "line 3, column 'v': the value is infinite"),
    ],
)
def test_stray_cells_are_named(cells, message, read):
    with pytest.raises(InputError, match=message):
        read(table(cells))
    assert read(table(cells), drop="v")[1].features == ("x",)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["b", "C", "a"], ("a", "b", "C")),
        (["male", "male", " Male", "female"], ("female", "male")),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa")),
        (["None", "Low", "NA"], ("Low", "None")),
        (["yes", "yes", "Y", "no", "no", "FALSE", "-"], ("no", "yes")),
        (["0", "1", "2", "3+"], ("0", "1", "2", "3+")),
        (["02134", "10001"], ("02134", "10001")),
        (["10-19", "20-29"], ("10-19", "20-29")),
        (["Decile 1", "Decile 2"], ("Decile 1", "Decile 2")),
        (["jan", "may"], ("jan", "may")),
    ],
)
def test_levels(cells, levels, read):
    _, split = read(table(cells))
    assert split.encoding.levels["v"] == levels
    assert split.features == (*(f"v={level}" for level in levels[1:]), "x")


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("n", range(1, N + 1), "identifier"),
        ("CustomerId", range(9000, 0, -7), "identifier"),
        ("subject_id", range(50, 0, -1), "identifier"),
        ("...1", range(N, 0, -1), "identifier"),
        ("name", [f"n{k}" for k in range(N)], "identifier or free text"),
        ("say", [f"we met on day {k} and it went well" for k in range(40)], "free text"),
        ("v", ["7"], "constant"),
        ("v", ["1", "2", "", "", ""], "60% missing"),
        ("v", ["03/01/2024", "04/01/2024"], "dates"),
        ("v", ["3 March 2024", "Mon, 4 Mar 2024"], "dates"),
        ("v", [*MEASURED, *(f"PC {k}" for k in range(12))], "numbers mixed with text"),
    ],
)
def test_left_out_and_listed(name, cells, reason, read):
    dataset, split = read(table(list(cells), name))
    assert split.features == ("x",)
    assert f"Left out {name} ({reason})." in dataset.notes


@pytest.mark.parametrize("name", ["day", "Paid", "LIPID"])
def test_not_identifiers(name, read):
    cells = range(1, N + 1) if name == "day" else range(N, 0, -1)
    assert read(table(list(cells), name))[1].features == (name, "x")


def test_long_columns_of_names_and_times_are_left_out(read):
    rows = (f"n{i},2024-01-01 00:00:00.{i},{i % 7},{i % 2}\n" for i in range(21_000))
    dataset, _ = read("who,when,x,y\n" + "".join(rows))
    assert "Left out who (identifier or free text), when (dates)." in dataset.notes


def test_features_overrides_the_rules_and_sets_the_order(read):
    assert read(table(list(range(N)), "id"), features="X,id")[1].features == ("x", "id")
    _, split = read(table(["1970-01-03", "1970-01-04 12:00"]), features="v")
    assert split.train.X[:2, 0].tolist() == [2, 3.5]
    _, split = read(table(["1.2.1970", "04.01.1970 12:00"]), features="v")
    assert split.train.X[:2, 0].tolist() == [31, 3.5]
    with pytest.raises(InputError, match="only as 2024-03-31 or"):
        read(table(["03/01/2024", "04/01/2024"]), features="v")


def test_codes_get_a_hint_and_categorical_sets_the_baseline(read):
    assert "may be codes (see --categorical): v." in read(table([1, 2, 3]))[0].notes[-1]
    assert read(table([10, 2, 1]), categorical="v")[1].features[:2] == ("v=2", "v=10")
    _, split = read(table([10, 2, 1]), categorical="v=2")
    assert split.features[:2] == ("v=1", "v=10")
    assert split.train.X[:3, :2].tolist() == [[0, 1], [0, 0], [1, 0]]


def test_dropping_says_what_each_column_cost(read):
    dataset, split = read("a,b,y\n1,,0\n,,1\n2,5,\n3,4,0\n4,7,1\n5,9,1\n", missing="drop")
    assert dataset.notes[1:] == (
        "Dropped 1 row without a target.",
        "Dropped 2 rows with missing values: a (1), b (2).",
    )
    assert (dataset.rows_dropped, split.imputed) == (3, False)


def test_weights(people, read):
    dataset, split = read(people, sample_weight="age")
    np.testing.assert_array_equal(split.train.weights, people.age)
    assert "age" not in dataset.records.schema.columns
    with pytest.raises(InputError, match="negative"):
        read(people, sample_weight=-people.age)


def test_positive(read):
    dataset, _ = read(table(["b", "a"], "y"), positive="A")
    assert (dataset.classes, dataset.labels[:2].tolist()) == (("b", "a"), [0, 1])
    dataset, _ = read(table(["b", "a", "c"], "y"), positive="a")
    assert (dataset.classes, dataset.labels[:3].tolist()) == (("not a", "a"), [0, 1, 0])
    assert read(table([10, 9, 2], "y"))[0].class_values == (2, 9, 10)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (MEASURED, "looks continuous"),
        (list(range(18, 99)), "looks continuous.*--categorical y"),
        (["Yes", ""], "only one class"),
        ([f"n{k}" for k in range(N)], "too many for classes"),
        (["2024-01-01", "2024-01-02"], "holds dates"),
        ([*"01" * 149, "1", "x"], "line 301, column 'y'"),
    ],
)
def test_refused_targets(cells, message, read):
    with pytest.raises(InputError, match=message):
        read(table(cells, "y"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "with --target. Candidates: left, city"),
        ({"target": "lft"}, "Did you mean 'left'"),
        ({"target": "left", "features": "age,left"}, "cannot be a feature too"),
        ({"target": "left", "categorical": "city=Rome"}, "no level 'Rome'"),
        ({"target": "left", "positive": "maybe"}, "no class 'maybe'"),
        ({"target": "left", "drop": "age,income,city"}, "No column is left"),
    ],
)
def test_refused_options(options, message, people, read):
    with pytest.raises(InputError, match=message):
        read(people.rename(columns={"y": "left"}), **options)


def test_few_rows_hide_neither_a_stray_word_nor_a_measured_target(read):
    content = "a,b,y\n12,3,0\n24,x,1\n31,x,0\n45,5,1\n55,6,0\n65,7,1\n"
    with pytest.raises(InputError, match="line 3, column 'b'"):
        read(content)
    with pytest.raises(InputError, match="looks continuous"):
        read(content, target="a", drop="b")


def test_a_name_with_a_comma_needs_no_quotes(people, read):
    frame = people.rename(columns={"city": "Town, or village", "age": "Age, years"})
    for features in ("age, years,Town, or village", '"Age, years", "Town, or village"'):
        _, split = read(frame, features=features, categorical="Town, or village=Oslo")
        assert split.encoding.columns == ("Age, years", "Town, or village")
        assert split.encoding.levels["Town, or village"][0] == "Oslo"
    assert read(frame, drop="income, Town, or village")[1].features == ("Age, years",)


@pytest.mark.parametrize(
    ("scale", "code", "doubted"), [(1, -99, True), (40, -9, True), (1, 999, True), (9, 99, False)]
)
def test_a_code_for_no_answer_gets_a_hint(scale, code, doubted, people, read):
    dataset, _ = read(people.assign(age=[code, *people.age[1:] // 8 * scale]))
    assert any(f"--na-values): {code} in age" in note for note in dataset.notes) == doubted


def test_a_folder_is_refused_in_words(read, tmp_path):
    with pytest.raises(InputError, match="is a folder: name one file"):
        read(tmp_path)


@pytest.mark.parametrize("missing", ["drop", "impute"])
def test_a_column_of_ticks_does_not_vanish(missing, people, read):
    frame = people.assign(smoker=["x", None] * 30)
    with pytest.raises(InputError, match="holds only 'x' and missing cells"):
        read(frame, features="age,smoker", missing=missing)

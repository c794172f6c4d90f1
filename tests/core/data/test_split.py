"""Splits, what is learned from training rows, test files and rows to predict."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from logitlab import InputError
from logitlab.core.data.dataset import load
from logitlab.core.data.encoding import Encoding
from logitlab.core.data.new_rows import encode_new_rows
from logitlab.core.data.split import holdout, split_at
from logitlab.core.options import SplitOptions
from support import real_file


@pytest.mark.parametrize("stratify", [True, False])
@pytest.mark.parametrize(("size", "seed"), [(0.2, 0), (0.33, 42), (0.7, 1)])
@pytest.mark.parametrize("labels", [[0, 1], [10, 9, 2], ["b", "C", "a"]])
def test_rows_are_those_of_train_test_split(labels, size, seed, stratify, people, read):
    y = np.random.default_rng(seed).choice(labels, 60)
    dataset, _ = read(people.assign(y=y).to_csv(), positive=labels[0] if len(labels) == 2 else None)
    split = holdout(dataset, SplitOptions(test_size=size, seed=seed, stratify=stratify))
    train, test = train_test_split(
        people.income, test_size=size, random_state=seed, stratify=y if stratify else None
    )
    np.testing.assert_array_equal(split.train.X[:, 1], train)
    np.testing.assert_array_equal(split.test.X[:, 1], test)


def test_only_training_rows_teach(read):
    dataset, _ = read("a,c,y\n1,p,0\n2,q,1\n6,q,0\n,,1\n90,r,0\n99,r,1\n95,r,1\n,p,0\n")
    split = split_at(dataset, range(4), range(4, 8))
    assert split.features == ("a", "c=q")
    assert split.train.X.tolist() == [[1, 0], [2, 1], [6, 1], [2, 1]]
    assert split.test.X.tolist() == [[90, 1], [99, 1], [95, 1], [2, 0]]
    assert "c=r" in split.notes[-1]


def test_a_weight_counts_as_repeated_rows_in_a_median(read):
    X = np.array([[1], [2], [9], [50], [np.nan]])
    _, split = read(X, [0, 1, 0, 1, 1], sample_weight=[1, 1, 3, 0, 1])
    assert split.train.X[-1, 0] == np.median([1, 2, 9, 9, 9])


@pytest.mark.parametrize("stratify", [True, False])
def test_a_class_of_one_row_is_trained_on(stratify, people, read):
    people.loc[0, "y"] = 2
    dataset, _ = read(people)
    for seed in range(10):
        split = holdout(dataset, SplitOptions(seed=seed, stratify=stratify))
        assert sorted([*split.train_index, *split.test_index]) == list(range(60))
        assert 0 in split.train_index
        assert [finding.code for finding in split.findings] == ["rare_class"]


NEW_ROWS = {
    "same": lambda f: f.to_csv(index=False),
    "reordered": lambda f: f.assign(extra="a")[["y", "extra", "city", "income", "age"]].to_csv(),
    "respelled": lambda f: (
        f.assign(city=f.city.str.upper(), y=f.y == 1)
        .rename(columns=str.title)
        .to_csv(index=False, sep=";", decimal=",")
    ),
    "no header": lambda f: f.to_csv(index=False, header=False),
}


@pytest.mark.parametrize("way", NEW_ROWS)
def test_a_test_file_is_encoded_as_the_training_rows_are(way, people, read, saved):
    dataset, whole = read(people.to_csv(index=False))
    rows = people[people.city != "Köln"][:9]
    split = holdout(dataset, SplitOptions(test=saved(NEW_ROWS[way](rows), "test.csv")))
    assert len(split.train.y) == 60
    np.testing.assert_array_equal(split.test.X, whole.train.X[rows.index])
    np.testing.assert_array_equal(split.test.y, rows.y)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.drop(columns="age"), "lacks 1 column that the model uses: age"),
        (lambda f: f.drop(columns="y"), "no target 'y'"),
        (lambda f: f.assign(y=f.y + 1), "the class 2, which no training row has"),
        (lambda f: f.assign(age=f.city), "column 'age'.* is not a number"),
        (lambda f: f.assign(city=f.age % 3), "column 'city': none of its levels"),
    ],
)
def test_refused_test_rows(change, message, people, read):
    with pytest.raises(InputError, match=message):
        holdout(read(people)[0], SplitOptions(test=change(people)))


def test_the_horse_colic_pair():
    path = real_file("horseColicTest.txt")
    split = holdout(load(real_file("horseColicTraining.txt")), SplitOptions(test=path))
    np.testing.assert_array_equal(np.column_stack([split.test.X, split.test.y]), np.loadtxt(path))


def test_an_svmlight_test_file_may_have_another_width(read, saved):
    dataset, _ = read("1 1:1 3:2\n-1 2:1\n1 1:4\n")
    for content, row in [("1 2:5\n-1 1:1\n", [0, 5, 0]), ("1 3:5 9:1\n-1 1:1\n", [0, 0, 5])]:
        split = holdout(dataset, SplitOptions(test=saved(content, "test")))
        assert split.test.X.matrix.toarray()[0].tolist() == row


@pytest.mark.parametrize("formula", [None, "y ~ log(income) + age * city"])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("n_rows", [1, 2, 60])
def test_a_saved_encoding_reads_new_rows(n_rows, header, formula, people, read, saved):
    _, split = read(people.to_csv(index=False), formula=formula)
    encoding = Encoding.from_json(json.loads(json.dumps(split.encoding.to_json())))
    content = people.drop(columns="y")[:n_rows].to_csv(index=False, header=header)
    X, _ = encode_new_rows(encoding, saved(content, "new.csv"))
    np.testing.assert_array_equal(X, split.train.X[:n_rows])


def test_new_rows_are_never_dropped(people, read, saved):
    _, split = read(people, missing="drop")
    X, notes = encode_new_rows(split.encoding, saved("age,income,city\nNA,NA,NA\n30,5,Rome\n"))
    city = [people.city.mode()[0] == name for name in ("New York", "Oslo")]
    assert X.tolist() == [[people.age.median(), people.income.median(), *city], [30, 5, *city]]
    assert "city=Rome" in notes[-1]


@pytest.mark.parametrize("trained", [["No", "Yes"], [False, True], [0, 1]])
@pytest.mark.parametrize("new", [["N", "Y"], ["FALSE", "TRUE"], [False, True], [0, 1]])
def test_yes_and_no_match_however_they_are_written(trained, new, read):
    _, split = read(pd.DataFrame({"smoker": trained * 3, "y": [0, 0, 1, 1, 0, 1]}))
    X, _ = encode_new_rows(split.encoding, pd.DataFrame({"smoker": new}))
    assert X.tolist() == [[0], [1]]


def test_arrays_match_by_position(people, read):
    _, split = read(people[["age", "income"]], people.y)
    assert encode_new_rows(split.encoding, np.array([[1.0, 2.0]]))[0].tolist() == [[1, 2]]
    with pytest.raises(InputError, match="has 5 columns"):
        encode_new_rows(split.encoding, np.ones((1, 5)))


def test_a_damaged_encoding_is_refused(people, read):
    encoding = read(people)[1].encoding
    with pytest.raises(InputError, match="damaged"):
        Encoding.from_json(replace(encoding, fills=(1.0, 1.0, 7.0)).to_json())


@pytest.mark.parametrize(
    ("column", "cells", "X"),
    [("income", "1,5\n2,5", [[1.5], [2.5]]), ("city", "New York\nNew York", [[1, 0], [1, 0]])],
)
def test_one_column_is_not_cut_in_two(column, cells, X, people, read, saved):
    _, split = read(people[[column, "y"]])
    assert encode_new_rows(split.encoding, saved(f"{column}\n{cells}\n"))[0].tolist() == X

"""Later rows whose units or levels are not the training rows'."""

import json

import numpy as np
import pytest

from logitlab import InputError
from logitlab.core.data.encoding import Encoding
from logitlab.core.data.new_rows import encode_new_rows
from logitlab.core.data.split import holdout
from logitlab.core.options import SplitOptions


def sheet(cells):
    return "x,y\n" + "".join(f"{cell},{row % 2}\n" for row, cell in enumerate(cells))


def training(form):
    return sheet(form.format(n) for n in range(10, 40))


def reloaded(split):
    return Encoding.from_json(json.loads(json.dumps(split.encoding.to_json())))


@pytest.mark.parametrize(
    ("form", "cell", "message"),
    [
        ("{}%", "25", "25 could be 25% or 2500%"),
        ("{}%", "1", "no percent sign"),
        ("0.{}%", "0.25", "no percent sign"),
        ("{}", "25%", "have a percent sign"),
        ("0.{}", "0.25%", "have a percent sign"),
        ("{} kg", "170 lb", "in lb, but the training rows' were in kg"),
        ("{} kg", "25%", "were in kg"),
        ("${}", "€20", "in €"),
        ("{}k", "25000", "end in k"),
        ("{}", "5k", "had no unit"),
    ],
)
def test_another_unit_is_refused(form, cell, message, read, saved):
    dataset, split = read(training(form))
    new = saved(sheet([cell, cell]), "new.csv")
    with pytest.raises(InputError, match=message):
        encode_new_rows(reloaded(split), new)
    with pytest.raises(InputError, match=message):
        holdout(dataset, SplitOptions(test=new))


@pytest.mark.parametrize(
    ("form", "cell", "value"),
    [
        ("{}%", "120%", 1.2),
        ("{}%", "0.25", 0.25),
        ("{}%", "0", 0),
        ("0.{}", "25%", 0.25),
        ("{} kg", "70", 70),
        ("{} kg", "70 KG", 70),
        ("${}", "20 USD", 20),
        ("{}", "$20", 20),
    ],
)
def test_the_same_unit_spelled_otherwise(form, cell, value, read, saved):
    X, _ = encode_new_rows(reloaded(read(training(form))[1]), saved(sheet([cell]), "new.csv"))
    assert X.tolist() == [[value]]


def test_an_array_after_percentages_holds_fractions(read):
    encoding = read(training("{}%"))[1].encoding
    assert encode_new_rows(encoding, np.array([[0.25]]))[0].tolist() == [[0.25]]
    with pytest.raises(InputError, match="no percent sign"):
        encode_new_rows(encoding, np.array([[25.0]]))


def test_a_few_rows_coded_another_way_are_refused(read, saved):
    encoding = read(sheet(["F", "F", "M"] * 4))[1].encoding
    with pytest.raises(InputError, match="none of its levels"):
        encode_new_rows(encoding, saved(sheet(["Male", "Female"]), "new.csv"))


def test_the_odd_currency_is_the_one_blamed(read):
    with pytest.raises(InputError, match=r"line 4.*'\$3'"):
        read(sheet(["€1", "€2", "$3", "€4"]))

"""Later rows whose units or levels are not the training rows'."""

import io
import json
import zipfile

import numpy as np
import pytest
import xlsxwriter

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


def workbook(cells, number_format):
    """The second sheet has the data, which start at C3."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        book.add_worksheet("cover")
        page, style = book.add_worksheet("R&D"), book.add_format({"num_format": number_format})
        page.write_row(2, 2, ["x", "y"], style)
        for row, cell in enumerate(cells):
            page.write(3 + row, 2, cell, style)
            page.write(3 + row, 3, row % 2)
    return content.getvalue()


@pytest.mark.parametrize(
    ("number_format", "stored", "shown"),
    [
        (9, [0.07, 1.5, 2], ["7%", "150%", "200%"]),
        ("0.000%;[Red]-0.000%", [0.12345, -0.01001], ["12.345%", "-1.001%"]),
        ("0%", [0.07, "n/a", "30%", None, 1e-9], ["7%", "n/a", "30%", "", "0.0000001%"]),
        ('0"%"', [7, 150], ["7%", "150%"]),
        ("0.0_%", [7, 150], ["7", "150"]),
    ],
)
def test_a_workbook_is_read_as_its_csv(number_format, stored, shown, read, saved):
    book, csv = workbook(stored * 4, number_format), sheet(shown * 4)
    (one, split), (other, csv_split) = read(book), read(csv)
    assert one.fingerprint == other.fingerprint
    assert split.encoding == csv_split.encoding
    for later in (book, csv):
        X, _ = encode_new_rows(reloaded(split), saved(later))
        np.testing.assert_array_equal(X, split.train.X)


def test_a_workbooks_percentages_are_not_taken_for_bare_numbers(read, saved):
    book = workbook([n / 100 for n in range(10, 40)], "0%")
    with pytest.raises(InputError, match="25 could be 25% or 2500%"):
        encode_new_rows(reloaded(read(book)[1]), saved(sheet([25])))
    with pytest.raises(InputError, match="have a percent sign"):
        encode_new_rows(reloaded(read(training("{}"))[1]), saved(book))


def ods(cells):
    def cell(value, kind):
        if isinstance(value, str):
            content = f'"string"><text:p>{value}</text:p>'
        else:
            content = f'"{kind}" office:value="{value}">'
        return f"<table:table-cell office:value-type={content}</table:table-cell>"

    rows = "".join(
        f"<table:table-row>{cell(x, 'percentage')}{cell(y, 'float')}</table:table-row>"
        for x, y in [("x", "y"), *((x, row % 2) for row, x in enumerate(cells))]
    )
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="data">{rows}</table:table>')
    return content.getvalue()


@pytest.mark.parametrize(
    "stored", [[0.1, 0.25, 0.4], [0, 0, 0, 0.15], [0.9, 1.1, 1.3], [-0.2, 0.01, 0.3, "n/a"]]
)
def test_fractions_whose_format_is_unknown_are_not_followed_by_bare_numbers(stored, read, saved):
    encoding = reloaded(read(ods(stored * 4))[1])
    with pytest.raises(InputError, match=r"about 25,.*read as 0.25 from .xls"):
        encode_new_rows(encoding, saved(sheet([25])))
    for later in (ods([0.25]), sheet([0.25]), workbook([0.25], "General")):
        assert encode_new_rows(encoding, saved(later))[0].tolist() == [[0.25]]


def test_fractions_whose_format_is_unknown_do_not_follow_bare_numbers(read, saved):
    with pytest.raises(InputError, match=r"about 0.25, and the training rows' about 24.5"):
        encode_new_rows(reloaded(read(training("{}"))[1]), saved(ods([0.25])))


@pytest.mark.parametrize(
    ("trained", "later", "value"),
    [
        (training("{}%"), ods([0.25]), 0.25),
        (training("{} kg"), ods([0.5]), 0.5),
        (training("{}"), ods([30.5]), 30.5),
        (ods([0.1, 0.25, 0.4] * 4), sheet(["25%"]), 0.25),
        (ods([0.1, 0.25, 0.4] * 4), sheet([1.5]), 1.5),
        (ods([0, 0, 1] * 4), sheet([25]), 25),
        (ods([0.1, 0.2, 0.3, 8] * 4), sheet([25]), 25),
    ],
    ids=range(7),
)
def test_other_numbers_of_such_a_workbook_pass(trained, later, value, read, saved):
    assert encode_new_rows(reloaded(read(trained)[1]), saved(later))[0].tolist() == [[value]]


def test_the_decimal_comma_is_for_a_workbooks_text_alone(read):
    _, split = read(workbook([0.12345, 0.5] * 4, "0.000%"), decimal="comma")
    assert split.train.X[:2, 0].tolist() == [0.12345, 0.5]

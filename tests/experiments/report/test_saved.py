"""result.json opens again as the same result, or is refused with a reason."""

import copy
import csv
import json
import subprocess
import sys
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris, load_wine
from sklearn.linear_model import LogisticRegression

import logitlab
from logitlab import InputError
from logitlab.core.serial import FORMAT, dumps
from logitlab.experiments.report.charts import as_image
from logitlab.experiments.report.document import Chart
from logitlab.experiments.report.saved import from_record
from logitlab.experiments.report.sheets import as_csv_files
from support import make_data, run_cli

# Made by `compare iris` and `fit wine`. Never make them again: they stand for users' old runs.
FORMAT_1 = Path(__file__).parent / "format_1"


def as_record(result):
    return json.loads(dumps(result.to_json()))


def test_a_run_comes_back_the_same(runs):
    for result in runs.values():
        again = from_record(as_record(result))
        assert as_record(again) == as_record(result)
        assert repr(again) == repr(result)
        assert as_csv_files(again.document()) == as_csv_files(result.document())


def test_out_then_report_without_the_data(people, tmp_path):
    people.write_csv(data := tmp_path / "people.csv")
    options = ["--target", "bought", "--backends", "numpy", "--seed", 7, "--out", tmp_path / "run"]
    first = run_cli("compare", data, *options)
    data.unlink()
    assert run_cli("report", tmp_path / "run").stdout == first.stdout != ""

    names = {path.name for path in (tmp_path / "run").glob("[!.]*")}
    tables = {f"{name}.csv" for name in ("summary", "weights", "curves", "metrics")}
    assert names == {"result.json", "report.html", *tables}
    result = logitlab.load(tmp_path / "run" / "result.json")
    assert (result.settings["seed"], result.versions["numpy"]) == (7, np.__version__)
    assert (
        result.data.fingerprint
        == logitlab.compare(people, target="bought", backends="reference").data.fingerprint
    )
    weights = pl.read_csv(tmp_path / "run" / "weights.csv")
    assert weights["numpy"].to_list() == result.runs["numpy"].model.theta[:, 0].tolist()


def descend(X, y, lr=0.1, steps=20):
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        errors = 1 / (1 + np.exp(-X @ w - b)) - y
        w, b = w - lr * X.T @ errors / len(y), b - lr * errors.mean()
    return w, b


@pytest.mark.parametrize("command", ["explain", "check", "cv"])
def test_other_kinds_of_run_open_too(command, tmp_path):
    X, y = make_data(60, 2)
    result = {
        "explain": lambda: logitlab.explain(LogisticRegression().fit(X, y), X, y),
        "check": lambda: logitlab.check(descend, X, y),
        "cv": lambda: logitlab.cv(X, y, backends="reference", repeats=2),
    }[command]()
    again = logitlab.load(result.save(tmp_path))
    assert (repr(again), again.conclusion) == (repr(result), result.conclusion)
    assert as_csv_files(again.document()) == as_csv_files(result.document())
    assert as_record(again).items() >= as_record(result).items()


def test_format_1_opens_and_predicts_with_no_framework():
    script = "import sys, logitlab; print(logitlab.load(sys.argv[1])); print(*sys.modules)"
    output = subprocess.check_output(
        [sys.executable, "-c", script, FORMAT_1 / "compare.json"], text=True
    )
    assert "They agree: numpy, torch, tensorflow and sklearn" in output
    assert not {"torch", "tensorflow", "sklearn", "altair", "numba"} & set(
        output.splitlines()[-1].split()
    )

    result, iris = logitlab.load(FORMAT_1 / "compare.json"), load_iris()
    record = json.loads((FORMAT_1 / "compare.json").read_text())
    assert record["format"] == 1
    coef, intercept = (np.array(record["runs"][-1][key]) for key in ("coef", "intercept"))
    expected = iris.target_names[(iris.data @ coef.T + intercept).argmax(axis=1)]
    assert result.predict(iris.data).labels.tolist() == expected.tolist()
    assert result.plot("ROC").to_dict()["concat"][0]["title"] == "ROC"


def test_a_format_1_fit_keeps_its_table_and_its_formula(tmp_path):
    result = logitlab.load(logitlab.load(FORMAT_1 / "fit.json").save(tmp_path))
    assert "Odds ratios: class_2 against class_0" in repr(result)
    p = result.predict("wine").probabilities[np.arange(178), load_wine().target]
    assert np.log(p).sum() == pytest.approx(result.inference.log_likelihood, rel=1e-12)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No saved run"),
        (b"", "not whole JSON"),
        (b"\x80\x04K\x01.", "not whole JSON"),
        (b"[" * 100_000, "not whole JSON"),
        (b'{"coef": [[1]]}', "no format number"),
        (b'{"format": %d}' % (FORMAT + 1), "from a newer logitlab.*Upgrade"),
        (b'{"format": 1, "command": "os.system"}', "is not a run of"),
        (b'{"format": 1, "command": "compare"}', "is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_run_is_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "result.json").write_bytes(content)
    with pytest.raises(InputError, match=message):
        logitlab.load(tmp_path)


def places(node, path=()):
    """The path to every part of a record; in a long list, to the ends alone."""
    keys = list(node) if isinstance(node, dict) else []
    if isinstance(node, list) and node:
        keys = sorted({0, len(node) - 1})
    for key in keys:
        yield (*path, key)
        yield from places(node[key], (*path, key))


GONE = object()
DAMAGE = st.sampled_from(
    [GONE, None, True, 0, -1, 7, 0.5, -1e308, 1e308, 10**400, "", "\ud800\x1b", [], [[]], ["x"], {}]
)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_damaged_run_is_refused_or_can_be_shown(runs, people):
    records = [as_record(result) for result in runs.values()]
    spots = st.one_of(
        [st.tuples(st.just(at), st.sampled_from(list(places(r)))) for at, r in enumerate(records)]
    )

    @settings(max_examples=250, deadline=None, derandomize=True, database=None)
    @given(spots, DAMAGE)
    def damage(spot, value):
        use(records[spot[0]], spot[1], value, people)

    damage()


def use(record, path, value, rows):
    record, (*parents, last) = copy.deepcopy(record), path
    parent = reduce(getitem, parents, record)
    if value is GONE:
        del parent[last]
    else:
        parent[last] = value
    try:
        result = from_record(record)
    except InputError:
        return
    assert all(line.isprintable() for line in repr(result).splitlines())
    assert as_record(result)["format"] == FORMAT
    assert as_csv_files(result.document()) is not None
    with suppress(InputError):
        assert len(result.predict(rows).labels) == len(rows)


def test_no_cell_is_a_formula(tmp_path):
    names, labels = ["=1+1", "@SUM(A1)", "-2+3"], ["+cmd", "-1", "=HYPERLINK(1)"]
    X, y = make_data(150, 3, 3)
    frame = pl.DataFrame(X, names).with_columns(y=pl.Series(np.array(labels)[y]))
    result = logitlab.fit(frame)
    files = [*as_csv_files(result.document()).values(), result.predict(frame).to_csv()]
    cells = {cell for text in files for row in csv.reader(text.splitlines()) for cell in row}
    assert not cells & {*names, "+cmd", "=HYPERLINK(1)"}
    assert {"'=1+1", "'@SUM(A1)", "'-2+3", "'+cmd", "'=HYPERLINK(1)", "-1"} <= cells
    assert as_record(result)["data"]["features"] == names


@pytest.mark.filterwarnings("error")
def test_a_notebook_gets_the_table_and_the_pages_charts(runs):
    result = runs["short"]
    fragment = result._repr_html_()
    assert result.conclusion in fragment
    assert fragment.count("<table>") == 1
    assert "<script" not in fragment
    titles = [block.title for block in result.document().blocks("page") if type(block) is Chart]
    whole = result.plot()
    assert [chart["title"] for chart in whole.to_dict()["concat"]] == titles
    drawn = as_image(whole, "svg").decode()
    assert all(f">{title}<" in drawn for title in titles)
    assert sum("against the rest" in title for title in titles) == 3
    with pytest.raises(InputError, match=r"There are: .*ROC"):
        result.plot("pie")

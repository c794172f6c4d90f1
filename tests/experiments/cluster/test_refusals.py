import os
import socket
import time
from importlib import metadata

import dask.array as da
import numpy as np
import polars as pl
import pytest

import logitlab
from logitlab import InputError
from logitlab.experiments.cluster import connection

ROW = pl.int_range(pl.len())


def changed(**columns):
    return lambda frame: frame.with_columns(**columns)


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (changed(city=pl.format("c{}", ROW % 3 * 11) + "x"), {}, "are not: city.*--drop"),
        (changed(a=1 / (ROW - 61)), {}, r"part.10.parquet, row 2, column 'a'.*infinite"),
        (lambda f: [f, f.drop("b")], {}, "part.9.parquet lacks columns that are used: 'b'"),
        (lambda f: [f.drop("b"), f], {}, "part.8.parquet lacks columns that are used: 'b'"),
        (lambda f: [f] * 4 + [f.with_columns(b=pl.lit("high"))], {}, "part.12.*'high' is not a"),
        (
            lambda f: [f.with_columns(b=pl.lit(text)) for text in ("1.234", "1.234,5")],
            {},
            "part.9.parquet, the column 'b' is text .* decimal comma",
        ),
        (lambda f: [f[:0], f[:0]], {}, "no rows"),
        (changed(y=1), {}, "only one class"),
        (changed(y=None), {}, "No row of rows has a value for the target"),
        (changed(y="a"), {}, "looks continuous"),
        (changed(w=ROW - 1), {"sample_weight": "w"}, "negative"),
        (changed(w=0), {"sample_weight": "w"}, "zero in every row"),
        (changed(a=None), {"features": "a,b", "missing": "drop"}, r"complete. Missing: a \(600"),
        (changed(), {"target": "z"}, "no column 'z'"),
        (changed(), {"formula": "y ~ a"}, "--formula"),
    ],
)
def test_bad_folders(client, write, table, spoil, options, message):
    with pytest.raises(InputError, match=message):
        logitlab.compare(write(spoil(table())), scheduler=client, **options)


def test_a_damaged_file_is_not_skipped(client, write, table):
    folder = write(table())
    (folder / "part.11.parquet").write_bytes(b"")
    with pytest.raises(InputError, match=r"Cannot read part\.11\.parquet as Parquet"):
        logitlab.compare(folder, scheduler=client)


def test_test_rows_without_a_target(client, write, table):
    test = write(table().with_columns(y=None), "test")
    with pytest.raises(InputError, match="No test row has a target"):
        logitlab.compare(write(table()), test=test, scheduler=client)


def test_a_delta_table_is_not_taken_for_its_files(client, write, table):
    ((folder := write(table())) / "_delta_log").mkdir()
    with pytest.raises(InputError, match="deleted and outdated rows"):
        logitlab.compare(folder, scheduler=client)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((da.ones((9, 2)),), "Pass the labels"),
        ((da.ones(9), da.ones(9)), "a row for each case"),
        ((da.ones((9, 2)), da.ones(8)), "X has 9 rows, but y has 8"),
        ((np.ones((9, 2)), np.ones(9)), "need no --scheduler"),
        (("iris",), "need no --scheduler"),
    ],
)
def test_data_that_a_cluster_cannot_take(client, data, message):
    with pytest.raises(InputError, match=message):
        logitlab.compare(*data, scheduler=client)


def test_jobs_that_need_memory_are_unsupported(client, write, table):
    runs = logitlab.compare(write(table()), scheduler=client, batch_size=10).runs
    assert runs.pop("reference").verdict == "optimal"
    assert list(runs) == ["numpy", "torch", "tensorflow", "sklearn"]
    assert {run.verdict for run in runs.values()} == {"unsupported"}


def test_timeout(client, write, table):
    options = {"backends": "numpy", "steps": 10_000, "timeout": 0.05}
    run = logitlab.compare(write(table()), scheduler=client, **options).runs["numpy"]
    assert (run.verdict, run.causes[0].code) == ("failed", "timeout")


def test_an_unreachable_scheduler(tmp_path):
    with socket.socket() as closed:  # bound but not listening, so nobody else can be there
        closed.bind(("127.0.0.1", 0))
        address, began = f"tcp://127.0.0.1:{closed.getsockname()[1]}", time.monotonic()
        with pytest.raises(InputError, match=f"No Dask scheduler answered at {address}"):
            logitlab.compare(tmp_path, scheduler=address)
    assert time.monotonic() - began < 15


def test_what_is_not_an_address(tmp_path):
    with pytest.raises(InputError, match="not a scheduler's address"):
        logitlab.compare(tmp_path, scheduler="tcp://127.0.0.1:port")


@pytest.mark.parametrize(
    ("found", "message"), [("0.0.1", "has logitlab 0.0.1"), (None, "Install logitlab")]
)
def test_a_worker_without_this_logitlab(client, tmp_path, monkeypatch, found, message):
    odd = client.run(os.getpid).popitem()[1]

    def version(name):
        if os.getpid() != odd:
            return metadata.version(name)
        return found or metadata.version("no-such-package")

    monkeypatch.setattr(connection, "version", version)
    with pytest.raises(InputError, match=message):
        logitlab.compare(tmp_path, scheduler=client)


def test_without_dask(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"pip install .dask"):
        logitlab.compare(tmp_path)

import pickle

import numpy as np
import pytest

import logitlab
from logitlab.core import blocks
from logitlab.core.rows import Rows
from logitlab.core.scaling import moments, standardising_into
from logitlab.experiments.sharing import shared, shared_matrices
from support import make_data


def test_standardised_rows_are_written_once_and_then_removed(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    X, y = make_data(20_000, 10, 2)
    expected = (X - X.mean(axis=0)) / X.std(axis=0)
    with shared_matrices() as empty_like, standardising_into(empty_like):
        rows = moments(Rows(X, y)).scaling().apply(Rows(X, y))
        with shared(rows) as handle:
            files = [file.stat().st_size for file in tmp_path.rglob("rows")]
            assert sum(files) + len(pickle.dumps(handle)) < 1.2 * X.nbytes
            handle.open().X[:] = 0
            np.testing.assert_allclose(handle.open().X, expected, atol=1e-12)
        with shared(rows[5:9]) as handle:
            np.testing.assert_array_equal(handle.open().X, rows.X[5:9])
    assert not list(tmp_path.iterdir())
    np.testing.assert_allclose(rows.X, expected, atol=1e-12)


def test_the_ways_taken_by_large_rows_change_no_result(monkeypatch):
    X, y = make_data(20_000, 10, 3)
    X[::7, 0] = np.nan

    def reference():
        run = logitlab.compare(X, y, backends="reference").runs["reference"]
        return run.coef.tolist(), run.metrics

    expected = reference()
    monkeypatch.setattr(blocks, "LARGE", 1)
    monkeypatch.setattr(blocks, "_CELLS", 1)
    assert reference() == expected


def test_with_nowhere_to_write_the_rows_the_message_says_what_to_set(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    with pytest.raises(logitlab.InputError, match="Set TMPDIR"), shared(np.zeros(1 << 18)):
        pass

from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from logitlab.experiments.cluster.connection import local_client
from support import make_data


@pytest.fixture(scope="module")
def client():
    with local_client(n_workers=2, threads_per_worker=1) as client:
        yield client


@pytest.fixture
def table():
    """Features far from standard, and a target `y`."""

    def table(n=600, classes=2, seed=0):
        X, y = make_data(n, 3, classes, seed)
        return pl.DataFrame(X * [1, 50, 0.1] + [0, 1000, -3], ["a", "b", "c"]).with_columns(y=y)

    return table


@pytest.fixture
def write(tmp_path):
    """A frame, or a list of them, as a folder of Parquet files."""

    def write(frames, name="rows", cuts=(0.1, 0.1, 0.35, 0.7)):
        if not isinstance(frames, list):
            ends = (np.array([0, *cuts, 1]) * len(frames)).astype(int)
            frames = [frames[start:stop] for start, stop in pairwise(ends)]
        (folder := tmp_path / name).mkdir()
        for number, frame in enumerate(frames, 8):  # part.10 must come after part.9
            frame.write_parquet(folder / f"part.{number}.parquet")
        return folder

    return write


@pytest.fixture
def assert_same():
    def numbers(result):
        for run in result.fitted:
            yield run.coef, run.intercept, run.objective
            for scores in filter(None, run.metrics.values()):
                yield scores.accuracy, scores.log_loss, scores.auc, scores.brier, scores.confusion
            if run.backend != "reference":
                yield run.curve.step, run.curve.objective
        yield result.data.feature_scales, result.encoding.fills

    def assert_same(spread, local):
        for name in ("rows_train", "rows_test", "rows_dropped", "features", "class_values"):
            assert getattr(spread.data, name) == getattr(local.data, name)
        assert spread.statement == local.statement
        assert spread.findings == local.findings
        assert [run.verdict for run in spread.fitted] == [run.verdict for run in local.fitted]
        for ours, theirs in zip(numbers(spread), numbers(local), strict=True):
            for one, other in zip(ours, theirs, strict=True):
                np.testing.assert_allclose(one, other, rtol=1e-9, atol=1e-11)

    return assert_same

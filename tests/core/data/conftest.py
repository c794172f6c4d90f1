import numpy as np
import pandas as pd
import pytest

from logitlab.core.data.dataset import load
from logitlab.core.data.options import DataOptions
from logitlab.core.data.split import holdout
from logitlab.core.options import SplitOptions


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, 60),
            "income": rng.uniform(500, 90_000, 60).round(2),
            "city": rng.choice(["Köln", "New York", "Oslo"], 60),
            "y": rng.integers(0, 2, 60),
        }
    )


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """The data set and the split of all its rows, from a file's content or any other source."""

    def read(source, y=None, **options):
        source = saved(source) if isinstance(source, str | bytes) else source
        dataset = load(source, y, DataOptions(**options))
        return dataset, holdout(dataset, SplitOptions(test_size=0))

    return read

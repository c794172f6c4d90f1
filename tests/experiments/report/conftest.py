import math

import numpy as np
import polars as pl
import pytest

import logitlab
from support import make_data


@pytest.fixture(scope="session")
def people():
    """Numbers, a category and gaps. Its commonest city is Oslo."""
    X, y = make_data(150, 2)
    rng = np.random.default_rng(0)
    age = np.where(rng.random(150) < 0.1, np.nan, X[:, 0] * 10 + 40)
    return pl.DataFrame(
        {
            "age": pl.Series(age, nan_to_null=True),
            "income": X[:, 1] * 5e3 + 3e4,
            "city": rng.choice(["Lima", "Oslo", "Pune"], 150, p=[0.2, 0.6, 0.2]),
            "bought": np.where(y, "yes", "no"),
        }
    )


@pytest.fixture(scope="session")
def runs(people):
    """A result of every shape that the page and the loader must handle."""
    numpy = {"backends": "numpy"}
    return {
        "agreed": logitlab.compare(people, target="bought", **numpy),
        "short": logitlab.compare(*make_data(80, 2, 3), multiclass="ovr", steps=3, **numpy),
        "diverged": logitlab.compare(*make_data(), optimizer="gd", lr=1e9, steps=99, **numpy),
        "separated": logitlab.compare(
            [[0, 1], [1, 0], [2, 1], [3, 0]] * 3, [0, 0, 1, 1] * 3, C=math.inf, **numpy
        ),
        "fit": logitlab.fit(people, formula="bought ~ age * city"),
        "fit of classes": logitlab.fit(*make_data(90, 2, 3)),
    }

"""Reading a CSV file into checked, labelled rows, against polars parsing it into an array."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from ...core.data.dataset import load
from .measurement import Measurement, median_seconds

COLUMNS = 50


def measure(*, repeats: int = 3, quick: bool = False) -> Iterator[Measurement]:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        for n in (10_000,) if quick else (100_000, 1_000_000):
            frame = pl.DataFrame(rng.normal(size=(n, COLUMNS)))
            frame.with_columns(y=rng.integers(0, 2, n)).write_csv(path, float_precision=6)
            yield Measurement(
                group="reading",
                name=f"CSV, {n:,} × {COLUMNS}",
                seconds=median_seconds(partial(load, path), repeats),
                baseline="polars read_csv and to_numpy",
                baseline_seconds=median_seconds(
                    lambda: pl.read_csv(path).to_numpy(order="c"), repeats
                ),
                target=0.67,
                detail=f"{path.stat().st_size / 1e6:,.0f} MB",
            )

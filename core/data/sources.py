"""Which reader a source needs."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from .arrays import BUILT_IN, built_in, from_array
from .encoding import Encoding
from .options import DataOptions
from .records import Records, checked_weights
from .target import labels_of


def read_training(source: Any, y: Any, options: DataOptions) -> tuple[Records, bool]:
    if isinstance(source, str) and source in BUILT_IN and not Path(source).is_file():
        return built_in(source), True
    if isinstance(source, str | os.PathLike):
        import numpy as np
        import polars as pl

        frame = pl.read_csv(source, infer_schema_length=None, null_values=["NA", " "])
        target = options.target or frame.columns[-1]
        y, frame = frame[target].to_list(), frame.drop(target)
        levels = {
            s.name: tuple(s.drop_nulls().unique().sort()) for s in frame if s.dtype == pl.String
        }
        frame = frame.with_columns(
            pl.col(k).cast(pl.Enum(v)).to_physical() for k, v in levels.items()
        )
        schema = Encoding(tuple(frame.columns), levels, reading=DataOptions(target=target))
        values = np.ascontiguousarray(frame.cast(pl.Float64).to_numpy())
        records = Records(Path(source).name, values, schema, notes=("Read as CSV.",))
    else:
        records = from_array(source)
    weights = options.sample_weight
    weights = None if weights is None else checked_weights(weights, records.values.shape[0])
    return replace(records, labels=labels_of(y), weights=weights), True

"""What a user waits for: whole commands, each in a new process, against what they replace."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl

from ...backends.registry import BUILT_IN
from ...core.errors import InputError
from ..compare import compare
from . import by_hand, workloads
from .measurement import Measurement, median_seconds

LOGITLAB = ("-m", "logitlab")
row = partial(Measurement, "waiting")


def measure(*, repeats: int = 3, quick: bool = False) -> Iterator[Measurement]:
    if missing := [spec.install_command for spec in BUILT_IN if not spec.installed]:
        raise InputError(f"The waiting group times all four backends: {'; '.join(missing)}")

    def seconds(*commands: Sequence[object]) -> list[float]:
        """In turns, so that all meet the same noise."""
        rounds = [[_seconds(command) for command in commands] for _ in range(repeats)]
        return [statistics.median(times) for times in zip(*rounds, strict=True)]

    ours, script = seconds([*LOGITLAB, "compare"], ["-m", by_hand.__name__])
    yield row("compare", ours, "a script by hand", script, 1 / 0.85, "Iris, four backends")
    compare()
    again = median_seconds(compare, repeats)
    yield row("compare() again", again, "a script by hand", script, 1 / 0.15, "in one process")
    ours, importing = seconds([*LOGITLAB, "reproduce"], ["-c", "import tensorflow"])
    yield row("reproduce", ours, "import tensorflow", importing, 1 / 3, "both tutorials")

    with tempfile.TemporaryDirectory() as folder:
        small, weights = _csv(Path(folder), 10_000), Path(folder, "weights.json")
        run = compare(small, backends="reference", test_size=0).runs["reference"].to_json()
        weights.write_text(json.dumps({key: run[key] for key in ("coef", "intercept")}))
        for arguments, limit, detail in (
            (["--help"], 0.3, ""),
            (["fit", small], 2.0, "a CSV of 10,000 × 50"),
            (["explain", small, "--weights", weights], 3.0, "a CSV of 10,000 × 50"),
        ):
            (ours,) = seconds([*LOGITLAB, *arguments])
            yield row(str(arguments[0]), ours, "a fixed limit", limit, 1, detail)
        yield _around_the_fits(Path(folder), 20_000 if quick else 1_000_000, repeats)


def _around_the_fits(folder: Path, n: int, repeats: int) -> Measurement:
    import pandas

    def overhead() -> float:
        began = perf_counter()
        runs = compare(file).runs.values()
        fitting = sum((run.seconds or 0) + (run.compile_seconds or 0) for run in runs)
        return perf_counter() - began - fitting

    file = _csv(folder, n)
    ours = statistics.median(overhead() for _ in range(repeats))
    reading = median_seconds(lambda: pandas.read_csv(file), repeats)
    detail = f"a CSV of {n:,} × 50: all of compare() but the five fits"
    return row("around the fits", ours, "pandas.read_csv", reading, 1 / 4, detail)


def _csv(folder: Path, n: int) -> Path:
    X, y = workloads.independent(np.random.default_rng(0), n, 50)
    file = folder / f"{n}.csv"
    pl.DataFrame(X).with_columns(y=y).write_csv(file, float_precision=6)
    return file


def _seconds(arguments: Sequence[object]) -> float:
    began = perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return perf_counter() - began

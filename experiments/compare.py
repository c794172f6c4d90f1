"""`compare`: every backend on one split, each held against the certified optimum."""

import math
import os
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from ..backends.registry import resolve
from ..core.errors import InputError
from .runner import Runner
from .settings import Settings
from .sharing import shared_matrices

if TYPE_CHECKING:
    from ..core.data.split import Split
    from .results import Comparison, DataSummary


def compare(data: Any = "iris", y: Any = None, *more: Any, **options: Any) -> "Comparison":
    """Train one logistic regression in every backend, and judge each against the optimum.

    `data` is a file, a built-in set's name, a frame, an array or a sparse matrix; `y` holds the
    labels unless `target=` names a column. The keywords are the command line's options, with
    underscores. Raises `InputError` for input that it refuses.

    A folder of Parquet files, or a Dask array or frame, stays on a Dask cluster: see `scheduler=`.

    `compare(model, X, y)` takes the problem from a scikit-learn model or pipeline.
    """
    if hasattr(data, "get_params"):
        from .pipeline import compare_model

        return compare_model(data, y, *more, **options)
    if more:
        raise InputError("Give options by name, as in compare(X, y, C=0.5).")
    return run_comparison(data, y, Settings.from_keywords(options))


def run_comparison(
    source: Any, y: Any, settings: Settings, show: Callable[[str], None] = lambda _: None
) -> "Comparison":
    specs = resolve(settings.run.backends)
    if _needs_cluster(source, settings):
        from .cluster.connection import connected

        show("reaching the cluster")
        with connected(settings.run.scheduler) as client:
            from .cluster.comparison import compare_on_cluster

            return compare_on_cluster(client, source, y, specs, settings, show)
    with Runner(specs, settings.run.timeout, show) as runner, shared_matrices() as empty_like:
        # Imported only now, so that the workers are already loading their frameworks.
        from ..core.scaling import standardising_into
        from .summary import summarise
        from .trial import Trial

        show("reading the data")
        data, split = _read(source, y, settings)
        show("finding the optimum")
        with standardising_into(empty_like) if specs else nullcontext():
            trial = Trial.of(
                split, data.class_values, settings.objective, settings.training, settings.split.seed
            )
        outcomes = trial.train(runner)
    show("judging")
    return summarise(data, settings, trial, outcomes, runner.loaded, source)


def _read(source: Any, y: Any, settings: Settings) -> "tuple[DataSummary, Split]":
    """Only the split's copy of the rows is kept, so that the other's memory serves again."""
    from ..core.cores import each
    from ..core.data.dataset import load
    from ..core.data.split import holdout
    from .summary import describe

    dataset = load(source, y, settings.data)
    # Drawing the split and hashing the rows take one core each.
    jobs = [lambda: holdout(dataset, settings.split), lambda: dataset.fingerprint]
    split, _ = each(lambda job: job(), jobs, math.prod(dataset.records.values.shape))
    return describe(dataset, split), split


def _needs_cluster(source: Any, settings: Settings) -> bool:
    if settings.run.scheduler is not None or hasattr(type(source), "__dask_graph__"):
        return True
    if not isinstance(source, str | os.PathLike) or not os.path.isdir(os.path.expanduser(source)):
        return False
    from ..core.data.arrays import BUILT_IN

    return source not in BUILT_IN

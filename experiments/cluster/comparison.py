"""`compare` with the rows on a cluster. This process holds only weights and sums."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from time import monotonic
from typing import Any, cast

from distributed import Client

from ...backends.numpy_backend import NumpyBackend
from ...backends.registry import Spec
from ...core.arrays import Theta
from ...core.messages import Cause, Judgement, Verdict
from ...core.metrics import Metrics, evaluate
from ...core.problem import Link
from ...core.rows import RowSource
from ..hosting import Loaded
from ..results import Comparison
from ..runner import FIXES, Outcome, outcome_of
from ..settings import Settings
from ..summary import describe, summarise
from ..trial import Trial
from .auc import binned_auc
from .loading import loaded
from .rows import ClusterRows
from .splitting import split_on_cluster

# Up to this many scores are brought here and sorted.
EXACT_AUC_SCORES = 4_000_000
_NEEDS_MEMORY = Cause(
    "unsupported",
    "It needs all rows in one machine's memory.",
    "On a cluster, use --backends numpy. To compare the others, give a sample in one file.",
)


class ClusterTrial(Trial):
    @staticmethod
    def evaluate(rows: RowSource, link: Link, theta: Theta, auc: Any = None) -> Metrics:
        many = rows.shape[0] * theta.shape[1] > EXACT_AUC_SCORES
        return evaluate(rows, link, theta, binned_auc if many else auc)


def compare_on_cluster(
    client: Client,
    source: Any,
    y: Any,
    specs: Sequence[Spec],
    settings: Settings,
    show: Callable[[str], None],
) -> Comparison:
    show("reading the data")
    with loaded(client, source, y, settings.split.test, settings.data) as data:
        show("splitting")
        dataset, split = split_on_cluster(data, settings.data, settings.split)
        show("finding the optimum")
        trial = ClusterTrial.of(
            split,
            dataset.class_values,
            settings.objective,
            settings.training,
            settings.split.seed,
        )
        outcomes: dict[str, Outcome] = {
            spec.name: _train(trial, settings.run.timeout, show)
            if spec.name == NumpyBackend.name and spec.reusable
            else Judgement(Verdict.UNSUPPORTED, (_NEEDS_MEMORY,))
            for spec in specs
        }
        outcomes["reference"] = trial.reference()
        show("judging")
        versions = {NumpyBackend.name: Loaded(NumpyBackend().version(), 0.0)}
        result = summarise(describe(dataset, split), settings, trial, outcomes, versions, source)
        return replace(result, data=replace(result.data, fingerprint=data.fingerprint))


class _OutOfTimeError(Exception):
    pass


def _train(trial: Trial, timeout: float | None, show: Callable[[str], None]) -> Outcome:
    """NumPy's loop runs here, and each gradient is a sum over the cluster."""
    if not trial.worth_training:
        return trial.reference()
    # Hundreds of passes repay a standardised copy of the rows; the reference's few do not.
    rows = cast(ClusterRows, trial.posed.problem.rows).saved()
    backend, problem, began = NumpyBackend(), replace(trial.posed.problem, rows=rows), monotonic()

    def on_progress(step: int) -> None:
        show(f"{backend.name}: step {step:,}")
        if timeout is not None and monotonic() - began > timeout:
            raise _OutOfTimeError

    training = replace(trial.plan.training, on_progress=on_progress)
    try:
        return outcome_of(
            backend.unsupported(problem, training) or backend.train(problem, training)
        )
    except _OutOfTimeError:
        cause = Cause("timeout", f"It was still training after {timeout:g} s.", FIXES["timeout"])
        return Judgement(Verdict.FAILED, (cause,))

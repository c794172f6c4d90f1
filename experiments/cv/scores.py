"""All that is kept of one split. It is plain data, so that it can be sent, saved and resumed."""

from dataclasses import dataclass, field

from ...core.arrays import Matrix, Vector
from ...core.messages import Cause, Finding, Verdict


@dataclass(frozen=True)
class Metric:
    title: str
    share: bool
    """Whether it lies between 0 and 1. Otherwise it is a loss, from 0 up."""
    row_mean: bool
    """Whether it is a mean over the rows, and so moves with the classes' shares."""


METRICS = {
    "accuracy": Metric("accuracy", share=True, row_mean=True),
    "balanced_accuracy": Metric("balanced accuracy", share=True, row_mean=False),
    "log_loss": Metric("log loss", share=False, row_mean=True),
    "auc": Metric("AUC", share=True, row_mean=False),
    "brier": Metric("Brier score", share=False, row_mean=True),
}
"""The fields of `core.metrics.Metrics` that `cv` reports."""


@dataclass(frozen=True)
class Score:
    """One backend's fit, at one C."""

    verdict: Verdict
    causes: tuple[Cause, ...]
    steps: int | None = None
    test: dict[str, float] = field(default_factory=dict)
    """Those of `METRICS` that exist for this fit and these test rows."""
    by_class: dict[str, Vector] = field(default_factory=dict)
    """Each row mean on each class's test rows; NaN where it has none."""


@dataclass(frozen=True)
class SplitScores:
    number: int
    rows_train: int
    rows_test: int
    features: list[str]
    baselines: list[str]
    """Each category's first level. Weights are comparable only where these are the same."""
    scales: list[float]
    """A weight times its feature's scale is the weight on the standardised feature."""
    findings: list[Finding]
    imputed: bool
    chosen: int
    """The position of the C that the training rows alone choose."""
    scores: list[dict[str, Score]]
    """For each C, by backend."""
    weights: list[Matrix | None]
    """For each C, the optimum as (features + 1, outputs) in the file's units, if there is one."""

    @property
    def failed(self) -> bool:
        return any(s.verdict == Verdict.FAILED for at_C in self.scores for s in at_C.values())

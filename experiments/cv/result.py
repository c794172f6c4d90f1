"""What `cv` returns. A result holds no rows of the data. Where C is None, there is no penalty."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any, Self

from ...core.messages import Cause, Finding, Verdict
from ...core.serial import FORMAT, decode, plain
from ..report.document import Document
from ..report.showing import Shown
from ..results import NOT_MADE, Statement
from .intervals import Estimate
from .scores import METRICS

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Data:
    name: str
    target: str
    rows: int
    rows_dropped: int
    classes: tuple[str, ...]
    notes: tuple[str, ...]
    fingerprint: str


@dataclass(frozen=True)
class BackendSummary:
    backend: str
    verdicts: dict[str, int]
    """How many of its fits, over all splits and values of C, had each verdict."""
    causes: tuple[Cause, ...]
    """The first of each kind."""
    metrics: dict[str, Estimate]
    """On the test rows. With several values of C, each split's training rows chose its own."""

    @property
    def fits(self) -> int:
        return sum(self.verdicts.values())

    @property
    def optimal(self) -> int:
        return self.verdicts.get(Verdict.OPTIMAL, 0)

    @property
    def ran(self) -> bool:
        return not set(self.verdicts) <= set(NOT_MADE)


@dataclass(frozen=True)
class Difference:
    """The first backend's score less the second's, split by split."""

    first: str
    second: str
    metric: str
    estimate: Estimate
    p: float
    """Corrected for overlap, and adjusted (Holm) for the number of differences."""
    real: bool
    """Whether it is beyond chance, and beyond what the tolerance of an optimum leaves open."""


@dataclass(frozen=True)
class Weight:
    """One weight at the optimum, over the splits, in the data's units."""

    label: str
    """Its class."""
    term: str
    mean: float
    std: float
    low: float
    high: float
    """The middle 95% of the splits. They share rows, so this is no confidence interval."""
    same_sign: float
    """The share of splits in which it has the sign of its mean."""
    nonzero: float
    scale: float
    """Times this, it is the weight on the standardised feature."""
    splits: int


@dataclass(frozen=True)
class Penalty:
    """The optimum's scores at one value of C."""

    C: float | None
    metrics: dict[str, Estimate]
    chosen: int
    """In how many splits the training rows alone chose it."""
    path: tuple[float | None, ...]
    """The mean of each of the result's `weights`, at this C."""


@dataclass(frozen=True)
class FitRecord:
    split: int
    C: float | None
    backend: str
    verdict: Verdict
    steps: int | None
    chosen: bool
    """Whether this C is the one that the split's training rows chose."""
    metrics: dict[str, float]


@dataclass(frozen=True, repr=False)
class CrossValidation(Shown):
    data: Data
    statement: Statement
    findings: tuple[Finding, ...]
    splits: int
    runs: dict[str, BackendSummary]
    """By backend, the reference last."""
    differences: tuple[Difference, ...]
    weights: tuple[Weight, ...]
    """At `best_C`."""
    curve: tuple[Penalty, ...]
    best_C: float | None
    """The least mean log loss on the test rows. Its own score in `curve` is therefore too good."""
    fits: tuple[FitRecord, ...]
    settings: dict[str, Any]

    @property
    def agree(self) -> bool:
        """Whether every fit that was made is optimal."""
        return all(run.optimal == run.fits for run in self.runs.values() if run.ran)

    @property
    def conclusion(self) -> str:
        from .wording import conclusion

        return conclusion(self)

    def scores(self) -> "pl.DataFrame":
        """A row per split, C and backend."""
        import polars as pl

        schema = {"split": int, "C": float, "backend": str, "verdict": str, "steps": int}
        rows = [
            vars(fit) | {"C": fit.C or inf, "verdict": fit.verdict.value} | fit.metrics
            for fit in self.fits
        ]
        columns = schema | {"chosen": bool} | dict.fromkeys(METRICS, float)
        return pl.DataFrame(rows, columns)

    def document(self) -> Document:
        from .view import document

        return document(self)

    def to_json(self) -> dict[str, Any]:
        head = {"format": FORMAT, "command": "cv", "agree": self.agree}
        runs = [{**vars(r), "fits": r.fits, "optimal": r.optimal} for r in self.runs.values()]
        return dict(plain({**head, "conclusion": self.conclusion, **vars(self), "runs": runs}))

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> Self:
        return decode(cls, {**record, "runs": {run["backend"]: run for run in record["runs"]}})

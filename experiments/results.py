"""What `compare` and `fit` return. A result holds no rows of the data."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal

from ..core.arrays import Matrix, Vector
from ..core.curves import Curve
from ..core.data.encoding import Encoding
from ..core.errors import InputError
from ..core.messages import Cause, Finding, Verdict
from ..core.metrics import Metrics
from ..core.parity import Parity
from ..core.serial import FORMAT, plain
from ..core.statistics.inference import Inference
from . import export
from .model import LinearModel
from .report.document import Document
from .report.evidence import Evidence
from .report.recipe import Recipe
from .report.showing import Shown

if TYPE_CHECKING:
    import polars as pl

    from .report.prediction import Prediction

NOT_MADE = (Verdict.UNAVAILABLE, Verdict.UNSUPPORTED)
INTERCEPT = "(intercept)"


@dataclass(frozen=True, repr=False)
class Run:
    """One backend's row. Where it made no fit, all but its verdict and causes are None."""

    backend: str
    verdict: Verdict
    causes: tuple[Cause, ...] = ()
    model: LinearModel | None = None
    steps: int | None = None
    seconds: float | None = None
    """Training alone, without importing or compiling."""
    import_seconds: float | None = None
    compile_seconds: float | None = None
    objective: float | None = None
    gap: float | None = None
    """(F − F*) / F*."""
    distance: float | None = None
    """The largest error in a weight, over the largest optimal weight."""
    curve: Curve | None = None
    metrics: dict[str, Metrics | None] | None = None
    """For "train" and "test"."""
    settings: str | None = None
    """The job in the framework's own terms."""
    notes: tuple[str, ...] = ()
    version: str | None = None

    @property
    def coef(self) -> Matrix | None:
        return self.model.coef if self.model else None

    @property
    def intercept(self) -> Vector | None:
        return self.model.intercept if self.model else None

    @property
    def train_and_test(self) -> tuple[Metrics | None, Metrics | None]:
        metrics = self.metrics or {}
        return metrics.get("train"), metrics.get("test")

    def to_sklearn(self) -> Any:
        """A fitted `LogisticRegression` with these weights."""
        return export.to_sklearn(self._fitted())

    def to_torch(self) -> Any:
        """A `torch.nn.Module` with these weights."""
        return export.to_torch(self._fitted())

    def to_keras(self) -> Any:
        """A Keras model with these weights."""
        return export.to_keras(self._fitted())

    def _fitted(self) -> LinearModel:
        if self.model is None:
            raise InputError(f"The {self.backend} run has no weights: it is {self.verdict}.")
        return self.model

    def to_json(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name != "model"}
        return dict(plain(own | {"coef": self.coef, "intercept": self.intercept}))

    def __repr__(self) -> str:
        return f"Run({self.backend!r}, verdict={self.verdict.value!r}, steps={self.steps})"


@dataclass(frozen=True)
class DataSummary:
    name: str
    target: str
    rows_train: int
    rows_test: int
    rows_dropped: int
    features: tuple[str, ...]
    classes: tuple[str, ...]
    class_values: tuple[Any, ...]
    """The labels in the user's own types."""
    feature_scales: tuple[float, ...]
    """A weight times its feature's scale is the weight on the standardised feature."""
    notes: tuple[str, ...]
    """How the file was read."""
    fingerprint: str


@dataclass(frozen=True)
class Statement:
    """The job, in words."""

    split: str
    objective: str
    scaling: str
    training: str


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    data: DataSummary
    statement: Statement
    findings: tuple[Finding, ...]
    runs: dict[str, Run]
    """By backend, the reference last."""
    parity: Parity | None
    inference: Inference | None
    why_no_inference: str | None
    encoding: Encoding
    settings: dict[str, Any]
    recipe: Recipe
    evidence: Evidence
    versions: dict[str, str]
    source: str | None
    """The file or built-in set, as it was named; None for data in memory."""
    command: Literal["compare", "fit"] = "compare"
    from_model: bool = False
    """Whether a scikit-learn model stated the problem, and its own steps made the features."""

    @property
    def agree(self) -> bool:
        """Whether every run that was made is optimal."""
        return all(run.verdict in (Verdict.OPTIMAL, *NOT_MADE) for run in self.runs.values())

    @property
    def fitted(self) -> list[Run]:
        """The runs that have weights."""
        return [run for run in self.runs.values() if run.model]

    @property
    def conclusion(self) -> str:
        from .conclusion import conclusion

        return conclusion(self)

    def summary(self) -> "pl.DataFrame":
        """A row per backend: its verdict, what it took, and how near it came."""
        import polars as pl

        floats = ["seconds", "objective", "gap", "distance", "train_accuracy"]
        floats += ["test_accuracy", "test_accuracy_low", "test_accuracy_high"]
        schema = {"backend": str, "verdict": str, "steps": int} | dict.fromkeys(floats, float)
        rows = []
        for run in self.runs.values():
            train, test = run.train_and_test
            row = [run.backend, run.verdict.value, run.steps, run.seconds]
            row += [run.objective, run.gap, run.distance, train.accuracy if train else None]
            row += [test.accuracy, *test.accuracy_interval] if test else [None] * 3
            rows.append(row)
        return pl.DataFrame(plain(rows), schema, orient="row")

    def weights(self) -> "pl.DataFrame":
        """A row per class and term, and a column per backend, in the file's units."""
        import polars as pl

        terms = (*self.data.features, INTERCEPT)
        classes = self.data.classes[1:] if len(self.data.classes) == 2 else self.data.classes
        labels = {
            "class": [name for name in classes for _ in terms],
            "term": list(terms) * len(classes),
        }
        weights = {name: run.model.theta.T.ravel() for name, run in self.runs.items() if run.model}
        frame, numbers = pl.DataFrame(labels | weights), pl.col(pl.Float64)
        return frame.with_columns(pl.when(numbers.is_finite()).then(numbers).name.keep())

    def curves(self) -> "pl.DataFrame":
        """A row per backend and logged step."""
        import polars as pl

        schema = {"backend": str, "step": int, "seconds": float, "objective": float}
        rows = [
            (name, *point)
            for name, run in self.runs.items()
            if (c := run.curve)
            for point in zip(c.step, c.seconds, c.objective, c.accuracy, strict=True)
        ]
        return pl.DataFrame(plain(rows), schema | {"accuracy": float}, orient="row")

    def metrics(self) -> "pl.DataFrame":
        """A row per backend and part, train or test."""
        import polars as pl

        names = [field.name for field in fields(Metrics) if field.type in (float, float | None)]
        rows = [
            (run.backend, part, *(getattr(scores, name) for name in names))
            for run in self.fitted
            for part, scores in (run.metrics or {}).items()
            if scores
        ]
        schema = {"backend": str, "part": str} | dict.fromkeys(names, float)
        return pl.DataFrame(rows, schema, orient="row")

    def predict(self, data: Any, backend: str = "reference", **reading: Any) -> "Prediction":
        """Classes and probabilities for new rows: a file, a frame, an array or a sparse matrix."""
        from .report.prediction import predict

        if self.from_model and type(self) is Comparison:  # only a subclass has the model's steps
            raise InputError(
                "These weights apply to the features that a scikit-learn model made, and a saved "
                "run does not hold its steps. Predict with the model itself."
            )
        return predict(self, data, backend, **reading)

    @staticmethod
    def from_json(record: dict[str, Any]) -> "Comparison":
        from .report.reading import comparison_from

        return comparison_from(record)

    def to_json(self) -> dict[str, Any]:
        document = {
            "format": FORMAT,
            "command": self.command,
            "agree": self.agree,
            "conclusion": self.conclusion,
            "data": self.data,
            "statement": self.statement,
            "findings": self.findings,
            "parity": self.parity,
            "inference": self.inference,
            "why_no_inference": self.why_no_inference,
            "encoding": self.encoding.to_json(),
            "settings": self.settings,
            "source": self.source,
            "from_model": self.from_model,
            "recipe": self.recipe,
            "versions": self.versions,
            "evidence": self.evidence,
        }
        return {**plain(document), "runs": [run.to_json() for run in self.runs.values()]}

    def document(self) -> Document:
        from . import compare_view, fit_view

        return (fit_view.document if self.command == "fit" else compare_view.document)(self)

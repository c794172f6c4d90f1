"""A run's encoding and weights, applied to new rows."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core import losses
from ...core.arrays import Indices, Matrix
from ...core.data.new_rows import encode_new_rows
from ...core.data.wording import counted, joined
from ...core.errors import InputError
from ...core.messages import Verdict
from ...core.serial import FORMAT
from ..model import LinearModel
from ..results import Comparison
from .sheets import inert

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, repr=False)
class Prediction:
    """A row for each row that was given, in the same order."""

    backend: str
    classes: tuple[str, ...]
    class_values: tuple[Any, ...]
    chosen: Indices
    """Each row's position in `classes`."""
    probabilities: Matrix
    """A column per class."""
    notes: tuple[str, ...]
    """How the rows were read, and which cells were filled in."""

    @property
    def labels(self) -> Any:
        """The likeliest classes, as an array in the labels' own type."""
        return np.array(self.class_values)[self.chosen]

    def frame(self) -> "pl.DataFrame":
        """The columns prediction and, for each class, p_CLASS."""
        return self._frame(self.class_values)

    def to_csv(self) -> str:
        names = [inert(name) for name in self.classes]
        return self._frame(names).rename(inert).write_csv()

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "command": "predict",
            "backend": self.backend,
            "classes": list(self.classes),
            "predictions": [self.classes[label] for label in self.chosen.tolist()],
            "probabilities": self.probabilities,
            "notes": list(self.notes),
        }

    def _frame(self, labels: Any) -> "pl.DataFrame":
        import polars as pl

        chosen = pl.Series("prediction", labels, strict=False).gather(self.chosen)
        columns = zip(self.classes, self.probabilities.T, strict=True)
        return pl.DataFrame([chosen, *(pl.Series(f"p_{name}", p) for name, p in columns)])

    def __repr__(self) -> str:
        return f"Prediction({counted(len(self.chosen), 'row')}, notes={self.notes!r})"


def predict(result: Comparison, source: Any, backend: str, **reading: Any) -> Prediction:
    """`reading`: the options sheet, header, delimiter and decimal, for this file."""
    model, options = _model(result, backend), replace(result.encoding.reading, **reading)
    X, notes = encode_new_rows(replace(result.encoding, reading=options), source)
    with np.errstate(all="ignore"):
        scores = losses.scores(X, model.theta)
    if not (finite := np.isfinite(scores).all(axis=1)).all():
        raise InputError(f"Row {finite.argmin() + 1:,} has values too large to score in float64.")
    if (verdict := result.runs[backend].verdict) != Verdict.OPTIMAL:
        notes += (f"The weights of {backend} are not the optimum's: that run is {verdict}.",)
    probabilities = losses.class_probabilities(model.link, scores)
    chosen = losses.predictions(scores)
    return Prediction(
        backend, result.data.classes, model.class_values, chosen, probabilities, notes
    )


def _model(result: Comparison, backend: str) -> LinearModel:
    usable = {
        run.backend: run.model
        for run in result.fitted
        if run.model and run.verdict != Verdict.DIVERGED
    }
    if backend in usable:
        return usable[backend]
    why = f"This run has no backend named {backend!r}."
    if backend in result.runs:
        why = f"The {backend} run has no weights to use: it is {result.runs[backend].verdict}."
    if not usable:
        raise InputError(f"{why} Train again with a penalty, such as --C 1.")
    raise InputError(f"{why} With --backend, choose from {joined(list(usable))}.")

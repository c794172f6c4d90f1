"""What `explain` returns, as JSON and as a document."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..core.data.wording import classes_in_words, counted
from ..core.explain.account import Account
from ..core.explain.differences import Difference
from ..core.explain.wording import number
from ..core.serial import FORMAT, decode, plain
from .report.document import (
    Cell,
    Document,
    Lines,
    Number,
    Only,
    Section,
    Sheet,
    Status,
    Table,
    Tone,
)
from .report.showing import Shown
from .results import INTERCEPT

TONES: dict[str, Tone] = {"identified": "good", "not_converged": "warning", "unexplained": "bad"}
MOST_SHOWN = 60


@dataclass(frozen=True)
class Read:
    """The rows that the weights were held against."""

    name: str
    rows: int
    features: tuple[str, ...]
    classes: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Predictions:
    rows: int
    differ: int
    """The rows that the two put in different classes, with the weights just as they are."""
    largest_difference: float
    """In a probability."""
    differ_as_trained: int
    """The same count, with each given the scaler and the positive class it was trained with."""
    tolerance: float


@dataclass(frozen=True, repr=False)
class Explanation(Shown):
    data: Read
    weights: tuple[Account, ...]
    differences: tuple[Difference, ...] = ()
    predictions: Predictions | None = None

    @property
    def agree(self) -> bool:
        """Of two, whether their probabilities match; of one, whether it is at an optimum."""
        if (p := self.predictions) is None:
            return self.weights[0].status == "identified"
        return p.largest_difference <= p.tolerance

    @property
    def conclusion(self) -> str:
        if (p := self.predictions) is None:
            return self.weights[0].message
        said = (
            f"They {'agree' if self.agree else 'differ'}: probabilities by up to "
            f"{p.largest_difference:.2g} (the tolerance is {p.tolerance:g}), and classes in "
            f"{p.differ:,} of {p.rows:,} rows."
        )
        if p.differ_as_trained != p.differ:
            said += f" With each used as it was trained, that is {p.differ_as_trained:,}."
        if self.differences and not self.agree:
            said += f" The largest cause: {self.differences[0].message}"
        return said

    def to_json(self) -> dict[str, Any]:
        head = {"format": FORMAT, "command": "explain", "conclusion": self.conclusion}
        accounts = {"weights": [account.to_json() for account in self.weights]}
        return dict(plain(head | vars(self) | accounts | {"agree": self.agree}))

    @classmethod
    def from_json(cls, record: Any) -> Self:
        return decode(cls, record)

    def document(self) -> Document:
        data, two = self.data, len(self.weights) == 2
        size = f"{counted(data.rows, 'row')}, {counted(len(data.features), 'feature')}"
        about = f"{data.name}: {size}; {classes_in_words(data.classes)}."
        lines = Lines([("Data", about), *(("Note", note) for note in data.notes)])
        sections = [
            Section("The data", [lines], rank=2),
            *(Section(one.source, [_lines(one, with_message=two)]) for one in self.weights),
            Section("Why they differ", self._differences(), rank=-1),
            Section("The weights", [Only("page", self._weights)], rank=1),
        ]
        tone = ("good" if self.agree else "bad") if two else TONES[self.weights[0].status]
        return Document("logitlab explain", self.conclusion, sections, tone)

    def _differences(self) -> list[Lines | Sheet]:
        if not self.differences:
            return []
        pairs: list[tuple[str, Cell]] = []
        for place, one in enumerate(self.differences, 1):
            message = one.message
            if one.effect:
                message += f" It moves a probability by {one.effect:.2g} on average."
            pairs += [(f"Cause {place}", message), ("Fix", one.fix)]
        return [
            Lines(pairs, "Differences, largest effect first"),
            Sheet("differences", lambda: _frame(plain(self.differences))),
        ]

    def _weights(self) -> list[Table | Sheet]:
        rows: list[dict[str, Any]] = []
        for one in self.weights:
            table, features = np.column_stack([one.coef, one.intercept]), self.data.features
            if len(features) != one.coef.shape[1]:  # a pipeline's own columns
                features = tuple(f"x{place + 1}" for place in range(one.coef.shape[1]))
            classes = self.data.classes[-len(table) :]
            rows += [
                {"source": one.source, "class": name, "term": term, "weight": float(weight)}
                for name, vector in zip(classes, table, strict=True)
                for term, weight in zip((*features, INTERCEPT), vector, strict=True)
            ]
        if len(rows) > MOST_SHOWN:
            return [Sheet("weights", lambda: _frame(rows))]
        cells: list[list[Cell]] = [
            [r["source"], r["class"], r["term"], Number(r["weight"])] for r in rows
        ]
        return [Table("weights", list(rows[0]), cells, left=3)]


def _lines(one: Account, *, with_message: bool) -> Lines:
    pairs: list[tuple[str, Cell]] = [("Status", Status(one.status, TONES[one.status]))]
    pairs += [("Answer", one.message)] * with_message
    if one.found and one.found.objective.penalised:
        pairs += [("λ", f"{number(one.found.strength)}, beside a mean loss")]
        pairs += one.found.settings.items()
    pairs += [("Note", note) for note in one.notes]
    return Lines([*pairs, *(("Fix", fix) for fix in one.fixes)], one.source)


def _frame(rows: list[dict[str, Any]]) -> Any:
    import polars as pl

    return pl.DataFrame(rows, infer_schema_length=None)

"""What `check` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Matrix, Theta, Vector
from ...core.explain.objective import Objective
from ...core.messages import Cause, Verdict
from ...core.serial import FORMAT, plain
from ..report.document import Block, Cell, Document, Lines, Number, Section, Status, Table, Tone
from ..report.document import Code as Verbatim
from ..report.showing import Shown
from ..results import INTERCEPT
from .convergence import Ending
from .inspection import Code

TONES: dict[str, Tone] = {"correct": "good", "faulty": "bad", "undecided": "warning"}
MOST_WEIGHTS = 8


@dataclass(frozen=True)
class FirstStep:
    """How far one step moves each weight on the user's data."""

    lr: float
    theirs: Theta
    textbook: Theta


@dataclass(frozen=True, repr=False)
class CodeCheck(Shown):
    source: str
    code: Code
    """Whether the code is right, whatever its step size and however long it ran."""
    causes: tuple[Cause, ...]
    """The faults. For code without any, why it did not converge."""
    ending: Ending
    data: str
    features: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    method: str | None = None
    """What the code was found to do."""
    objective: Objective | None = None
    first_step: FirstStep | None = None
    notes: tuple[str, ...] = ()

    @property
    def verdict(self) -> Verdict:
        """About convergence alone."""
        return self.ending.verdict

    @property
    def coef(self) -> Matrix | None:
        return None if self.ending.theta is None else self.ending.theta[:-1].T

    @property
    def intercept(self) -> Vector | None:
        return None if self.ending.theta is None else self.ending.theta[-1]

    @property
    def conclusion(self) -> str:
        there = self.verdict == Verdict.OPTIMAL
        if self.code == "faulty":
            return "The code has a fault" + (", although it reached the optimum." if there else ".")
        lead = "The code is correct" if self.code == "correct" else "The code could not be judged"
        rest = {
            Verdict.OPTIMAL: "and it reached the optimum",
            Verdict.CLOSE: "and it came close to the optimum",
            Verdict.NO_OPTIMUM: "and these data have no optimum",
            Verdict.DIVERGED: "and it diverged with these settings",
            Verdict.FAILED: "and it gave no result on your data",
        }
        return f"{lead}, {rest.get(self.verdict, 'and it has not converged')}."

    def to_json(self) -> dict[str, Any]:
        names = ["source", "code", "verdict", "causes", "conclusion", "data", "features"]
        names += ["classes", "method", "notes", "coef", "intercept"]
        return dict(
            plain(
                {"format": FORMAT, "command": "check"}
                | {name: getattr(self, name) for name in names}
                | {"objective": self.objective and self.objective.to_json()}
                | {"convergence": self.ending.message}
                | {name: getattr(self.ending, name) for name in ("lr", "steps", "gap")}
            )
        )

    def document(self) -> Document:
        ending = self.ending
        about = [("Code", self.source), ("Data", self.data)]
        about += [("It does", self.method)] if self.method else []
        about += [("Note", note) for note in self.notes]
        run = [f"lr = {ending.lr:g}"] if ending.lr else []
        run += [f"{ending.steps:,} steps"] if ending.steps else []
        settings = f"With {' and '.join(run)}. " if run else ""
        faults = [cause for cause in self.causes if cause != ending.cause]
        converged: list[tuple[str, Cell]] = [
            ("Converged?", Status.of_verdict(self.verdict)),
            ("", settings + ending.message),
        ]
        converged += [("Fix", cause.fix) for cause in self.causes if cause == ending.cause]
        sections = [
            Section("The code", [Lines(about), self._first_step(), self._weights()], rank=1),
            Section("Is it correct?", answer(self.code, faults)),
            Section("Did it converge?", [Lines(converged)]),
        ]
        return Document(
            f"logitlab check {self.source}", self.conclusion, sections, TONES[self.code]
        )

    def _first_step(self) -> Table | None:
        if (step := self.first_step) is None:
            return None
        with np.errstate(all="ignore"):
            ratio = np.where(np.abs(step.textbook) > 1e-12, step.theirs / step.textbook, np.nan)
        columns = {"yours": step.theirs, "textbook": step.textbook, "ratio": ratio}
        return self._table("first_step", f"One step on your data, with lr = {step.lr:g}", columns)

    def _weights(self) -> Table | None:
        theta, optimum = self.ending.theta, self.ending.optimum
        if theta is None or optimum is None:
            return None
        return self._table("weights", "Weights at the end", {"yours": theta, "optimum": optimum})

    def _table(self, name: str, title: str, columns: dict[str, Theta]) -> Table:
        """The first few features and the intercept; of several classes, for the last."""
        terms, k = (*self.features, INTERCEPT), columns["yours"].shape[1]
        shown = sorted({*range(min(len(terms), MOST_WEIGHTS) - 1), len(terms) - 1})
        cells = np.column_stack([theta[:, -1] for theta in columns.values()])
        rows = [
            [terms[at], *(Number(None if np.isnan(v) else float(v), ".5g") for v in cells[at])]
            for at in shown
        ]
        title += f" (class {self.classes[-1]})" * (k > 1)
        title += f", {len(shown)} of {len(terms):,}" * (len(shown) < len(terms))
        return Table(name, ["", *columns], rows, title=title)  # type: ignore[arg-type]


def answer(code: Code, causes: Sequence[Cause]) -> list[Block]:
    """Whether it is correct and, if not, why. A traceback keeps its own layout."""
    pairs: list[Any] = [("Correct?", Status(code, TONES[code]))]
    for cause in causes:
        pairs += [("Why", cause.message.splitlines()[-1]), ("Fix", cause.fix)]
    return [*(Verbatim(c.message) for c in causes if "\n" in c.message), Lines(pairs)]

"""What `reproduce` returns."""

from dataclasses import dataclass
from typing import Any

from ...core.messages import Verdict
from ...core.serial import FORMAT, decode, plain
from ..report.document import Document
from ..report.showing import Shown
from .records import Claim, Tutorial


@dataclass(frozen=True, repr=False)
class Reproduction(Shown):
    tutorials: tuple[Tutorial, ...]

    @property
    def claims(self) -> list[Claim]:
        return [claim for tutorial in self.tutorials for claim in tutorial.claims]

    @property
    def passed(self) -> bool:
        """Whether no claim and no backend failed."""
        verdicts = [run.verdict for tutorial in self.tutorials for run in tutorial.runs]
        return Verdict.FAILED not in verdicts and all(c.result != "fail" for c in self.claims)

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "command": "reproduce", "passed": self.passed, **plain(self)}

    @staticmethod
    def from_json(record: dict[str, Any]) -> "Reproduction":
        return decode(Reproduction, record)

    def document(self) -> Document:
        from .view import document

        return document(self)

"""What logitlab says about data and about runs. Codes are stable; the words may change."""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True)
class Finding:
    """Something about the data that bears on the answer."""

    code: str
    message: str


@dataclass(frozen=True)
class Cause:
    """Why a fit is not at the optimum, and what would bring it there."""

    code: str
    message: str
    fix: str


class Verdict(StrEnum):
    OPTIMAL = "optimal"
    CLOSE = "close"
    NOT_CONVERGED = "not_converged"
    DIVERGED = "diverged"
    WRONG_OBJECTIVE = "wrong_objective"
    NO_OPTIMUM = "no_optimum"
    UNSUPPORTED = "unsupported"
    UNAVAILABLE = "unavailable"
    FAILED = "failed"


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    causes: tuple[Cause, ...] = ()

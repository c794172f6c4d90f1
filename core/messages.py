"""What logitlab tells the user about data and about runs. Codes are stable; the words may change."""

from dataclasses import dataclass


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

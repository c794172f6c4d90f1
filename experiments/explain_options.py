"""The options of `explain`. This file imports nothing heavy: `--help` needs it."""

from dataclasses import dataclass

from ..core.options import Options, require_number


@dataclass(frozen=True, kw_only=True)
class AgreementOptions(Options):
    tolerance: float = 1e-4
    """The largest difference in a probability at which two sets of weights agree."""

    def validate(self) -> None:
        require_number("tolerance", self.tolerance, 0, 1)

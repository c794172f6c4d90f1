"""The options of `check`. This file imports nothing heavy: `--help` needs it."""

from dataclasses import dataclass

from ...core.options import Options, SplitOptions, require_count, require_number


@dataclass(frozen=True, kw_only=True)
class AllRowsOptions(SplitOptions):
    test_size: float = 0.0
    """Share of rows to leave out of training."""


@dataclass(frozen=True, kw_only=True)
class CheckOptions(Options):
    lr: float | None = None
    """Step size on your data. By default the function's own, or else one that cannot diverge."""
    steps: int | None = None
    """Steps on your data. By default the function's own, or else as many as are quick."""
    standardize: bool = False
    """Give the function standardised features."""
    C: float | None = None
    """The L2 penalty that it is meant to have (inf: none). By default, any is accepted."""
    timeout: float | None = None
    """Seconds that one call may take. By default 30 for the first, and then 300."""

    def validate(self) -> None:
        require_number("lr", self.lr, 0, ends="()")
        require_count("steps", self.steps, 1, 2**31)
        require_number("C", self.C, 0, ends="(]")
        require_number("timeout", self.timeout, 0, ends="()")

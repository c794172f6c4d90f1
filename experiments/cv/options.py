"""The options of `cv`. Imports nothing heavy: `--help` needs it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from ...core.data.options import DataOptions
from ...core.errors import InputError
from ...core.options import (
    ObjectiveOptions,
    Options,
    RunOptions,
    SplitOptions,
    TextOrObject,
    TrainingOptions,
    as_names,
    require_count,
    require_number,
)
from ..settings import Groups

DEFAULT_REPEATS = 30
MOST_SPLITS = 100_000
MOST_PENALTIES = 200


@dataclass(frozen=True, kw_only=True)
class CvSplitOptions(Options):
    repeats: int | None = None
    """How many random splits (30), or how many times to deal the folds (1)."""
    folds: int | None = None
    """Deal the rows into this many folds, and test on each in turn."""
    test_size: float = SplitOptions.test_size
    """Share of rows that a random split holds out."""
    seed: int = 0
    """Seeds the first split, random starts and the batch order."""
    stratify: bool = True
    """Keep the classes' shares equal in the training and test rows."""

    def validate(self) -> None:
        if self.test_size is None or self.seed is None:
            raise InputError("test_size and seed take numbers, not None.")
        require_number("test_size", self.test_size, 0, 1, ends="()")
        require_count("seed", self.seed, 0, 2**32)
        require_count("folds", self.folds, 2)
        require_count("repeats", self.repeats, 1)
        if self.folds and self.test_size != SplitOptions.test_size:
            raise InputError("--folds sets the size of the test rows: drop --test-size.")
        if self.count == 1:
            raise InputError("One split gives no interval: use --repeats 2 or more, or compare.")
        if self.count > MOST_SPLITS:
            raise InputError(f"That makes {self.count:,} splits; the limit is {MOST_SPLITS:,}.")

    @property
    def rounds(self) -> int:
        return int(self.repeats or (1 if self.folds else DEFAULT_REPEATS))

    @property
    def count(self) -> int:
        return self.rounds * int(self.folds or 1)


@dataclass(frozen=True, kw_only=True)
class CvObjectiveOptions(ObjectiveOptions):
    C: TextOrObject = "1"
    """Inverse strength of the penalty; inf for none. A list, as 0.1,1,10, gives a curve."""

    def validate(self) -> None:
        if not 0 < len(self.penalties) <= MOST_PENALTIES:
            raise InputError(f"--C takes from 1 to {MOST_PENALTIES} values.")
        for C in self.penalties:
            self.at(C)

    @property
    def penalties(self) -> tuple[float, ...]:
        """The values of C, from the strongest penalty to the weakest."""
        given: Any = self.C.tolist() if hasattr(self.C, "tolist") else self.C
        if isinstance(given, str):
            given = as_names(given)
        try:
            return tuple(sorted(set(map(float, given if isinstance(given, Iterable) else [given]))))
        except (TypeError, ValueError):
            raise InputError(f"--C takes numbers, as in 0.1,1,10; not {self.C!r}.") from None

    def at(self, C: float) -> ObjectiveOptions:
        return ObjectiveOptions(**{**vars(self), "C": C})


@dataclass(frozen=True)
class CvSettings(Groups):
    data: DataOptions = field(default_factory=DataOptions)
    split: CvSplitOptions = field(default_factory=CvSplitOptions)
    objective: CvObjectiveOptions = field(default_factory=CvObjectiveOptions)
    training: TrainingOptions = field(default_factory=TrainingOptions)
    run: RunOptions = field(default_factory=RunOptions)

    @property
    def recipe(self) -> TrainingOptions:
        """With many fits to make, `auto` takes momentum unless the user has shaped the steps."""
        options = self.training
        if options.optimizer == "auto" and not (options.lr or options.batch_size or options.steps):
            return replace(options, optimizer="nesterov")
        return options

    def record(self) -> dict[str, Any]:
        """Strict JSON has no infinity, and `float` reads the word back."""
        penalties = [C if math.isfinite(C) else "inf" for C in self.objective.penalties]
        return super().record() | {"C": penalties}

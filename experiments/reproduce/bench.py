"""Trains a tutorial's recipes on one data set, and keeps the runs."""

from collections.abc import Sequence
from typing import Any

from ...core.arrays import Theta
from ...core.data.dataset import Dataset
from ...core.data.split import holdout
from ...core.fit import Fit
from ...core.parity import parity_of
from ..results import Run
from ..runner import Runner
from ..settings import Settings
from ..trial import Trial
from .records import Claim, Trained

FRAMEWORKS = ("numpy", "torch", "tensorflow")
PARITY = 1e-10


class Bench:
    def __init__(self, runner: Runner, dataset: Dataset, **common: Any) -> None:
        self._runner, self._dataset = runner, dataset
        self._common = {"standardize": False, **common}
        self._differences: dict[str, float] = {}
        self.runs: list[Trained] = []

    def trial(self, **options: Any) -> Trial:
        """`options` are those of `compare`."""
        given = Settings.from_keywords(self._common | options)
        split, labels = holdout(self._dataset, given.split), self._dataset.class_values
        return Trial.of(split, labels, given.objective, given.training, given.split.seed)

    def train(
        self, recipe: str, backends: Sequence[str], start: Theta | None = None, **options: Any
    ) -> list[Trained]:
        trial = self.trial(**options)
        names = [name for name in backends if name != "reference"]
        outcomes = trial.train(self._runner, names, start)
        fits = {name: fit for name, fit in outcomes.items() if isinstance(fit, Fit)}
        if parity := parity_of(trial.posed.problem, trial.plan.training, fits):
            self._differences[recipe] = parity.largest_difference
        runs = [_trained(recipe, trial.judged(name, outcomes[name])) for name in backends]
        self.runs += runs
        return runs

    def in_step(self, name: str, runs: Sequence[Trained], tolerance: float = PARITY) -> Claim:
        """That the runs of one recipe had the same weights at every logged step."""
        return Claim.of(name, 0, self._differences.get(runs[0].recipe), tolerance, *runs)


def _trained(recipe: str, run: Run) -> Trained:
    train, test = run.train_and_test
    return Trained(
        recipe,
        run.backend,
        run.verdict,
        run.causes,
        run.coef,
        run.intercept,
        train.accuracy if train else None,
        test.accuracy if test else None,
        run.curve,
    )

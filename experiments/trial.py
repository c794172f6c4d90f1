"""One split and one objective: find the optimum, plan the training, and judge each fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..backends.reference import as_fit
from ..core import causes
from ..core.arrays import Theta, Vector
from ..core.curves import curve_of
from ..core.data.split import Split
from ..core.fit import Fit
from ..core.judge import judge
from ..core.messages import Judgement, Verdict
from ..core.metrics import evaluate
from ..core.options import ObjectiveOptions, TrainingOptions
from ..core.planning import Plan, plan
from ..core.posing import Posed, pose
from ..core.solver import solve
from ..core.statistics.findings import Examination, examine
from ..core.truth import Truth, centred
from .model import LinearModel
from .results import Run
from .runner import Outcome, Runner


@dataclass(frozen=True)
class Trial:
    split: Split
    class_values: tuple[Any, ...]
    posed: Posed
    examination: Examination
    truth: Truth | None
    """None where there is no optimum."""
    options: TrainingOptions
    seed: int

    # The step that differs for rows on a cluster.
    evaluate = staticmethod(evaluate)

    @classmethod
    def of(
        cls,
        split: Split,
        class_values: tuple[Any, ...],
        objective: ObjectiveOptions,
        training: TrainingOptions,
        seed: int,
    ) -> Self:
        posed = pose(split.train, class_values, objective)
        problem = posed.problem
        examination = examine(problem, split.features, split.classes, split.encoding.sources)
        truth = None
        if not examination.separated:
            truth = Truth.of(
                problem,
                solve(problem),
                examination.null_space,
                training.dtype,
                standardised=objective.standardize,
            )
        return cls(split, class_values, posed, examination, truth, training, seed)

    @cached_property
    def plan(self) -> Plan:
        """Made on demand: it takes passes over the rows, and the reference needs no plan."""
        return plan(self.posed.problem, self.truth, self.options, self.seed)

    @property
    def worth_training(self) -> bool:
        """With nothing to converge to, only a request for so many steps is worth running."""
        return self.truth is not None or self.options.steps is not None

    @property
    def feature_scales(self) -> Vector:
        """A weight in the file's units times its scale is that on the standardised feature."""
        return self.posed.scaling.scale * (self.truth.standard.scale if self.truth else 1)

    def in_file_units(self, theta: Theta) -> Theta:
        return centred(self.posed.problem, self.posed.scaling.to_file_units(theta))

    def train(
        self, runner: Runner, names: list[str] | None = None, start: Theta | None = None
    ) -> dict[str, Outcome]:
        """Each backend's outcome, and the reference's last. `start` stands in for the plan's."""
        names = list(runner.specs) if names is None else names
        if names and self.worth_training:
            training = self.plan.training
            training = training if start is None else replace(training, start=start)
            outcomes = runner.run(self.posed.problem, training, names)
        else:
            outcomes = {name: runner.missing().get(name, _NO_OPTIMUM) for name in names}
        return {**outcomes, "reference": self.reference()}

    def reference(self) -> Outcome:
        return as_fit(self.truth.solution) if self.truth else _NO_OPTIMUM

    def judged(self, name: str, outcome: Outcome) -> Run:
        if not isinstance(outcome, Fit):
            return Run(name, outcome.verdict, outcome.causes)
        fit, problem, truth = outcome, self.posed.problem, self.truth
        with np.errstate(all="ignore"):  # diverged weights overflow everything
            curve = curve_of(self.posed, fit)
            if name == "reference" and truth and truth.solution.certified:
                judgement = Judgement(Verdict.OPTIMAL)
            else:
                judgement = judge(problem, truth, self.plan, fit, curve)
            theta = self.in_file_units(fit.theta)
            distance = truth.distance(fit.theta) if truth else None
            metrics = {
                part: self.evaluate(rows, problem.link, theta) if rows is not None else None
                for part, rows in (("train", self.split.train), ("test", self.split.test))
                if np.isfinite(curve.objective[-1])
            }
        return Run(
            backend=name,
            verdict=judgement.verdict,
            causes=judgement.causes,
            model=LinearModel(theta, problem.link, self.split.features, self.class_values),
            steps=curve.step[-1],
            seconds=curve.seconds[-1],
            compile_seconds=fit.compile_seconds,
            objective=curve.objective[-1],
            gap=truth.gap(curve.objective[-1]) if truth else None,
            distance=distance,
            curve=curve,
            metrics=metrics or None,
            settings=fit.settings,
            notes=fit.notes,
        )


_NO_OPTIMUM = Judgement(Verdict.NO_OPTIMUM, (causes.NO_OPTIMUM,))

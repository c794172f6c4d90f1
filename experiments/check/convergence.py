"""Did it converge? One full run on the user's data, held against its objective's optimum."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core import causes
from ...core.arrays import Theta
from ...core.data.split import Split
from ...core.explain.data import Data
from ...core.explain.objective import Objective
from ...core.messages import Cause, Verdict
from ...core.objective import objective as value_of
from ...core.options import ObjectiveOptions, TrainingOptions
from ...core.planning import about
from ...core.truth import CLOSE_PROBABILITY
from ..trial import Trial
from .inspection import Inspection
from .options import CheckOptions
from .program import Program
from .resting import left_at
from .tracing import start_of

# With no count given, a run takes as many of these steps as are quick.
MOST_STEPS = 10_000
EASIER = "Standardise the features (--standardize)"


@dataclass(frozen=True)
class Ending:
    verdict: Verdict
    message: str
    cause: Cause | None = None
    lr: float | None = None
    steps: int | None = None
    theta: Theta | None = None
    """As the code returned it."""
    optimum: Theta | None = None
    """In the same units."""
    gap: float | None = None


def intended(inspection: Inspection, n_rows: int) -> Objective:
    """What the code would minimise with its faults mended: its penalty and its choices stay."""
    l2, _, l1 = np.abs(inspection.strengths)
    if inspection.has("overwritten"):
        l2 = l1 = 0.0
    return replace(
        inspection.rule.objective,
        loss="logistic",
        flipped=False,
        C=float(1 / (n_rows * (l2 + l1))) if l2 + l1 else math.inf,
        l1_ratio=float(l1 / (l2 + l1)) if l1 else 0.0,
        intercept="none" if inspection.reading.intercept == "none" else "free",
    )


def run_to_the_end(
    program: Program, inspection: Inspection, split: Split, data: Data, options: CheckOptions
) -> Ending:
    """Raises WorkerError."""
    wanted, reading = intended(inspection, data.n_rows), inspection.reading
    signature = program.signature
    lr, steps = options.lr or signature.lr, options.steps or signature.steps
    trial = _trial(inspection, wanted, split, data, lr, program.dtype)
    # The plan's step suits all rows at once, and the noise of batches needs a shorter one.
    safe = trial.plan.training.lr / (10 if inspection.batch or inspection.rough else 1)
    lr = (lr or float(f"{safe:.2g}")) if program.takes_lr else None
    if program.takes_steps:
        steps = steps or program.affordable(data, reading, lr, MOST_STEPS)
    returned = program.call(data, lr, steps, reading)
    steps = steps if program.takes_steps else None
    if (theta := reading.theta(returned, data.n_features)) is None:
        return Ending(Verdict.FAILED, "On your data it returned no weights of the right shape.")

    def as_posed(weights: Theta) -> Theta:
        weights = data.trained(wanted, weights)
        if weights.shape[1] != 2:
            return weights
        return weights[:, 1:] - weights[:, :1] * (wanted.multiclass == "multinomial")

    start = start_of(program, data, reading) if steps else None
    if start is None and inspection.code != "faulty":
        start = theta  # a start that is not known may have been worse than zero
    with np.errstate(all="ignore"):
        began = as_posed(np.zeros_like(theta) if start is None else start)
        ending = _judged(trial, inspection, began, as_posed(theta), steps)
        if ending.verdict != Verdict.OPTIMAL and _rests_elsewhere(inspection, data, theta):
            message = "It came to rest, but at the optimum of another objective."
            ending = replace(ending, verdict=Verdict.WRONG_OBJECTIVE, message=message, cause=None)
    optimum = trial.truth.solution.theta if trial.truth and theta.shape[1] != 2 else None
    if optimum is not None and wanted.scaling == "penalty":
        optimum = data.scaling(wanted).to_file_units(optimum)
    return replace(ending, lr=lr, steps=steps, theta=theta, optimum=optimum)


def _trial(
    inspection: Inspection,
    wanted: Objective,
    split: Split,
    data: Data,
    lr: float | None,
    dtype: str,
) -> Trial:
    # Two vectors that share a softmax pay half the penalty of their difference.
    halved = inspection.reading.outputs == 2 and wanted.multiclass == "multinomial"
    weights: Any = wanted.class_weight
    if isinstance(weights, tuple):
        weights = dict(zip(split.classes, weights, strict=True))
    objective = ObjectiveOptions(
        C=wanted.C * (2 if halved and not wanted.l1_ratio else 1),
        l1_ratio=wanted.l1_ratio,
        multiclass="ovr" if wanted.multiclass == "ovr" else "multinomial",
        class_weight=weights,
        intercept=wanted.intercept != "none",
        standardize=False,
    )
    training = TrainingOptions(
        optimizer="adam" if inspection.optimizer in ("adam", "rmsprop") else "gd",
        lr=lr,
        batch_size=inspection.batch,
        dtype="float32" if dtype == "float32" else "float64",
    )
    split = replace(split, train=data.scaling(wanted).apply(data.rows))
    return Trial.of(split, split.classes, objective, training, 0)


def _judged(
    trial: Trial, inspection: Inspection, start: Theta, theta: Theta, steps: int | None
) -> Ending:
    problem, truth, plan = trial.posed.problem, trial.truth, trial.plan
    first, last = value_of(problem, start), value_of(problem, theta)
    safe = 1 / plan.curvature.largest
    smaller = f"Lower the learning rate: {safe:.2g} cannot diverge on these data. {EASIER} to "
    smaller += "allow a larger one."

    def ending(verdict: Verdict, message: str, code: str = "", fix: str = "") -> Ending:
        gap = truth.gap(last) if truth and math.isfinite(last) else None
        return Ending(verdict, message, Cause(code, message, fix) if code else None, gap=gap)

    if truth and math.isfinite(last) and truth.is_optimal(theta, last):
        return ending(Verdict.OPTIMAL, "It reached the optimum.")
    if not (math.isfinite(last) and last <= first * (1 + 1e-12)):
        change = f"rose from {first:.4g} to {last:.4g}" if math.isfinite(last) else "overflowed"
        return ending(Verdict.DIVERGED, f"The objective {change}.", "step_too_large", smaller)
    if truth is None:
        separation, fix = causes.NO_OPTIMUM, "Add an L2 penalty to the code."
        return ending(Verdict.NO_OPTIMUM, separation.message, separation.code, fix)
    difference = truth.probability_difference(theta)
    verdict = Verdict.CLOSE if difference <= CLOSE_PROBABILITY else Verdict.NOT_CONVERGED
    message = f"Its objective is {last:.6g} and the optimum's {truth.solution.objective:.6g}; "
    message += f"probabilities differ by up to {difference:.2g}."
    plain = inspection.optimizer == "plain" and not inspection.batch
    if plain and plan.forecast is None:
        return ending(
            verdict, f"{message} The step is too long to settle.", "step_too_large", smaller
        )
    if inspection.batch:
        fix = f"{EASIER}, take more steps, and lower the learning rate to quiet the batches' noise."
        return ending(verdict, message, "too_few_steps", fix)
    if plain and plan.forecast and steps and plan.forecast > steps:
        message += f" At this learning rate it needs about {about(plan.forecast)} steps."
    fix = f"Take more steps (--steps), and tighten any early stop. {EASIER} to need fewer."
    if not steps:
        fix = f"{EASIER}. If that is not enough, change the step size or the steps in the code."
    return ending(verdict, message, "too_few_steps", fix)


def _rests_elsewhere(inspection: Inspection, data: Data, theta: Theta) -> bool:
    """Whether a faulty gradient has vanished, so that more steps would change nothing."""
    if inspection.rule.sound and not inspection.has("intercept_missing", "intercept_penalized"):
        return False
    intercept = inspection.reading.intercept != "none" and not inspection.has("intercept_missing")
    return left_at(data, inspection.rule, theta, inspection.strengths, intercept=intercept) < 1e-4

"""The verdict on a fit."""

import math

import numpy as np

from . import causes
from .curves import Curve
from .fit import Fit
from .messages import Cause, Judgement, Verdict
from .planning import Plan
from .problem import Problem
from .truth import CLOSE_PROBABILITY, Truth


def judge(problem: Problem, truth: Truth | None, plan: Plan, fit: Fit, curve: Curve) -> Judgement:
    """`truth` is None where the problem has no optimum."""
    start, end = curve.objective[0], curve.objective[-1]
    if not (np.isfinite(fit.theta).all() and math.isfinite(end)):
        return Judgement(Verdict.DIVERGED, (causes.diverged(plan, curve),))
    if truth and truth.is_optimal(fit.theta, end):
        return Judgement(Verdict.OPTIMAL)
    other_objective = _other_objective(problem, truth, fit)
    # Momentum raises the objective on many steps of a healthy run, so only the end counts.
    if end > start * (1 + 1e-12):
        return Judgement(Verdict.DIVERGED, other_objective or (causes.diverged(plan, curve),))
    if other_objective:
        return Judgement(Verdict.WRONG_OBJECTIVE, other_objective)
    if truth is None:
        return Judgement(Verdict.NO_OPTIMUM, (causes.NO_OPTIMUM,))
    if causes.rests_elsewhere(truth, plan, fit):
        return Judgement(Verdict.WRONG_OBJECTIVE, (causes.unknown_objective(truth, fit),))
    close = truth.probability_difference(fit.theta) <= CLOSE_PROBABILITY
    verdict = Verdict.CLOSE if close else Verdict.NOT_CONVERGED
    return Judgement(verdict, (causes.unfinished(truth, plan, fit),))


def _other_objective(problem: Problem, truth: Truth | None, fit: Fit) -> tuple[Cause, ...]:
    if not problem.in_memory:
        return ()
    from .explain.diagnosis import diagnose  # slow to import, and a healthy run never needs it

    optimum = truth.solution.theta if truth else None
    diagnosis = diagnose(problem, list(fit.path), fit.steps.tolist(), optimum)
    return diagnosis.causes if diagnosis else ()

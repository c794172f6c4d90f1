"""Why a run that trains the right objective is not at its optimum, and what would finish it."""

import math

import numpy as np

from .curves import Curve
from .fit import Fit
from .messages import Cause
from .objective import stationarity
from .planning import MOST_STEPS, Plan, about, forecast
from .truth import Truth

NO_OPTIMUM = Cause(
    "separation",
    "The data are separable and there is no penalty: larger weights always fit better.",
    "Add a penalty (--C 1), or leave out the columns that separate the classes.",
)
STANDARDISE = "Standardise the features (leave out --no-standardize)"
# The codes that a comparison's closing sentence names, and how.
IN_BRIEF = {
    "too_few_steps": "too few steps",
    "step_too_large": "too large a step",
    "noise_floor": "the noise of mini-batches",
    "loose_tolerance": "too loose a tolerance",
    "precision": "too few digits in float32",
    "ascent": "steps that go uphill",
    "timeout": "out of time",
    "crash": "a crash",
}


def diverged(plan: Plan, curve: Curve) -> Cause:
    start, end = curve.objective[0], curve.objective[-1]
    change = f"rose from {start:.4g} to {end:.4g}" if math.isfinite(end) else "overflowed"
    training = plan.training
    if training.optimizer == "adam" or plan.long_step:
        return _step_too_large(plan, f"The objective {change}")
    if training.batch_size:
        return _noise_floor(f"The objective {change}")
    return Cause(
        "ascent",
        f"The objective {change}, with a step that is too small to cause that.",
        "Check the sign and the scale of the backend's gradient: logitlab backends --check NAME.",
    )


def rests_elsewhere(truth: Truth, plan: Plan, fit: Fit) -> bool:
    """Whether the weights have stopped where a correct step would still move them."""
    training = plan.training
    if fit.own_solver or training.optimizer not in ("gd", "nesterov") or len(fit.path) < 3:
        return False
    if plan.long_step:  # it can cycle back
        return False
    correct_step = training.lr * np.abs(stationarity(truth.problem, fit.theta)).max()
    rounding = np.finfo(training.dtype).eps * np.abs(fit.theta).max()
    return bool(correct_step > 100 * max(np.abs(fit.theta - fit.path[-2]).max(), rounding))


def unknown_objective(truth: Truth, fit: Fit) -> Cause:
    return Cause(
        "unexplained",
        f"It came to rest {_how_far(truth, fit)}, and no known mistake ends there.",
        "Check the backend's gradient: logitlab backends --check NAME.",
    )


def unfinished(truth: Truth, plan: Plan, fit: Fit) -> Cause:
    training, taken = plan.training, int(fit.steps[-1])
    where = f"After {taken:,} steps it is {_how_far(truth, fit)}"
    easier = "Strengthen the penalty (a smaller --C)"
    if _unscaled(truth):
        easier = STANDARDISE
    elif not truth.problem.penalised:
        easier = "Add a penalty (--C 1)"
    if not truth.solution.certified:
        message = "The reference could not certify an optimum in float64, so no run can be held"
        return Cause("uncertified", f"{message} to one.", f"{easier}.")
    if training.batch_size and not fit.own_solver and _at_noise_floor(truth, plan, fit):
        return _noise_floor(where)
    stopped_itself = fit.own_solver or taken < training.steps
    if stopped_itself and not fit.own_solver and _met_tolerance(truth, plan, fit):
        message = f"{where}: it met the tolerance {training.tol:g}, which is too loose here."
        return Cause("loose_tolerance", message, "Leave out --tol.")
    if stopped_itself and training.dtype == "float32":
        message = f"{where}: float32 has too few digits to go further."
        return Cause("precision", message, "Train in float64 (leave out --dtype).")
    if stopped_itself:
        condition = about(plan.curvature.condition)
        message = f"{where}: its solver could make no more progress (κ = {condition})."
        return Cause("solver_stopped", message, f"{easier}.")
    if training.optimizer in ("gd", "nesterov") and plan.forecast is None:
        return _step_too_large(plan, f"{where}, and cannot settle")
    return _too_few_steps(truth, plan, where, easier)


def _unscaled(truth: Truth) -> bool:
    scale, offset = truth.standard.scale, truth.standard.offset
    return bool(((scale > 10) | (scale < 0.1) | (np.abs(offset) > 3 * scale)).any())


def _too_few_steps(truth: Truth, plan: Plan, where: str, easier: str) -> Cause:
    curvature = plan.curvature
    message = f"{where}, and still on its way."
    if plan.forecast and plan.forecast > plan.training.steps:
        message += f" This recipe needs about {about(plan.forecast)} steps."
    best = forecast("nesterov", 1 / curvature.largest, curvature, truth.tolerance.aim) or 0
    if best > MOST_STEPS or plan.training.steps == MOST_STEPS:
        message += f" The problem is ill-conditioned (κ = {about(curvature.condition)})."
        return Cause("too_few_steps", message, f"{easier}, and leave out the training options.")
    lead = "Leave"
    if plan.training.batch_size:
        lead = "More --steps would bring it to the batches' noise floor. Leave"
    elif plan.forecast and plan.training.steps < plan.forecast <= 10 * MOST_STEPS:
        lead = f"Use --steps {about(2 * plan.forecast).replace(',', '')}. Or leave"
    fix = f"{lead} out the training options: the defaults run to the optimum."
    return Cause("too_few_steps", message, fix)


def _step_too_large(plan: Plan, what: str) -> Cause:
    safe = 1 / plan.curvature.largest
    fix = f"Leave out --lr, or keep it at most {safe:.3g} (1/L)."
    if plan.training.optimizer == "adam":
        fix = f"Use --lr {plan.training.lr / 10:.3g}, or leave out --optimizer and --lr."
    return Cause("step_too_large", f"{what}: the step {plan.training.lr:g} is too large.", fix)


def _noise_floor(what: str) -> Cause:
    return Cause(
        "noise_floor",
        f"{what}: that is the noise of mini-batches at a constant step, and more steps will not "
        "lower it.",
        "Leave out --batch-size to reach the optimum. A smaller --lr or larger batch gets nearer.",
    )


def _at_noise_floor(truth: Truth, plan: Plan, fit: Fit) -> bool:
    """Whether what is left is jitter around the optimum, and not a way still to go."""
    errors = truth.identified(fit.path - truth.solution.theta)
    late = errors[fit.steps >= fit.steps[-1] / 3]
    spread = np.sqrt(np.square(late).sum() / len(late))
    if len(late) >= 3 and np.linalg.norm(late.mean(axis=0)) < 0.7 * spread:
        return True
    training = plan.training
    if training.optimizer == "adam":
        return False
    # What descent without noise would have left of the distance at the start.
    rate = training.lr * plan.curvature.smallest
    e_folds = fit.steps[-1] * (math.sqrt(rate) if training.momentum else rate)
    return bool(np.linalg.norm(errors[0]) * math.exp(-e_folds) < np.linalg.norm(errors[-1]) / 3)


def _met_tolerance(truth: Truth, plan: Plan, fit: Fit) -> bool:
    slope = np.linalg.norm(stationarity(truth.problem, fit.theta))
    return bool(slope <= plan.training.tol * math.sqrt(len(truth.problem.parts())))


def _how_far(truth: Truth, fit: Fit) -> str:
    distance = truth.distance(fit.theta)
    share = f"{100 * distance:.2g}%" if distance < 1 else f"{about(100 * distance)}%"
    return f"{share} of the largest weight from the optimum"

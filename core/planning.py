"""From the user's training options to a complete recipe, with a forecast of its steps."""

import math
from dataclasses import dataclass

import numpy as np

from .arrays import Theta
from .curvature import Curvature, loss_curvature_bound, mean_squared_row, measure
from .errors import InputError
from .options import Optimizer, TrainingOptions
from .problem import Problem
from .training import Training
from .truth import TOLERANCES, Truth

MOST_STEPS = 100_000
# What a run gets when it has no forecast, or one past MOST_STEPS: enough to show its curve.
SAMPLE_STEPS = 5_000
# `auto` keeps plain descent up to this many steps, and this many multiplications.
PLAIN_STEPS, PLAIN_WORK = 3_000, 1e9
ADAM_LR, ADAM_STEPS = 0.05, 30_000
MOST_LOGGED_NUMBERS = 2e8
NAMES = {
    "gd": "gradient descent",
    "nesterov": "gradient descent with Nesterov momentum",
    "adam": "Adam",
    "lbfgs": "L-BFGS",
}


@dataclass(frozen=True)
class Plan:
    training: Training
    curvature: Curvature
    forecast: int | None
    """Steps that the recipe should need; None where it has no forecast or cannot settle."""
    description: str

    @property
    def long_step(self) -> bool:
        """Whether the step is past 1/L, up to which descent cannot overshoot."""
        return self.training.lr * self.curvature.largest > 1 + 1e-9


def forecast(optimizer: Optimizer, lr: float, curvature: Curvature, shrink: float) -> int | None:
    """Steps that shrink the distance to the optimum by the factor `shrink`."""
    stable = {"gd": 2, "nesterov": 4 / 3}.get(optimizer)
    if stable is None or lr * curvature.largest_at_optimum >= stable:
        return None
    rate = min(max(lr * curvature.smallest, 1e-300), 1.0)  # so that the count stays finite
    e_folds = max(-math.log(shrink), 1.0)
    # Critically damped momentum decays as t·exp(−t), which costs about two more e-folds.
    return math.ceil(e_folds / rate if optimizer == "gd" else (e_folds + 2) / math.sqrt(rate))


def plan(problem: Problem, truth: Truth | None, options: TrainingOptions, seed: int) -> Plan:
    """Only curvatures and a tolerance pass from the optimum to the recipe: never its weights."""
    curvature = measure(
        problem,
        truth.solution.theta if truth else None,
        truth.null_space if truth else None,
        from_zero=options.init == "zeros",
    )
    batch_size = options.batch_size if (options.batch_size or 0) < problem.n_rows else None
    lr = options.lr or _default_lr(problem, curvature, options, batch_size)
    aim = TOLERANCES[options.dtype].aim
    optimizer, reason = _choose(problem, truth, options, lr, curvature, batch_size)
    expected = forecast(optimizer, lr, curvature, aim) if truth else None
    root = math.sqrt(min(lr * curvature.smallest, 1.0))
    tol = curvature.smallest * aim * truth.radius() if truth else 0.0
    training = Training(
        optimizer=optimizer,
        lr=lr,
        steps=options.steps or options.max_steps or _step_limit(optimizer, expected, batch_size),
        start=initial_weights(problem, options.init, seed),
        momentum=(1 - root) / (1 + root) if optimizer == "nesterov" else 0.0,
        tol=float(f"{tol:.0e}") if options.tol is None else options.tol,
        stop_early=options.steps is None,
        batch_size=batch_size,
        seed=seed,
        dtype=options.dtype,
        device=options.device,
        log_every=options.log_every,
    )
    _check_log_size(training)
    return Plan(training, curvature, expected, _describe(training, options, expected) + reason)


def no_training(problem: Problem, options: TrainingOptions, seed: int) -> Training:
    """What a saved run records where the reference ran alone: no steps, and no step size."""
    return Training("gd", math.nan, 0, problem.zeros(), seed=seed, dtype=options.dtype)


def initial_weights(problem: Problem, init: str, seed: int) -> Theta:
    theta = problem.zeros()
    if init != "zeros":
        theta += 1 if init == "ones" else np.random.default_rng(seed).normal(size=theta.shape)
    theta[-1] *= problem.intercept
    return theta


def _default_lr(
    problem: Problem, curvature: Curvature, options: TrainingOptions, batch_size: int | None
) -> float:
    if options.optimizer == "adam":
        return ADAM_LR
    # A batch curves more sharply than all rows do, by its share of a single row's curvature.
    extra = 0.0
    if batch_size:
        extra = loss_curvature_bound(problem) * mean_squared_row(problem) / batch_size
    return 1 / (curvature.largest + extra)


def _choose(
    problem: Problem,
    truth: Truth | None,
    options: TrainingOptions,
    lr: float,
    curvature: Curvature,
    batch_size: int | None,
) -> tuple[Optimizer, str]:
    if options.optimizer != "auto":
        return options.optimizer, ""
    # Whoever names a step size means plain descent, and momentum would amplify a batch's noise.
    if truth is None or options.lr or batch_size:
        return "gd", ""
    plain = forecast("gd", lr, curvature, truth.tolerance.aim) or 0
    cells = problem.n_rows * problem.n_features * problem.n_outputs
    if plain <= 50 or (plain <= PLAIN_STEPS and plain * cells <= PLAIN_WORK):
        return "gd", f" That is soon enough (κ = {curvature.condition:,.0f}) to need no momentum."
    return "nesterov", (
        f" Without momentum it would take about {about(plain)} (κ = {about(curvature.condition)})."
    )


def _step_limit(optimizer: Optimizer, expected: int | None, batch_size: int | None) -> int:
    if batch_size:
        return min(max(2 * (expected or SAMPLE_STEPS), 1000), SAMPLE_STEPS)
    if optimizer in ("adam", "lbfgs"):
        return ADAM_STEPS
    if expected is None or expected > 2 * MOST_STEPS:
        return SAMPLE_STEPS
    return min(max(20 * expected, SAMPLE_STEPS), MOST_STEPS)


def _check_log_size(training: Training) -> None:
    snapshots = training.steps // (training.log_every or training.steps)
    if snapshots > 1e6 or snapshots * training.start.size > MOST_LOGGED_NUMBERS:
        raise InputError(
            f"--log-every {training.log_every} could keep {snapshots:,} snapshots of "
            f"{training.start.size:,} weights. Raise it, or lower --steps or --max-steps."
        )


def about(count: float) -> str:
    """A count to two significant digits."""
    return f"{float(f'{count:.2g}'):,.0f}" if count < 1e9 else f"{count:.0e}"


def _describe(training: Training, options: TrainingOptions, expected: int | None) -> str:
    start = {"normal": "standard normal weights"}.get(options.init, options.init)
    parts = [f"{NAMES[training.optimizer]} from {start}"]
    if training.optimizer != "lbfgs":
        parts.append(f"step {training.lr:.4g}")
    if training.batch_size:
        parts.append(f"batches of {training.batch_size:,}")
    parts.append(training.dtype + (" on the GPU" if training.device == "cuda" else ""))
    if options.steps:
        parts.append(f"exactly {options.steps:,} steps")
    elif training.batch_size or expected is None or expected > training.steps:
        parts.append(f"at most {training.steps:,} steps")
    text = ", ".join(parts) + "."
    if expected and not training.batch_size:
        text += f" Forecast: about {about(expected)} steps to the optimum."
    return text[0].upper() + text[1:]

"""Logistic regression by hand."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from ..core.arrays import Indices, Matrix, Theta
from ..core.fit import Fit
from ..core.losses import targets
from ..core.objective import objective
from ..core.problem import Problem
from ..core.rows import Features, Rows
from ..core.trace import Trace
from ..core.training import ADAM_BETAS, ADAM_EPSILON, Training
from .base import Backend, by_hand_settings, first_order_limits

Gradient: TypeAlias = Callable[[Theta, Indices | None], Theta]
Update: TypeAlias = Callable[[Theta, Theta], Theta]


def loss_gradient(X: Features, Y: Matrix, weights: Matrix | None, theta: Theta) -> Theta:
    """The gradient of the loss, summed over rows. `theta` is W with b as one more row."""
    scores = X @ theta[:-1] + theta[-1]
    if scores.shape[1] == 1:
        probabilities = 1 / (1 + np.exp(-scores))  # the sigmoid
    else:
        probabilities = np.exp(scores - scores.max(axis=1, keepdims=True))  # the softmax
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    errors = probabilities - Y
    if weights is not None:
        errors *= weights
    return np.concatenate([X.T @ errors, errors.sum(axis=0, keepdims=True)])


class NumpyBackend(Backend):
    name = "numpy"

    def unsupported(self, problem: Problem, training: Training) -> str | None:
        if training.batch_size and not problem.in_memory:
            return "Mini-batches need all rows in one machine's memory."
        return first_order_limits(problem, training)

    def version(self) -> str:
        return np.__version__

    def fit(self, problem: Problem, training: Training) -> Fit:
        gradient = _objective_gradient(problem, training)
        if training.optimizer == "lbfgs":
            return _scipy_lbfgs(problem, training, gradient)
        update = _adam(training) if training.optimizer == "adam" else _descent(problem, training)
        theta = training.start.astype(training.dtype)
        trace = Trace(problem, training)
        for leg in trace.legs():
            for batch in leg:
                theta = update(theta, gradient(theta, batch))
            trace.record(theta[:-1], theta[-1])
        return trace.finish(_settings(problem, training))


def _descent(problem: Problem, training: Training) -> Update:
    lr, momentum, threshold = training.lr, training.momentum, training.lr * problem.l1
    previous = training.start.astype(training.dtype)

    def update(theta: Theta, gradient: Theta) -> Theta:
        nonlocal previous
        stepped = theta - lr * gradient
        if threshold:  # L1 has no gradient at zero, so its step is a shrinking towards zero
            stepped[:-1] -= stepped[:-1].clip(-threshold, threshold)
        if not momentum:
            return stepped
        ahead: Theta = stepped + momentum * (stepped - previous)  # Nesterov
        previous = stepped
        return ahead

    return update


def _adam(training: Training) -> Update:
    beta1, beta2 = ADAM_BETAS
    mean = square = np.zeros_like(training.start, dtype=training.dtype)
    t = 0

    def update(theta: Theta, gradient: Theta) -> Theta:
        nonlocal mean, square, t
        t += 1
        mean = beta1 * mean + (1 - beta1) * gradient
        square = beta2 * square + (1 - beta2) * gradient**2
        direction = mean / (1 - beta1**t) / (np.sqrt(square / (1 - beta2**t)) + ADAM_EPSILON)
        return np.asarray(theta - training.lr * direction)

    return update


def _objective_gradient(problem: Problem, training: Training) -> Gradient:
    """The gradient of the mean loss plus the L2 penalty, on all rows or on a batch."""
    ridge = problem.zeros().astype(training.dtype)
    ridge[:-1] = problem.l2  # the intercept is not penalised
    batch_share = (training.batch_size or problem.n_rows) / problem.n_rows
    total_weight, intercept = problem.total_weight * batch_share, problem.intercept
    summed_gradient = _summed_gradient(problem, training, ridge)

    def gradient(theta: Theta, batch: Indices | None) -> Theta:
        summed = summed_gradient(theta, batch)
        if not intercept:
            summed[-1] = 0
        return np.asarray(summed / total_weight + ridge * theta)

    return gradient


def _summed_gradient(problem: Problem, training: Training, like: Theta) -> Gradient:
    """`loss_gradient` of the rows that a step takes."""
    if not problem.in_memory:
        return lambda theta, _: problem.rows.sum(_block_gradient, theta)
    if training.batch_size:
        X, Y, weights = _arrays(problem.local_rows, like)
        return lambda theta, batch: loss_gradient(
            X[batch], Y[batch], None if weights is None else weights[batch], theta
        )
    # Block by block: X.T @ errors then finds in the cache the rows that X @ W has just read.
    first, *others = (_arrays(block, like) for block in problem.local_rows.blocks())

    def over_blocks(theta: Theta, _: Indices | None) -> Theta:
        summed = loss_gradient(*first, theta)
        for block in others:
            summed += loss_gradient(*block, theta)
        return summed

    return over_blocks


def _arrays(rows: Rows, like: Theta) -> tuple[Features, Matrix, Matrix | None]:
    weights = None if rows.weights is None else rows.weights[:, None].astype(like.dtype)
    Y = targets(rows.y, like.shape[1]).astype(like.dtype)
    return rows.X.astype(like.dtype, copy=False), Y, weights


def _block_gradient(rows: Rows, theta: Theta) -> Theta:
    with np.errstate(over="ignore"):
        return loss_gradient(*_arrays(rows, theta), theta)


def _scipy_lbfgs(problem: Problem, training: Training, gradient: Gradient) -> Fit:
    from scipy.optimize import minimize

    trace = Trace(problem, replace(training, stop_early=False))
    shape = training.start.shape

    def value_and_gradient(flat: Matrix) -> tuple[float, Matrix]:
        theta = flat.reshape(shape)
        slope = gradient(theta.astype(training.dtype), None)
        return objective(problem, theta), slope.astype(np.float64).ravel()

    # SciPy's tolerance is on the largest entry of the gradient, and ours on its length.
    gtol = training.tol / np.sqrt(training.start.size) if training.stop_early else 0.0
    minimize(
        value_and_gradient,
        training.start.ravel(),
        jac=True,
        method="L-BFGS-B",
        callback=lambda flat: trace.iterate(flat.reshape(shape)[:-1], flat.reshape(shape)[-1]),
        options={"maxiter": training.steps, "maxfun": 50 * training.steps, "ftol": 0, "gtol": gtol},
    )
    return trace.finish(f"scipy.optimize.minimize(method='L-BFGS-B', ftol=0, gtol={gtol:.0e})")


def _settings(problem: Problem, training: Training) -> str:
    gradient = "Xᵀ(P − Y)/n" + (f" + {problem.l2:.4g} W" if problem.l2 else "")
    if training.optimizer == "adam":
        return f"Adam on {gradient}: W −= {training.lr:.4g} m̂ / (√v̂ + {ADAM_EPSILON:g})"
    return f"W −= {training.lr:.4g} ({gradient}){by_hand_settings(problem, training)}"

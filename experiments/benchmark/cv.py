"""`cv` on Iris against the loop that a user would write, both warm and both making the same fits.

The loop's frameworks share a process, as they do in a script. It takes the step size, momentum and
step count that logitlab used, and is spared the reference, the verdicts and all metrics but one.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Indices, Matrix, Theta
from ...core.data.dataset import load
from ...core.errors import InputError
from ..cv.options import CvSettings
from ..cv.run import cv
from ..cv.splits import splits
from ..trial import Trial
from ..worker import Worker
from .measurement import Measurement, median_seconds

SPLITS, QUICK_SPLITS, TARGET = 100, 5, 2.0


class Recipe(NamedTuple):
    lr: float
    momentum: float
    steps: int


def measure(*, repeats: int = 3, quick: bool = False) -> Iterator[Measurement]:
    count = QUICK_SPLITS if quick else SPLITS
    result = cv("iris", repeats=count)
    if short := [name for name, run in result.runs.items() if run.optimal < count]:
        raise InputError(f"The cv group needs {', '.join(short)}, installed and at the optimum.")
    recipes = _recipes([fit.steps or 0 for fit in result.fits if fit.backend == "numpy"])
    seconds = median_seconds(lambda: cv("iris", repeats=count), repeats)
    with Worker() as worker:  # this process may hold either framework, and the order matters
        worker.call(_by_hand, recipes[:1])
        runs = [worker.call(_by_hand, recipes) for _ in range(repeats)]
    for name, loss in runs[0][1].items():
        if abs(loss - result.runs[name].metrics["log_loss"].mean) > 1e-6:
            raise RuntimeError(f"The hand-written {name} loop does not make the same fits.")
    yield Measurement(
        "cv",
        f"{count} splits of Iris, four backends",
        seconds,
        "a warm hand-written loop",
        float(np.median([spent for spent, _ in runs])),
        TARGET,
        "The same steps in each framework; the loop's TensorFlow step is traced once.",
    )


def _recipes(steps: Sequence[int]) -> list[Recipe]:
    dataset, settings = load("iris"), CvSettings()
    job = (dataset.class_values, settings.objective.at(1.0), settings.recipe, 0)
    trials = (Trial.of(split, *job) for split in splits(dataset, settings.split, range(len(steps))))
    return [
        Recipe(trial.plan.training.lr, trial.plan.training.momentum, count)
        for trial, count in zip(trials, steps, strict=True)
    ]


def _by_hand(recipes: Sequence[Recipe]) -> tuple[float, dict[str, float]]:
    """The seconds spent, and each framework's mean test log loss."""
    from scipy.special import log_softmax
    from sklearn.datasets import load_iris
    from sklearn.model_selection import train_test_split
    from threadpoolctl import threadpool_limits

    X, y = load_iris(return_X_y=True)
    # torch first: making its first optimizer after importing TensorFlow can crash.
    fits = {"torch": _torch, "numpy": _numpy, "tensorflow": _tensorflow, "sklearn": _sklearn}
    losses = dict.fromkeys(fits, 0.0)
    with threadpool_limits(1):  # the fastest setting on so few rows
        began = perf_counter()
        for seed, recipe in enumerate(recipes):
            train, test, y_train, y_test = train_test_split(
                X, y, test_size=0.2, random_state=seed, stratify=y
            )
            train, test = ((rows - train.mean(0)) / train.std(0) for rows in (train, test))
            for name, fit in fits.items():
                theta = fit(train, y_train, recipe)
                log_p = log_softmax(test @ theta[:-1] + theta[-1], axis=1)
                losses[name] -= log_p[np.arange(len(test)), y_test].mean() / len(recipes)
        return perf_counter() - began, losses


def _numpy(X: Matrix, y: Indices, recipe: Recipe) -> Theta:
    X, Y = np.c_[X, np.ones(len(y))], np.eye(3)[y]
    theta, velocity, penalised = np.zeros((5, 3)), np.zeros((5, 3)), np.c_[[1, 1, 1, 1, 0]]
    for _ in range(recipe.steps):
        p = np.exp(X @ theta)
        gradient = (X.T @ (p / p.sum(1, keepdims=True) - Y) + penalised * theta) / len(y)
        velocity = recipe.momentum * velocity + gradient
        theta -= recipe.lr * (gradient + recipe.momentum * velocity)
    return theta


def _torch(X: Matrix, y: Indices, recipe: Recipe) -> Theta:
    import torch

    layer = torch.nn.Linear(4, 3, dtype=torch.float64)
    for parameter in layer.parameters():
        torch.nn.init.zeros_(parameter)
    groups: Any = [{"params": layer.weight, "weight_decay": 1 / len(y)}, {"params": layer.bias}]
    sgd = torch.optim.SGD(groups, recipe.lr, recipe.momentum, nesterov=True)
    features, labels = torch.tensor(X), torch.tensor(y)
    for _ in range(recipe.steps):
        sgd.zero_grad()
        torch.nn.functional.cross_entropy(layer(features), labels).backward()
        sgd.step()
    return np.vstack([layer.weight.numpy(force=True).T, layer.bias.numpy(force=True)])


def _tensorflow(X: Matrix, y: Indices, recipe: Recipe) -> Theta:
    import tensorflow as tf

    step, variables = _tensorflow_step()
    for variable in variables:
        variable.assign(tf.zeros_like(variable))
    inputs = [tf.constant(value) for value in (X, y, *np.array([recipe.lr, recipe.momentum]))]
    for _ in range(recipe.steps):
        step(*inputs)
    return np.vstack([variable.numpy() for variable in variables[:2]])


@cache
def _tensorflow_step() -> tuple[Callable[..., None], list[Any]]:
    import tensorflow as tf

    variables = [tf.Variable(np.zeros(shape)) for shape in [(4, 3), (3,)] * 2]
    W, b, *velocities = variables

    def step(X: Any, y: Any, lr: Any, momentum: Any) -> None:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, X @ W + b))
            loss += tf.nn.l2_loss(W) / X.shape[0]
        gradients = tape.gradient(loss, (W, b))
        for weight, velocity, gradient in zip((W, b), velocities, gradients, strict=True):
            velocity.assign(momentum * velocity + gradient)
            weight.assign_sub(lr * (gradient + momentum * velocity))

    return tf.function(step, autograph=False), variables


def _sklearn(X: Matrix, y: Indices, recipe: Recipe) -> Theta:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(tol=1e-12, max_iter=1000).fit(X, y)
    return np.vstack([model.coef_.T, model.intercept_])

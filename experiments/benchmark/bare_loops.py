"""Gradient descent on two classes as a user would write it, to hold the backends against.

Each function sets its loop up and returns it, and imports its framework only when called.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ...core.problem import Problem
from ...core.training import Training

Loop: TypeAlias = Callable[[], Any]


def with_numpy(problem: Problem, training: Training) -> Loop:
    X = getattr(problem.X, "matrix", problem.X)
    y, n, lr, l2 = problem.y.astype(float), problem.n_rows, training.lr, problem.l2

    def loop() -> Any:
        w, b = np.zeros(X.shape[1]), 0.0
        for _ in range(training.steps):
            error = 1 / (1 + np.exp(-(X @ w + b))) - y
            w -= lr * (X.T @ error / n + l2 * w)
            b -= lr * error.mean()
        return w

    return loop


def with_torch(problem: Problem, training: Training) -> Loop:
    import torch
    from torch import nn

    X, y = torch.tensor(problem.X), torch.tensor(problem.y[:, None].astype(float))

    def loop() -> Any:
        layer = nn.Linear(problem.n_features, 1, dtype=torch.float64)
        nn.init.zeros_(layer.weight)
        nn.init.zeros_(layer.bias)
        model, criterion = nn.Sequential(layer, nn.Sigmoid()), nn.BCELoss()
        groups: Any = [{"params": layer.weight, "weight_decay": problem.l2}, {"params": layer.bias}]
        optimizer = torch.optim.SGD(groups, training.lr)
        for _ in range(training.steps):
            optimizer.zero_grad()
            criterion(model(X), y).backward()
            optimizer.step()
        return layer.weight.detach().numpy()[0]

    return loop


def with_session(problem: Problem, training: Training) -> Loop:
    """TensorFlow 1's style, as in the second tutorial: one `Session.run` for each step."""
    import tensorflow as tf

    v1, dtype = tf.compat.v1, training.dtype
    with tf.Graph().as_default():
        X, y = (v1.placeholder(dtype, [None, width]) for width in (problem.n_features, 1))
        w, b = (tf.Variable(np.zeros((rows, 1), dtype)) for rows in (problem.n_features, 1))
        loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(y, X @ w + b))
        loss += problem.l2 * tf.nn.l2_loss(w)
        step = v1.train.GradientDescentOptimizer(training.lr).minimize(loss)
        start, session = v1.global_variables_initializer(), v1.Session()
    feed = {X: problem.X.astype(dtype), y: problem.y[:, None].astype(dtype)}

    def loop() -> Any:
        session.run(start)
        for taken in range(training.steps):
            session.run(step, feed)
            if training.log_every and taken % training.log_every == 0:
                session.run(loss, feed)
        return session.run(w)[:, 0]

    return loop

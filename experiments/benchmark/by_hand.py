"""The script that `logitlab compare` replaces: one Iris fit in each framework, in one process.

Run it as a script. It judges nothing, and its step and count of steps were found beforehand.
"""

from typing import Any

import numpy as np

STEPS, LR = 2000, 0.68


def with_numpy(X: Any, y: Any) -> Any:
    weights, bias, one_hot = np.zeros((4, 3)), np.zeros(3), np.eye(3)[y]
    for _ in range(STEPS):
        exponentials = np.exp(X @ weights + bias)
        errors = exponentials / exponentials.sum(axis=1, keepdims=True) - one_hot
        weights -= LR * (X.T @ errors + weights) / len(y)
        bias -= LR * errors.mean(axis=0)
    return weights.T


def with_sklearn(X: Any, y: Any) -> Any:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(tol=1e-8, max_iter=1000).fit(X, y).coef_


def with_torch(X: Any, y: Any) -> Any:
    import torch

    weights, bias = (torch.zeros(shape, dtype=torch.float64) for shape in ((3, 4), (3,)))
    groups: Any = [
        {"params": weights.requires_grad_(), "weight_decay": 1 / len(y)},
        {"params": bias.requires_grad_()},
    ]
    optimizer, X, y = torch.optim.SGD(groups, LR), torch.tensor(X), torch.tensor(y)
    for _ in range(STEPS):
        optimizer.zero_grad()
        scores = torch.nn.functional.linear(X, weights, bias)
        torch.nn.functional.cross_entropy(scores, y).backward()
        optimizer.step()
    return weights.detach().numpy()


def with_tensorflow(X: Any, y: Any) -> Any:
    import tensorflow as tf

    weights, bias = variables = [tf.Variable(np.zeros(shape)) for shape in ((4, 3), 3)]

    def descend() -> None:
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(y, X @ weights + bias)
            objective = (tf.reduce_sum(losses) + tf.nn.l2_loss(weights)) / len(y)
        for variable, slope in zip(variables, tape.gradient(objective, variables), strict=True):
            variable.assign_sub(LR * slope)

    step = tf.function(descend)
    for _ in range(STEPS):
        step()
    return weights.numpy().T


def main() -> None:
    from sklearn.datasets import load_iris
    from sklearn.model_selection import train_test_split

    flowers, species = load_iris(return_X_y=True)
    X, _, y, _ = train_test_split(flowers, species, test_size=0.2, random_state=0, stratify=species)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    # TensorFlow goes last: making a torch optimizer after importing it can crash.
    for fit in (with_sklearn, with_numpy, with_torch, with_tensorflow):
        print(fit(X, y)[0])


if __name__ == "__main__":
    main()

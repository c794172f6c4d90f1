"""Programs as students write them. A docstring gives the code of a planted bug."""

# ruff: noqa: NPY002
import math
import random
from collections import namedtuple

import numpy as np

SHARED_RNG = np.random.default_rng(5)


def _sigmoid(z):
    return 1 / (1 + np.exp(-z))


def _softmax(z):
    e = np.exp(z - z.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def _descend(X, y, lr, steps, gradients, start=0.0):
    w, b = np.full(X.shape[1], start), start
    for _ in range(steps):
        dw, db = gradients(w, b, _sigmoid(X @ w + b) - y, len(y))
        w, b = w - lr * dw, b - lr * db
    return w, b


def _with_error(X, y, lr, steps, error):
    def gradients(w, b, _, n):
        e = error(X @ w + b)
        return X.T @ e / n, e.mean()

    return _descend(X, y, lr, steps, gradients)


def _batches(X, y, lr, epochs, size, gradients, shuffle_y=True):
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(epochs):
        order = np.random.permutation(len(y))
        Xs, ys = X[order], y[order] if shuffle_y else y
        for i in range(0, len(y), size):
            rows = Xs[i : i + size]
            dw, db = gradients(rows, rows @ w + b, ys[i : i + size])
            w, b = w - lr * dw, b - lr * db
    return w, b


def textbook(X, y, lr, steps):
    return _descend(X, y, lr, steps, lambda w, b, e, n: (X.T @ e / n, e.mean()))


def other_names_and_history(features, labels, num_iterations=500, *, learning_rate=0.05):
    w, b, history = np.random.randn(features.shape[1]) * 0.01, 0.0, []
    for i in range(num_iterations):
        p = np.clip(_sigmoid(features @ w + b), 1e-12, 1 - 1e-12)
        history.append(-np.mean(labels * np.log(p) + (1 - labels) * np.log(1 - p)))
        if i % (num_iterations // 10) == 0:
            print(i, history[-1])
        w -= learning_rate * features.T @ (p - labels) / len(labels)
        b -= learning_rate * np.mean(p - labels)
    return history, b, w


def ones_first(X, y, alpha, iters):
    X = np.c_[np.ones(len(X)), X]
    theta = np.random.default_rng().normal(size=(X.shape[1], 1))
    for _ in range(iters):
        theta = theta + alpha * X.T @ (y.reshape(-1, 1) - _sigmoid(X @ theta)) / len(X)
    return theta


def ones_last_l2_over_n(X, y, eta, epochs, lambda_=2.0):
    X = np.c_[X, np.ones(len(X))].astype(np.float32)
    theta = np.ones(X.shape[1], dtype=np.float32)
    for _ in range(epochs):
        gradient = X.T @ (_sigmoid(X @ theta) - y.astype(np.float32)) / len(X)
        gradient[:-1] += lambda_ / len(X) * theta[:-1]
        theta -= eta * gradient
    return {"theta": theta, "epochs": epochs, "loss": float(np.sum(gradient**2))}


def l2_twice_lambda(X, y, lr, steps, lam):
    return _descend(X, y, lr, steps, lambda w, b, e, n: (X.T @ e / n + 2 * lam * w, e.mean()), 1.0)


def l1(X, y, lr, steps):
    return _descend(X, y, lr, steps, lambda w, b, e, n: (X.T @ e / n + np.sign(w) / 50, e.mean()))


def expects_ones(X, y, lr, steps, reg=0.1):
    theta = np.zeros(X.shape[1])
    for _ in range(steps):
        theta -= lr * (X.T @ (_sigmoid(X @ theta) - y) / len(y) + reg * np.r_[0, theta[1:]])
    return theta


def no_intercept(X, y, lr, steps):
    w = SHARED_RNG.normal(size=X.shape[1])
    for _ in range(steps + 1):
        loss = np.logaddexp(0, X @ w).mean() - y @ X @ w / len(y)
        w -= lr * X.T @ (_sigmoid(X @ w) - y) / len(y)
    return w, loss


def signed_labels_done_right(X, y, lr, steps):
    t = 2 * y - 1
    return _with_error(X, y, lr, steps, lambda z: -t * _sigmoid(-t * z))


def early_stopping(X, y, lr=0.1, max_iter=1000, tol=1e-6, verbose=True):
    w, b, before = np.zeros((X.shape[1], 1)), np.zeros(1), np.inf
    y = y[:, None]
    for i in range(1, max_iter):
        p = _sigmoid(X @ w + b)
        loss = -np.mean(y * np.log(p + 1e-9) + (1 - y) * np.log(1 - p + 1e-9))
        if abs(before - loss) < tol:
            break
        before = loss
        w -= lr * X.T @ (p - y) / len(y)
        b -= lr * (p - y).mean()
        if verbose and i % 100 == 0:
            print(loss)
    return namedtuple("Fit", "w b loss")(w, b, before)


def standardises_in_place(X, y, lr, steps):
    mean, deviation = X.mean(axis=0), X.std(axis=0) + 1e-8
    X -= mean
    X /= deviation
    return *textbook(X, y, lr, steps), mean, deviation


def standardises_and_converts_back(X, y, lr, steps):
    mean, deviation = X.mean(axis=0), X.std(axis=0, ddof=1)
    w, b = l2_twice_lambda((X - mean) / deviation, y, lr, steps, 0.01)
    return w / deviation, b - (w / deviation) @ mean


def softmax(X, y, lr, steps):
    Y = np.eye(y.max() + 1)[y]
    W, b = 0.1 * np.random.RandomState(1).randn(Y.shape[1], X.shape[1]), np.zeros(Y.shape[1])
    for _ in range(steps):
        error = (_softmax(X @ W.T + b) - Y) / len(y)
        W -= lr * (error.T @ X + 1e-3 * W)
        b -= lr * error.sum(axis=0)
    return W, b


def one_vs_rest(X, y, lr, steps):
    return [textbook(X, y == label, lr, steps) for label in np.unique(y)]


def momentum(X, y, lr, steps, beta=0.9):
    A = np.c_[X, np.ones(len(X))]
    theta, velocity = np.zeros((2, A.shape[1]))
    for _ in range(steps):
        velocity = beta * velocity + (1 - beta) * A.T @ (_sigmoid(A @ theta) - y) / len(y)
        theta = theta - lr * velocity
    return theta[:-1], theta[-1]


def adam(X, y, lr, steps):
    A = np.c_[np.ones(len(X)), X]
    theta, m, v = np.zeros((3, A.shape[1]))
    for t in range(1, steps + 1):
        g = A.T @ (_sigmoid(A @ theta) - y) / len(y)
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        theta = theta - lr * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
    return theta


def decaying_step(X, y, lr, steps):
    w, b = np.zeros(X.shape[1]), 0
    for t in range(steps):
        e, size = _sigmoid(X @ w + b) - y, lr / (1 + 0.05 * (t + 1))
        w, b = w - size * X.T @ e / len(y), b - size * e.mean()
    return w, b


def damped_newton(X, y, lr, steps):
    A = np.c_[X, np.ones(len(X))]
    theta, ridge = np.zeros(A.shape[1]), np.diag([1.0] * X.shape[1] + [0.0])
    for _ in range(steps):
        p = _sigmoid(A @ theta)
        hessian = A.T * (p * (1 - p)) @ A + ridge
        theta -= lr * np.linalg.solve(hessian, A.T @ (p - y) + ridge @ theta)
    return theta


def mini_batches(X, y, lr, epochs):
    def gradients(rows, z, t):
        return rows.T @ (_sigmoid(z) - t) / len(t), np.mean(_sigmoid(z) - t)

    return _batches(X, y, lr, epochs, 32, gradients)


def sampled_batches(X, y, lr, steps, batch_size=16):
    rng, w, b = np.random.default_rng(), np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        rows = rng.choice(len(y), batch_size, replace=False)
        e = _sigmoid(X[rows] @ w + b) - y[rows]
        w, b = w - lr * (X[rows].T @ e / batch_size + 0.01 * w), b - lr * e.mean()
    return w, b


def row_by_row_in_plain_python(X, y, l_rate, n_epoch):
    coef = [random.uniform(-0.1, 0.1) for _ in range(len(X[0]) + 1)]
    for _ in range(n_epoch):
        for row, label in zip(X.tolist(), y.tolist(), strict=True):
            z = coef[0] + sum(c * x for c, x in zip(coef[1:], row, strict=True))
            error = label - (1 + math.tanh(z / 2)) / 2
            coef = [c + l_rate * error * x for c, x in zip(coef, [1, *row], strict=True)]
    return coef


def intercept_after_weights(X, y, lr, steps):
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        w = w - lr * X.T @ (_sigmoid(X @ w + b) - y) / len(y)
        b = b - lr * np.mean(_sigmoid(X @ w + b) - y)
    return w, b


class Classifier:
    def __init__(self, learning_rate=0.01, n_iters=1000, l2=0.0):
        self.lr, self.n_iters, self.l2 = learning_rate, n_iters, l2

    def fit(self, X, y):
        self.weights, self.bias = textbook(X, y, self.lr, self.n_iters)


def sigmoid_missing(X, y, lr, steps):
    """sigmoid_missing"""
    return _with_error(X, y, lr, steps, lambda z: z - y)


def sigmoid_twice(X, y, lr, steps):
    """sigmoid_twice"""
    return _with_error(X, y, lr, steps, lambda z: _sigmoid(_sigmoid(z)) - y)


def sigmoid_backwards(X, y, lr, steps):
    """wrong_sign"""
    return _with_error(X, y, lr, steps, lambda z: 1 / (1 + np.exp(z)) - y)


def climbs(X, y, lr, steps):
    """wrong_sign"""
    return _with_error(X, y, lr, steps, lambda z: y - _sigmoid(z))


def intercept_climbs(X, y, lr, steps):
    """wrong_sign"""
    return _descend(X, y, lr, steps, lambda w, b, e, n: (X.T @ e / n, -e.mean()))


def sums(X, y, lr, steps):
    """sum_for_mean"""
    return _descend(X, y, lr, steps, lambda w, b, e, n: (X.T @ e, e.sum()), 1.0)


def sums_for_the_intercept(X, y, lr, steps):
    """sum_for_mean"""
    return _descend(X, y, lr, steps, lambda w, b, e, n: (X.T @ e / n, e.sum()))


def sums_for_the_weights(X, y, lr, steps):
    """sum_for_mean"""
    return _descend(X, y, lr, steps, lambda w, b, e, n: (X.T @ e + 0.1 * w, e.mean()))


def divides_twice(X, y, lr, steps):
    """divided_twice"""
    return _descend(X, y, lr, steps, lambda w, b, e, n: (X.T @ e / n, e.mean() / n))


def divides_by_features(X, y, lr, steps):
    """wrong_count"""
    return _descend(X, y, lr, steps, lambda w, b, e, n: (X.T @ e / len(w), e.sum() / len(w)))


def intercept_stuck(X, y, lr, steps):
    """intercept_missing"""
    return _descend(X, y, lr, steps, lambda w, b, e, n: (X.T @ e / n, 0))


def intercept_unused(X, y, lr, steps):
    """intercept_unused"""

    def gradients(w, b, _, n):
        e = _sigmoid(X @ w) - y
        return X.T @ e / n, e.mean()

    return _descend(X, y, lr, steps, gradients)


def intercept_penalised(X, y, lr, steps):
    """intercept_penalized"""
    return _descend(X, y, lr, steps, lambda w, b, e, n: (X.T @ e / n + w / n, e.mean() + b / n))


def penalty_subtracted(X, y, lr, steps):
    """penalty_sign"""
    return _descend(X, y, lr, steps, lambda w, b, e, n: (X.T @ e / n - 0.01 * w, e.mean()))


def zero_one_labels_in_signed_formula(X, y, lr, steps):
    """signed_labels"""
    return _with_error(X, y, lr, steps, lambda z: -y * _sigmoid(-y * z))


def squared_error(X, y, lr, steps):
    """squared_probability"""
    return _with_error(X, y, lr, steps, lambda z: (_sigmoid(z) - y) * _sigmoid(z) * _sigmoid(-z))


def rounds_predictions(X, y, lr, steps):
    """thresholded"""
    return _with_error(X, y, lr, steps, lambda z: np.round(_sigmoid(z)) - y)


def overflows(X, y, lr, steps):
    """overflow"""
    return _with_error(X, y, lr, steps, lambda z: np.exp(z) / (1 + np.exp(z)) - y)


def broadcasts_into_the_weights(X, y, lr, steps):
    """broadcast"""
    w, b = np.zeros((X.shape[1], 1)), 0.0
    for _ in range(steps):
        e = _sigmoid(X @ w + b) - y
        w, b = w - lr * X.T @ e / len(y), b - lr * e.mean()
    return w, b


def broadcasts_and_averages(X, y, lr, steps):
    """broadcast"""
    return _with_error(X, y, lr, steps, lambda z: (_sigmoid(z)[:, None] - y).mean(axis=1))


def broadcasts_and_raises(X, y, lr, steps):
    """broadcast"""
    w = np.zeros((X.shape[1], 1))
    for _ in range(steps):
        w -= lr * X.T @ (_sigmoid(X @ w) - y) / len(y)
    return w


def accumulates(X, y, lr, steps):
    """gradient_not_zeroed"""
    w, dw, b, db = np.zeros(X.shape[1]), np.zeros(X.shape[1]), 0.0, 0.0
    for _ in range(steps):
        e = _sigmoid(X @ w + b) - y
        dw, db = dw + X.T @ e / len(y), db + e.mean()
        w, b = w - lr * dw, b - lr * db
    return w, b


def predicts_once(X, y, lr, steps):
    """stale_gradient"""
    return _with_error(X, y, lr, steps, lambda z: 0.5 - y)


def returns_inside_the_loop(X, y, lr, steps):
    """single_step"""
    return textbook(X, y, lr, min(steps, 1))


def ignores_the_learning_rate(X, y, lr, steps):
    """lr_ignored"""
    return textbook(X, y, 0.01, steps)


def never_updates(X, y, lr, steps):
    """no_update"""
    textbook(X, y, lr, steps)
    return np.random.rand(X.shape[1]), 0.0


def softmax_over_rows(X, y, lr, steps):
    """softmax_axis"""
    Y = np.eye(y.max() + 1)[y]
    W, b = np.zeros((X.shape[1], Y.shape[1])), np.zeros(Y.shape[1])
    for _ in range(steps):
        error = _softmax((X @ W + b).T).T - Y
        W, b = W - lr * X.T @ error / len(y), b - lr * error.mean(axis=0)
    return W, b


def batches_sum_the_intercept(X, y, lr, epochs):
    """sum_for_mean"""

    def gradients(rows, z, t):
        return rows.T @ (_sigmoid(z) - t) / len(t), np.sum(_sigmoid(z) - t)

    return _batches(X, y, lr, epochs, 16, gradients)


def batches_without_sigmoid(X, y, lr, epochs):
    """sigmoid_missing"""
    return _batches(X, y, lr, epochs, 1, lambda rows, z, t: (rows.T @ (z - t), np.sum(z - t)))


def shuffles_rows_but_not_labels(X, y, lr, epochs):
    """batches"""

    def gradients(rows, z, t):
        return rows.T @ (_sigmoid(z) - t) / len(t), np.mean(_sigmoid(z) - t)

    return _batches(X, y, lr, epochs, 32, gradients, shuffle_y=False)


def gradient_without_features(X, y, lr, steps):
    """one_gradient"""
    return _descend(X, y, lr, steps, lambda w, b, e, n: (e.mean(), e.mean()))


def flips_the_labels(X, y, lr, steps):
    """flipped"""
    return textbook(X, 1 - y, lr, steps)


def rows_with_zero_one_labels_in_signed_formula(X, y, lr, epochs):
    """signed_labels"""

    def gradients(rows, z, t):
        return rows.T @ (-t * _sigmoid(-t * z)), np.sum(-t * _sigmoid(-t * z))

    return _batches(X, y, lr, epochs, 1, gradients)


def refuses_odd_settings(X, y, lr, steps):
    assert 1e-6 <= lr <= 10
    assert steps > 0
    return textbook(X, y, lr, steps)


def start_that_cannot_be_seeded(X, y, lr, steps):
    def gradients(w, b, e, n):
        return X.T @ e / n, e.mean()

    return _descend(X, y, lr, steps, gradients, random.SystemRandom().random())

"""Programs in the styles of courses and books. A docstring gives the code of a planted bug."""

# ruff: noqa: NPY002
import math
import random

import numpy as np
from scipy import optimize, special


def _sigmoid(z):
    return 1.0 / (1.0 + np.exp(-z))


def _cost(p, y):
    return -np.mean(y * np.log(p + 1e-15) + (1 - y) * np.log(1 - p + 1e-15))


def examples_in_columns(X_train, Y_train, num_iterations=2000, learning_rate=0.5, print_cost=True):
    X, Y = X_train.T, Y_train.reshape(1, -1)
    w, b, costs, m = np.zeros((X.shape[0], 1)), 0, [], X.shape[1]
    for i in range(num_iterations):
        A = _sigmoid(np.dot(w.T, X) + b)
        grads = {"dw": np.dot(X, (A - Y).T) / m, "db": np.sum(A - Y) / m}
        w, b = w - learning_rate * grads["dw"], b - learning_rate * grads["db"]
        if i % 100 == 0:
            costs.append(_cost(A, Y))
    return {"w": w, "b": b}, grads, costs


def start_is_given(X, y, w_in, b_in, alpha, num_iters, lambda_):
    (m, n), w, b, J_history = X.shape, w_in, b_in, []
    for i in range(num_iters):
        dj_dw, dj_db = np.zeros(n), 0.0
        for row in range(m):
            error = _sigmoid(np.dot(X[row], w) + b) - y[row]
            dj_dw, dj_db = dj_dw + error * X[row], dj_db + error
        w, b = w - alpha * (dj_dw + lambda_ * w) / m, b - alpha * dj_db / m
        J_history.append(_cost(_sigmoid(X @ w + b), y))
        if i % math.ceil(num_iters / 10) == 0:
            print(f"Iteration {i:4d}: Cost {J_history[-1]:8.2f}")
    return w, b, J_history


def theta_is_given(X, y, theta, alpha, iterations):
    J = np.zeros(iterations)
    for i in range(iterations):
        h = _sigmoid(X.dot(theta))
        theta -= alpha / len(y) * X.T.dot(h - y)
        J[i] = _cost(h, y)
    return theta, J


def matrices(dataMatIn, classLabels, alpha=0.01, maxCycles=500):
    data = np.asmatrix(np.hstack([np.ones((len(dataMatIn), 1)), dataMatIn]))
    labels = np.asmatrix(classLabels).transpose()
    weights = np.ones((data.shape[1], 1))
    for _ in range(maxCycles):
        weights = weights + alpha * data.transpose() * (labels - _sigmoid(data * weights)) / len(
            data
        )
    return weights


def lists_and_loops(data, targets, step_size, n_steps):
    w, b = [0.0 for _ in data[0]], 0.0
    for _ in range(n_steps):
        gw, gb = [0.0] * len(w), 0.0
        for row, target in zip(data, targets, strict=True):
            z = b + sum(w[j] * row[j] for j in range(len(w)))
            error = 1 / (1 + math.exp(-z)) - target
            for j in range(len(w)):
                gw[j] += error * row[j] / len(data)
            gb += error / len(data)
        w, b = [w[j] - step_size * gw[j] for j in range(len(w))], b - step_size * gb
    return w, b


def shuffles_in_place(X, y, lr=0.05, epochs=50, seed=None):
    rng = np.random.RandomState(seed)
    table, w = np.column_stack([np.ones(len(y)), X, y]), rng.uniform(-1, 1, X.shape[1] + 1)
    for _ in range(epochs):
        rng.shuffle(table)
        for row in table:
            w += lr * (row[-1] - special.expit(row[:-1] @ w)) * row[:-1]
    return w[1:], w[0]


def one_random_row(X, y, lr, steps):
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        i = random.randrange(len(y))
        error = _sigmoid(X[i] @ w + b) - y[i]
        w, b = w - lr * error * X[i], b - lr * error
    return w, b


def rows_with_a_falling_rate(X, y, lr, epochs):
    w, b, t = np.zeros(X.shape[1]), 0.0, 0
    for _ in range(epochs):
        for i in np.random.permutation(len(y)):
            t += 1
            error, size = _sigmoid(X[i] @ w + b) - y[i], lr / math.sqrt(t)
            w, b = w - size * (error * X[i] + 0.01 * w), b - size * error
    return w, b


def five_batches_with_momentum(X, y, lr, epochs):
    A = np.c_[X, np.ones(len(X))]
    theta, velocity = np.zeros((2, A.shape[1]))
    for _ in range(epochs):
        for rows in np.array_split(np.random.permutation(len(y)), 5):
            slope = A[rows].T @ (_sigmoid(A[rows] @ theta) - y[rows]) / len(rows)
            velocity = 0.9 * velocity - lr * slope
            theta = theta + velocity
    return theta


def keeps_the_best_on_held_out_rows(X, y, lr=0.1, max_epochs=1000, patience=10):
    order = np.random.permutation(len(y))
    held, kept = order[: len(y) // 5], order[len(y) // 5 :]
    w, b, best, waited = np.zeros(X.shape[1]), 0.0, (np.inf, None, None), 0
    for _ in range(max_epochs):
        error = _sigmoid(X[kept] @ w + b) - y[kept]
        w, b = w - lr * X[kept].T @ error / len(kept), b - lr * error.mean()
        loss, waited = _cost(_sigmoid(X[held] @ w + b), y[held]), waited + 1
        if loss < best[0]:
            best, waited = (loss, w, b), 0
        if waited > patience:
            break
    return best[1:]


def stops_on_a_small_change(X, y, lr=0.1, n_iter=1000, tol=1e-4):
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(n_iter):
        error = _sigmoid(X @ w + b) - y
        new = w - lr * X.T @ error / len(y)
        if np.linalg.norm(new - w) < tol:
            break
        w, b = new, b - lr * error.mean()
    return w, b


def single_precision(X, y, lr, steps):
    X, y = X.astype("float32"), y.astype("float32").reshape(-1, 1)
    w, b = np.random.randn(X.shape[1], 1).astype("float32"), np.float32(0)
    for _ in range(steps):
        error = _sigmoid(np.clip(X @ w + b, -30, 30)) - y
        w -= np.float32(lr) * (X * error).mean(axis=0)[:, None]
        b -= np.float32(lr) * error.mean()
    return w.flatten().tolist(), float(b)


class _Model:
    def __init__(self, eta, n_iter):
        self.eta, self.n_iter = eta, n_iter

    def fit(self, X, y):
        self.w_, self.losses_ = np.random.RandomState(1).normal(0, 0.01, 1 + X.shape[1]), []
        for _ in range(self.n_iter):
            output = _sigmoid(np.clip(X @ self.w_[1:] + self.w_[0], -250, 250))
            self.w_[1:] += self.eta * X.T.dot(y - output) / len(y)
            self.w_[0] += self.eta * (y - output).mean()
            self.losses_.append(_cost(output, y))
        return self


def wraps_a_class(X, y, lr, steps):
    return _Model(lr, steps).fit(X, y)


def scales_to_the_unit_range(X, y, lr, steps):
    for j in range(X.shape[1]):
        X[:, j] = (X[:, j] - X[:, j].min()) / (X[:, j].max() - X[:, j].min())
    return _Model(lr, steps).fit(X, y).w_


def only_centres(X, y, lr, steps):
    return _Model(lr, steps).fit(X - X.mean(axis=0), y).w_


def divides_by_the_mean_size(X, y, lr, steps):
    """undecided"""
    return _Model(lr, steps).fit(X / np.abs(X).mean(axis=0), y).w_


def divides_by_the_largest(X, y, lr, steps):
    return _Model(lr, steps).fit(X / np.abs(X).max(axis=0), y).w_


def starts_at_the_base_rate(X, y, lr, steps):
    w, b, path = np.zeros(X.shape[1]), math.log(y.mean() / (1 - y.mean())), []
    for _ in range(steps):
        error = _sigmoid(X @ w + b) - y
        w, b = w * (1 - lr * 0.05) - lr * X.T @ error / len(y), b - lr * error.mean()
        path.append(w)
    return w, b, np.array(path)


def numerical_gradient(X, y, lr, steps):
    theta = np.zeros(X.shape[1] + 1)
    for _ in range(steps):
        theta -= lr * optimize.approx_fprime(
            theta, lambda t: np.mean(np.logaddexp(0, (1 - 2 * y) * (X @ t[1:] + t[0]))), 1e-6
        )
    return theta


def line_search(X, y, lr, steps):
    A = np.c_[X, np.ones(len(X))]
    theta = np.zeros(A.shape[1])
    for _ in range(steps):
        slope, size = A.T @ (_sigmoid(A @ theta) - y) / len(y), 8 * lr
        now = _cost(_sigmoid(A @ theta), y)
        while _cost(_sigmoid(A @ (theta - size * slope)), y) > now - size * slope @ slope / 2:
            size /= 2
        theta = theta - size * slope
    return theta


def clips_the_gradient(X, y, lr, steps):
    A = np.c_[X, np.ones(len(X))]
    theta = np.zeros(A.shape[1])
    for _ in range(steps):
        theta -= lr * np.clip(A.T @ (_sigmoid(A @ theta) - y) / len(y), -0.1, 0.1)
    return theta


def soft_thresholds(X, y, lr, steps, l1=0.02):
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        error = _sigmoid(X @ w + b) - y
        w, b = w - lr * X.T @ error / len(y), b - lr * error.mean()
        w = np.sign(w) * np.maximum(np.abs(w) - lr * l1, 0)
    return w, b


def weights_the_positives(X, y, lr, steps):
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        error = (_sigmoid(X @ w + b) - y) * np.where(y == 1, 3.0, 1.0)
        w, b = w - lr * X.T @ error / len(y), b - lr * error.mean()
    return w, b


def softmax_with_ones(X, y, eta, n_epochs):
    A, classes = np.c_[np.ones(len(X)), X], np.unique(y)
    Y, Theta = y[:, None] == classes, np.random.randn(A.shape[1], len(classes))
    for _ in range(n_epochs):
        slope = A.T @ (special.softmax(A @ Theta, axis=1) - Y) / len(A)
        Theta = Theta - eta * (slope + 0.01 * np.r_[np.zeros((1, len(classes))), Theta[1:]])
    return Theta


def newton(X, y, max_iter=25):
    A = np.c_[np.ones(len(X)), X]
    beta = np.zeros(A.shape[1])
    for _ in range(max_iter):
        p = _sigmoid(A @ beta)
        beta += np.linalg.solve(A.T * (p * (1 - p)) @ A, A.T @ (y - p))
    return beta


def scipy_minimises(X, y):
    def loss(t):
        return np.logaddexp(0, (1 - 2 * y) * (X @ t[:-1] + t[-1])).sum() + t[:-1] @ t[:-1] / 2

    return optimize.minimize(loss, np.zeros(X.shape[1] + 1)).x


def numbers_inside(X, y):
    return _Model(0.1, 300).fit(X, y).w_


def rate_inside(X, y, epochs):
    return _Model(0.05, epochs).fit(X, y).w_


def numbers_inside_without_sigmoid(X, y):
    """sigmoid_missing"""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(2000):
        error = X @ w + b - y
        w, b = w - 0.01 * X.T @ error / len(y), b - 0.01 * error.mean()
    return w, b


def numbers_inside_and_climbs(X, y):
    """wrong_sign"""
    return _Model(-0.01, 500).fit(X, y).w_


def numbers_inside_and_intercept_stuck(X, y):
    """intercept_missing"""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(3000):
        w -= 0.1 * X.T @ (_sigmoid(X @ w + b) - y) / len(y)
    return w, b


def rate_inside_and_sums_the_intercept(X, y, epochs=100):
    """sum_for_mean"""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(epochs):
        error = _sigmoid(X @ w + b) - y
        w, b = w - 0.01 * X.T @ error / len(y), b - 0.01 * error.sum()
    return w, b


def matrices_that_sum(dataMatIn, classLabels, alpha=0.001, maxCycles=500):
    """sum_for_mean"""
    return matrices(dataMatIn, classLabels, alpha * len(dataMatIn), maxCycles)


def columns_count_the_wrong_axis(X, Y, num_iterations, learning_rate):
    """wrong_count"""
    w, b, m = np.zeros((X.shape[1], 1)), 0, X.shape[1]
    for _ in range(num_iterations):
        error = _sigmoid(w.T @ X.T + b) - Y
        w, b = w - learning_rate * X.T @ error.T / m, b - learning_rate * error.sum() / m
    return w, b


def labels_made_a_column(X, y, lr, steps):
    """broadcast"""
    y, w, b = y.reshape(-1, 1), np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        error = _sigmoid(X @ w + b) - y
        w, b = w - lr * (X.T @ error).mean(axis=1) / len(y), b - lr * error.mean()
    return w, b


def intercept_for_every_row(X, y, lr, steps):
    """broadcast"""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        error = _sigmoid(X @ w + b) - y
        w, b = w - lr * X.T @ error / len(y), b - lr * error / len(y)
    return w, b


def intercept_lost_in_a_helper(X, y, lr, steps):
    """intercept_missing"""

    def update(w, b):
        error = _sigmoid(X @ w + b) - y
        w -= lr * X.T @ error / len(y)
        b -= lr * error.mean()

    w, b = np.random.rand(X.shape[1]), random.random()
    for _ in range(steps):
        update(w, b)
    return w, b


def intercept_outside_the_sigmoid(X, y, lr, steps):
    """intercept_outside"""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        error = _sigmoid(X @ w) + b - y
        w, b = w - lr * X.T @ error / len(y), b - lr * error.mean()
    return w, b


def score_without_its_brackets(X, y, lr, steps):
    """intercept_subtracted"""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        error = 1 / (1 + np.exp(-X @ w + b)) - y
        w, b = w - lr * X.T @ error / len(y), b - lr * error.mean()
    return w, b


def penalty_summed_over_the_weights(X, y, lr, steps):
    """unexplained"""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        error = _sigmoid(X @ w + b) - y
        w, b = w - lr * (X.T @ error / len(y) + 0.1 * w.sum()), b - lr * error.mean()
    return w, b


def intercept_updated_after_the_loop(X, y, lr, steps):
    """intercept_missing"""
    w, b, error = np.zeros(X.shape[1]), 0.0, 0 * y
    for _ in range(steps):
        error = _sigmoid(X @ w + b) - y
        w -= lr * X.T @ error / len(y)
    return w, b - lr * error.mean()


def ones_column_skipped(X, y, lr, steps):
    """intercept_missing"""
    A, theta = np.c_[np.ones(len(X)), X], np.zeros(X.shape[1] + 1)
    for _ in range(steps):
        theta[1:] -= lr * (A.T @ (_sigmoid(A @ theta) - y))[1:] / len(y)
    return theta


def last_feature_skipped(X, y, lr, steps):
    """weight_skipped"""
    A, theta = np.c_[np.ones(len(X)), X], np.zeros(X.shape[1] + 1)
    for _ in range(steps):
        error = _sigmoid(A @ theta) - y
        for j in range(X.shape[1]):
            theta[j] -= lr * np.mean(error * A[:, j])
    return theta


def only_the_last_row_counts(X, y, lr, steps):
    """rows_ignored"""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        for row, label in zip(X, y, strict=True):
            error = _sigmoid(row @ w + b) - label
            dw, db = error * row, error
        w, b = w - lr * dw / len(y), b - lr * db / len(y)
    return w, b


def absolute_error(X, y, lr, steps):
    """error_wrong"""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        error = np.abs(_sigmoid(X @ w + b) - y)
        w, b = w - lr * X.T @ error / len(y), b - lr * error.mean()
    return w, b


def half_the_loss(X, y, lr, steps):
    """signed_labels"""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        error = y * (1 - _sigmoid(X @ w + b))
        w, b = w + lr * X.T @ error / len(y), b + lr * error.mean()
    return w, b


def sigmoid_with_a_minus(X, y, lr, steps):
    """sigmoid_wrong"""
    w, b = np.random.randn(X.shape[1]), 0.1
    for _ in range(steps):
        error = 1 / (1 - np.exp(-(X @ w + b))) - y
        w, b = w - lr * X.T @ error / len(y), b - lr * error.mean()
    return w, b


def standardises_and_climbs(X, y, lr, steps):
    """wrong_sign"""
    return _Model(-lr, steps).fit((X - X.mean(axis=0)) / X.std(axis=0), y)


def rows_that_climb(X, y, lr, epochs):
    """wrong_sign"""
    return shuffles_in_place(X, y, -lr, epochs)


def rows_with_the_sigmoid_twice(X, y, lr, epochs):
    """sigmoid_twice"""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(epochs):
        for i in np.random.permutation(len(y)):
            error = _sigmoid(_sigmoid(X[i] @ w + b)) - y[i]
            w, b = w - lr * error * X[i], b - lr * error
    return w, b


def always_the_first_batch(X, y, lr, epochs, batch_size=20):
    """rows_ignored"""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(epochs):
        for _ in range(0, len(y), batch_size):
            rows, labels = X[:batch_size], y[:batch_size]
            error = _sigmoid(rows @ w + b) - labels
            w, b = w - lr * rows.T @ error / len(rows), b - lr * error.mean()
    return w, b


def penalty_is_a_number(X, y, lr, steps, lam=0.1):
    """unexplained"""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        error = _sigmoid(X @ w + b) - y
        w, b = w - lr * (X.T @ error / len(y) + lam * np.sum(w**2)), b - lr * error.mean()
    return w, b


def softmax_without_a_shift(X, y, lr, steps):
    """overflow"""
    Y = np.eye(len(set(y)))[y.astype(int)]
    W, b = np.zeros((X.shape[1], Y.shape[1])), np.zeros((1, Y.shape[1]))
    for _ in range(steps):
        e = np.exp(X @ W + b)
        error = e / e.sum(axis=1, keepdims=True) - Y
        W, b = W - lr * X.T @ error / len(y), b - lr * error.mean(axis=0)
    return W, b


def softmax_with_one_intercept_gradient(X, y, lr, steps):
    """intercept_missing"""
    Y = np.eye(len(set(y)))[y.astype(int)]
    W, b = np.zeros((X.shape[1], Y.shape[1])), np.zeros(Y.shape[1])
    for _ in range(steps):
        error = special.softmax(X @ W + b, axis=1) - Y
        W, b = W - lr * X.T @ error / len(y), b - lr * error.sum() / len(y)
    return W, b


def given_examples_in_columns(w, b, X, Y, num_iterations, learning_rate):
    for _ in range(num_iterations):
        error = _sigmoid(np.dot(w.T, X) + b) - Y
        w, b = w - learning_rate * X @ error.T / X.shape[1], b - learning_rate * error.mean()
    return {"w": w, "b": b}


def given_columns_and_counts_features(w, b, X, Y, num_iterations, learning_rate):
    """wrong_count"""
    for _ in range(num_iterations):
        error, m = _sigmoid(np.dot(w.T, X) + b) - Y, X.shape[0]
        w, b = w - learning_rate * X @ error.T / m, b - learning_rate * error.sum() / m
    return {"w": w, "b": b}


def given_a_column_to_start_from(X, y, theta, alpha, num_iters):
    for _ in range(num_iters):
        theta = theta - alpha * X.T @ (_sigmoid(X @ theta) - y.reshape(-1, 1)) / len(y)
    return theta


def given_data_frames(X, y, lr, epochs):
    X, y = np.c_[np.ones(len(X)), X.values], y.values
    w = np.zeros(X.shape[1])
    for _ in range(epochs):
        w -= lr * X.T @ (_sigmoid(X @ w) - y) / len(y)
    return w


def bias_gradient_of_the_last_row(X, y, alpha, num_iters):
    """rows_ignored"""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(num_iters):
        dj_dw = np.zeros_like(w)
        for row, label in zip(X, y, strict=True):
            dj_db = _sigmoid(row @ w + b) - label
            dj_dw += dj_db * row
        w, b = w - alpha * dj_dw / len(y), b - alpha * dj_db / len(y)
    return w, b


def newton_climbs(X, y, max_iter=20):
    """wrong_sign"""
    X, beta = np.c_[X, np.ones(len(X))], np.zeros(X.shape[1] + 1)
    for _ in range(max_iter):
        p = _sigmoid(X @ beta)
        beta -= np.linalg.solve((X.T * p * (1 - p)) @ X, X.T @ (y - p))
    return beta


def given_lists(X, y, l_rate, n_epoch):
    coef = [0.0] * (len(X[0]) + 1)
    for _ in range(n_epoch):
        for features, label in zip(X, y, strict=True):
            row = [1.0] + features  # noqa: RUF005
            error = label - _sigmoid(np.dot(coef, row))
            coef = [c + l_rate * error * value for c, value in zip(coef, row, strict=True)]
    return coef


def size_of_the_error_for_the_bias(X, y, eta, n_iter):
    """wrong_sign"""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(n_iter):
        errors = y - _sigmoid(X @ w + b)
        w, b = w + eta * X.T @ errors / len(y), b + eta * np.abs(errors).mean()
    return w, b


def labels_inside_the_sigmoid(X, y, lr, steps):
    """error_wrong"""
    X, w = np.c_[np.ones(len(X)), X], np.zeros(X.shape[1] + 1)
    for _ in range(steps):
        w -= lr * X.T @ _sigmoid(X @ w - y) / len(y)
    return w

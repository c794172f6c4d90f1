"""The loss of each row, and its derivatives in the row's scores. Scores are (n, k)."""

import numpy as np

from .arrays import Indices, Matrix, Theta, Vector
from .problem import Link
from .rows import Features

# Past this score a probability rounds to 1, and a wrong row's loss to the score itself.
CERTAIN = 40.0


def scores(X: Features, theta: Theta) -> Matrix:
    """Stored column by column, because NumPy is slow at sums and maxima along short rows."""
    W = theta[:-1]
    z = (W.T @ X.T).T if isinstance(X, np.ndarray) else np.asfortranarray(X @ W)
    return np.asarray(z + theta[-1])


def targets(y: Indices, n_outputs: int) -> Matrix:
    """Labels as the probabilities that a perfect model would give."""
    if n_outputs == 1:
        return y.astype(np.float64)[:, None]
    return np.asarray(np.arange(n_outputs)[:, None] == y, dtype=np.float64).T


def sigmoid(z: Matrix) -> Matrix:
    with np.errstate(over="ignore"):  # 1 / (1 + inf) is the right answer
        return np.asarray(1 / (1 + np.exp(-z)))


def softplus(z: Matrix) -> Matrix:
    return np.asarray(np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z))))


def outputs(link: Link, z: Matrix) -> Matrix:
    """The sigmoid of each score, or the softmax of each row."""
    if link != "multinomial":
        return sigmoid(z)
    shifted = np.exp(z - z.max(axis=1, keepdims=True))
    return np.asarray(shifted / shifted.sum(axis=1, keepdims=True))


def class_probabilities(link: Link, z: Matrix) -> Matrix:
    """(n, classes). One-vs-rest is normalised over the classes, as scikit-learn does."""
    return np.exp(log_class_probabilities(link, z))


def log_class_probabilities(link: Link, z: Matrix) -> Matrix:
    if link == "binary":
        return -softplus(np.hstack([z, -z]))
    if link == "ovr":
        z = -softplus(-z)
    shifted = z - z.max(axis=1, keepdims=True)
    # Summing all but the largest term keeps the digits of a loss that is nearly zero.
    others = np.exp(shifted)
    others[np.arange(len(z)), shifted.argmax(axis=1)] = 0
    return np.asarray(shifted - np.log1p(others.sum(axis=1, keepdims=True)))


def predictions(z: Matrix) -> Indices:
    return (z[:, 0] > 0).astype(np.intp) if z.shape[1] == 1 else np.asarray(z.argmax(axis=1))


def sigmoid_losses(z: Matrix, y: Indices) -> Matrix:
    """(n, k): the loss of each output's own two-class problem."""
    return softplus(z * (1 - 2 * targets(y, z.shape[1])))


def row_losses(link: Link, z: Matrix, y: Indices) -> Vector:
    if link == "multinomial":
        return np.asarray(-log_class_probabilities(link, z)[np.arange(len(y)), y])
    return np.asarray(sigmoid_losses(z, y).sum(axis=1))


def residuals(link: Link, z: Matrix, y: Indices) -> Matrix:
    """The derivative of each row's loss in its scores."""
    return losses_and_residuals(link, z, y)[1]


def losses_and_residuals(link: Link, z: Matrix, y: Indices) -> tuple[Vector, Matrix]:
    """`row_losses` and `residuals` from one exponential, with all their digits even near zero."""
    wanted = targets(y, z.shape[1])
    if link == "multinomial":
        shifted = z - z.max(axis=1, keepdims=True)
        others = np.exp(shifted)
        own = others * wanted
        others -= own
        rest, mine = others.sum(axis=1), own.sum(axis=1)
        loss = np.log1p(rest + (mine - 1)) - (shifted * wanted).sum(axis=1)
        return loss, (others - wanted * rest[:, None]) / (rest + mine)[:, None]
    sign = 1 - 2 * wanted
    wrong = z * sign
    odds = np.exp(np.minimum(wrong, CERTAIN))
    loss = np.maximum(np.log1p(odds), wrong)
    return loss[:, 0] if link == "binary" else loss.sum(axis=1), sign * odds / (1 + odds)


def sigmoid_slopes(z: Matrix) -> Matrix:
    """p (1 - p), with all its digits near p = 1 too."""
    small = np.exp(-np.abs(z))
    return np.asarray(small / (1 + small) ** 2)

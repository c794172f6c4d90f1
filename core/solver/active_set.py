"""Newton's step under an L1 penalty: a quadratic plus absolute values, minimised exactly."""

import numpy as np

from ..arrays import Matrix, Vector
from .cholesky import Cholesky


def lasso_step(matrix: Matrix, gradient: Vector, weights: Vector, l1: Vector) -> Vector:
    """The v that minimises gradient·v + v·matrix·v / 2 + l1·|weights + v|.

    With the signs fixed this is a linear system. Weights that reach zero on the way to its solution
    are dropped; once it is reached, those that the penalty cannot hold at zero are let in.
    """
    step, signs, unpenalised = np.zeros_like(weights), np.sign(weights), l1 == 0
    unit = np.sqrt(np.maximum(matrix.diagonal(), np.finfo(np.float64).tiny))
    slope, faces = gradient, set()
    for _ in range(100 + 10 * len(weights)):
        active = np.flatnonzero((signs != 0) | unpenalised)
        face, pull = matrix[active][:, active], (slope + l1 * signs)[active]
        now = weights[active] + step[active]
        move = Cholesky.of(face).solve(-pull)
        crossing = (signs[active] * (now + move) < 0) & ~unpenalised[active]
        if crossing.any():
            move, dropped = _stop_at_zero(face, pull, now, move, crossing)
            step[active] += move
            step[active[dropped]] = -weights[active[dropped]]
            signs[active[dropped]] = 0
        else:
            step[active] += move
        slope = gradient + matrix @ step
        if crossing.any():
            continue
        excess = np.where((signs != 0) | unpenalised, 0, np.abs(slope) - l1 * (1 + 1e-14)) / unit
        entering = np.argsort(-excess)[: min(int((excess > 0).sum()), max(len(active), 16))]
        # Only rounding can lead back to the same signs.
        if not len(entering) or signs.tobytes() in faces:
            break
        faces.add(signs.tobytes())
        signs[entering] = -np.sign(slope[entering])
    return step


def _stop_at_zero(
    face: Matrix, pull: Vector, now: Vector, move: Vector, crossing: np.ndarray
) -> tuple[Vector, np.ndarray]:
    """The best of a few shorter moves that change no sign, and the weights it leaves at zero."""
    reach = np.full(len(now), np.inf)
    reach[crossing] = np.abs(now[crossing] / move[crossing])
    shares = np.array([reach.min(), 1, 0.5, 0.25, 0.1, 0.01])
    dropped = reach <= shares[:, None]
    moves = np.where(dropped, -now, shares[:, None] * move)
    best = np.argmin(moves @ pull + np.einsum("ij,ij->i", moves @ face, moves) / 2)
    return moves[best], dropped[best]

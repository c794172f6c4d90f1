"""Adding the same to every class's weights changes no probability: the penalty picks the shift."""

import numpy as np

from ..arrays import Theta
from ..problem import Problem


def centred(problem: Problem, theta: Theta) -> Theta:
    """Summing to zero over the classes, wherever that cannot raise the objective. In place."""
    if problem.link == "multinomial":
        part = theta[-1:] if problem.l1 else theta
        part -= part.sum(axis=1, keepdims=True) / theta.shape[1]
    return theta


def best_shifted(problem: Problem, theta: Theta, step: Theta) -> Theta:
    """`step`, shifted to end where a penalty with an L1 term is least. In place.

    A weak penalty's pull along the shift is lost in the gradient's rounding, so it is solved apart.
    Where L1 alone leaves a choice, the shift is the one nearest to a sum of zero.
    """
    if problem.link != "multinomial":
        return step
    W, k = theta[:-1] + step[:-1], theta.shape[1]
    ratio = problem.l1 / problem.l2 if problem.l2 else 1e300
    # The minimum is at a kink or at a smooth piece's own minimum, and it is the median of them all.
    smooth = W.mean(axis=1, keepdims=True) + ratio * np.arange(-k, k + 1, 2) / k
    shift = np.sort(np.hstack([W, smooth]), axis=1)[:, [k]]
    step[:-1] = np.where(W == shift, -theta[:-1], step[:-1] - shift)
    return step

"""A quick look at a candidate, with no Hessian, to choose those that are worth a close one."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Theta
from .data import Data, slope_in_units
from .objective import Objective
from .point import Point


class Look(NamedTuple):
    left: float
    """The log of what no penalty can cancel, beside the size of the rows' own slopes."""
    spread: float
    """The mean square of those slopes."""


def of_term(data: Data, term: Objective, theta: Theta) -> Look:
    slope, spread = data.loss_gradient_and_spread(term, theta)
    left = left_over(data, term, theta, slope, any_scale=term.scaling == "none")
    result = math.log(left + 1e-300) / 2 - math.log(spread + 1e-300) / 2
    return Look(result if spread > 1e-30 and math.isfinite(result) else math.inf, spread)


def of_point(point: Point) -> float:
    return left_over(point.data, point.objective, point.theta, point.slope, any_scale=False)


def left_over(data: Data, term: Objective, theta: Theta, slope: Theta, *, any_scale: bool) -> float:
    """What no penalty can cancel of `slope`, as a sum of squares on standardised features.

    With `any_scale`, the penalty may be on those too.
    """
    standard = data.standard(term, centred=bool(theta[-1].any()))
    pulls = _pulls(theta)
    columns = [slope_in_units(standard, pull) for pull in (*pulls, *map(np.sign, pulls))]
    if any_scale:
        pulls = _pulls(standard.from_file_units(theta))
        columns += [*pulls, *map(np.sign, pulls)]
    # A weight of zero may be held there, by an L1 penalty or because it is not trained.
    used, slope, best = theta != 0, slope_in_units(standard, slope), math.inf
    masks = [(used, 1)]
    # An intercept may also come from a change of units alone, and then has no equation.
    if term.scaling != "weights" and used[:-1].sum() > 2:
        masks.append((np.vstack([used[:-1], np.zeros_like(used[-1])]), 4))
    for mask, handicap in masks:
        for column in columns:
            along = column[mask] / max(float(np.linalg.norm(column[mask])), 1e-300)
            rest = slope[mask] - min(slope[mask] @ along, 0) * along
            best = min(best, handicap * float(rest @ rest))
    return best


def _pulls(theta: Theta) -> list[Theta]:
    """Those of an L2 penalty, without the intercept and with it."""
    return [np.vstack([theta[:-1], 0 * theta[-1]]), theta]

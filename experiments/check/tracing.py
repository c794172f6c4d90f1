"""The weights after each of the first few steps, from a call for each count of steps."""

from itertools import takewhile

import numpy as np

from ...core.arrays import Theta
from ...core.explain.data import Data
from .calling import SMALL_LR
from .program import Program, bounded
from .readings import Reading
from .updates import Path

STEPS = 6
# A step this short leaves the start as it is. Zero might be refused, or taken for "not set".
NO_LR = 1e-25
# Long steps reach weights at which losses differ, and keep float32 rounding small beside them.
FIRST_MOVE, LONGEST_LR = 0.5, 0.7


def start_of(program: Program, data: Data, reading: Reading) -> Theta | None:
    for steps in range(3 if program.takes_lr else 1):
        if (theta := program.weights(data, reading, NO_LR, steps)) is not None:
            return np.where(np.abs(theta) < 1e-18, 0.0, theta)
    return None


def pace(program: Program, data: Data, reading: Reading, lead: int = 0) -> float | None:
    """The largest change of a weight in one step, for each unit of the step size."""
    lr, steps = SMALL_LR / (1 + lead), lead + 2
    moved = program.weights(data, reading, lr, steps)
    still = None if moved is None else program.weights(data, reading, NO_LR, steps)
    if moved is not None and still is None:  # it refuses so short a step
        still, lr = program.weights(data, reading, lr / 2, steps), lr / 2
    if moved is None or still is None or not np.isfinite(moved - still).all():
        return None
    change = np.abs(moved - still)
    # A returned loss may have been read as the intercept, but that only shortens the step.
    return float(change.max() * (change.max() > 1e-18) / lr / steps)


def lr_for(speed: float) -> float:
    return float(f"{min(FIRST_MOVE / max(speed, 1e-9), LONGEST_LR):.2g}")


def trace(program: Program, data: Data, reading: Reading, lead: int = 0) -> Path | None:
    """A loop that runs once too often or too seldom, or stops early, gives the same path."""
    if (speed := pace(program, data, reading, lead)) is None:
        return None
    lr = lr_for(speed) / (1 + lead / 4) if program.takes_lr else 1.0
    thetas = [program.weights(data, reading, lr, lead + steps) for steps in range(STEPS + 1)]
    if thetas[1] is not None and not lead:
        thetas.insert(0, start_of(program, data, reading))
    kept: list[Theta] = []
    for theta in takewhile(bounded, (theta for theta in thetas if theta is not None)):
        if not (kept and np.allclose(theta, kept[-1], 1e-14, 1e-18)):
            kept.append(theta)
    return Path(data, lr, np.array(kept), reading.intercept != "none") if kept else None

"""Direct tests, each of one thing, that need no knowledge of the code's update."""

import numpy as np

from ...core.explain.data import Data
from ...core.rows import Rows
from .calling import SMALL_LR, Setup
from .probes import resized
from .program import Program, dense
from .readings import Reading
from .rules import textbook
from .tracing import start_of
from .updates import Path, Update


def repeats(program: Program, setup: Setup) -> bool:
    """Whether a call gives the same weights again, in spite of random starts and kept state."""
    one, two = (
        program.weights(data, setup.readings[0], SMALL_LR, setup.lead + 2)
        for data in (setup.probe, _changed(setup.probe))
    )
    return one is None or two is None or np.allclose(one, two, 1e-5, 1e-9, equal_nan=True)


def climbs(program: Program, setup: Setup) -> bool:
    reading, probe = setup.readings[0], setup.probe
    start, end = start_of(program, probe, reading), program.weights(probe, reading, SMALL_LR, 20)
    if start is None or end is None or not np.isfinite(end).all():
        return False
    move, slope = end - start, textbook(reading.outputs).gradient(probe, start)
    return bool(np.vdot(move, slope) > 0.5 * np.linalg.norm(move) * np.linalg.norm(slope))


def overflows(program: Program, setup: Setup, reading: Reading, update: Update) -> bool:
    """Whether scores in the thousands, as on unscaled features, silently spoil the weights.

    Code that raises instead, as `math.exp` does, is held to it only on the user's own data.
    """
    probe, lr = setup.probe, update.path.lr
    if update.rule.objective.scaling == "none":
        probe = _changed(probe, times=3000)
    else:
        lr *= 3000
    theta = program.weights(probe, reading, lr, setup.lead + 3)
    return theta is not None and not np.isfinite(theta).all()


def stays(program: Program, setup: Setup) -> bool:
    """Whether more steps change nothing, even with enough of them and of rows for any batch."""
    probe, reading = resized(setup.probe, 1024), setup.readings[0]
    more = program.affordable(probe, reading, 0.1, 200)
    few, many = (program.weights(probe, reading, 0.1, setup.lead + steps) for steps in (2, more))
    return few is None or many is None or np.array_equal(few, many)


def rescales(program: Program, setup: Setup) -> bool:
    """Whether it undoes a shift or a stretch of the features."""
    probe, reading = setup.probe, setup.readings[0]
    plain, shifted, stretched = (
        program.weights(data, reading, 0.1, setup.lead + 4)
        for data in (probe, _changed(probe, plus=2), _changed(probe, times=4))
    )
    if plain is None or not plain[:-1].any():
        return False
    # A vector's intercept may be at either end, and may be all that takes up the shift.
    return any(
        other is not None and np.isclose(plain, other * factor, 1e-4, 0).mean() > 0.6
        for other, factor in ((shifted, 1), (stretched, 1), (stretched, 4))
    )


def skips_a_weight(program: Program, setup: Setup) -> bool:
    """Whether one stays at its start, even under a gradient that no L1 penalty would hold back."""
    probe, reading = _changed(setup.probe, times=10, plus=30), setup.readings[0]
    start, end = start_of(program, probe, reading), program.weights(probe, reading, SMALL_LR, 3)
    if start is None or end is None or reading.intercept == "none" or reading.needs_ones:
        return False
    still = np.asarray(np.isclose(start, end, 1e-14, 1e-18).all(axis=1))
    return bool(
        still.sum() == 1 and (reading.intercept != "apart" or not still[-1])
    ) and not rescales(program, setup)


def moves_as_one(path: Path) -> bool:
    """Whether every feature's weight changes by the same amount."""
    moves = np.diff(path.thetas, axis=0)[:, 1:-1]  # either end may be the intercept
    return moves.shape[1] > 2 and bool(np.ptp(moves, axis=1).max() < 1e-5 * np.abs(moves).max())


def ignores_rows(program: Program, setup: Setup) -> bool:
    """Whether the labels in the middle have no effect, even if each step takes a single row."""
    probe, reading = setup.probe, setup.readings[0]
    middle, y = slice(probe.n_rows // 4, probe.n_rows * 2 // 3), probe.rows.y.copy()
    y[middle] = (y[middle] + 1) % probe.n_classes
    other = Data(Rows(probe.rows.X, y), probe.n_classes)
    for steps in (setup.lead + 3, setup.lead + probe.n_rows):
        one, two = (program.weights(data, reading, 0.1, steps) for data in (probe, other))
        if one is None or two is None or not np.array_equal(one, two):
            return False
    return True


def ignores_order(program: Program, setup: Setup) -> bool:
    """Whether the rows may come in any order, as they may when each step takes them all."""
    probe, reading = setup.probe, setup.readings[0]
    backwards = Data(Rows(dense(probe)[::-1].copy(), probe.rows.y[::-1].copy()), probe.n_classes)
    one, two = (program.weights(data, reading, 0.1, setup.lead + 3) for data in (probe, backwards))
    return one is not None and two is not None and np.allclose(one, two, 1e-5, 1e-7)


def _changed(data: Data, *, times: float = 1, plus: float = 0) -> Data:
    return Data(Rows(dense(data) * times + plus, data.rows.y), data.n_classes)

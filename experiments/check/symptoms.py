"""Direct tests, each of one thing, that need no knowledge of the code's update."""

import numpy as np

from ...core.explain.data import Data
from ...core.rows import Rows
from .calling import SMALL_LR, Setup
from .probes import resized
from .program import bounded, dense
from .readings import Reading
from .resting import Rest, Run, accounts
from .rules import textbook
from .tracing import LONGEST_LR, start_of
from .updates import Path, Update

USUAL_LR = 0.1


def repeats(setup: Setup) -> bool:
    """Whether a call gives the same weights again, in spite of random starts and kept state."""
    one, two = (setup.after(2, SMALL_LR, data) for data in (setup.probe, _changed(setup.probe)))
    return one is None or two is None or np.allclose(one, two, 1e-5, 1e-9, equal_nan=True)


def responds(setup: Setup) -> bool:
    """Whether the code takes a count of steps, and is not a finished fit whatever that is."""
    if not setup.program.takes_steps:
        return False
    short, long = (setup.after(steps, LONGEST_LR) for steps in (2, 3))
    if short is None or long is None or not np.array_equal(short, long):
        return True
    # Short of an optimum, it is a loop that ends too soon.
    return not (bounded(long) and accounts(setup.probe, {setup.likeliest: long})[0].left < 2e-3)


def climbs(setup: Setup) -> bool:
    start, end = start_of(setup.program, setup.probe, setup.likeliest), setup.after(20, SMALL_LR)
    if start is None or not bounded(end):
        return False
    move, slope = end - start, textbook(setup.likeliest.outputs).gradient(setup.probe, start)
    return bool(np.vdot(move, slope) > 0.5 * np.linalg.norm(move) * np.linalg.norm(slope))


def overflows(setup: Setup, reading: Reading, update: Update) -> bool:
    """Whether scores in the thousands, as on unscaled features, silently spoil the weights.

    Code that raises instead, as `math.exp` does, is held to it only on the user's own data.
    """
    probe, lr = setup.probe, update.path.lr
    if update.rule.objective.scaling == "none":
        probe = _changed(probe, times=3000)
    else:
        lr *= 3000
    theta = setup.after(3, lr, probe, reading)
    return theta is not None and not np.isfinite(theta).all()


def stays(setup: Setup) -> bool:
    """Whether more steps change nothing, even with enough of them and of rows for any batch."""
    probe = resized(setup.probe, 1024)
    more = setup.program.affordable(probe, setup.likeliest, USUAL_LR, 200)
    few, many = (setup.after(steps, USUAL_LR, probe) for steps in (2, more))
    return few is None or many is None or np.array_equal(few, many)


def rescales(setup: Setup) -> bool:
    """Whether it undoes a shift or a stretch of the features."""
    probes = setup.probe, _changed(setup.probe, plus=2), _changed(setup.probe, times=4)
    plain, shifted, stretched = (setup.after(4, USUAL_LR, data) for data in probes)
    if plain is None or not plain[:-1].any():
        return False
    # A vector's intercept may be at either end, and may be all that takes up the shift.
    return any(
        other is not None and np.isclose(plain, other * factor, 1e-4, 0).mean() > 0.6
        for other, factor in ((shifted, 1), (stretched, 1), (stretched, 4))
    )


def named_fault(setup: Setup, run: Run) -> Rest | None:
    """A scaler that the code does not use could make a faulty rule fit its end by chance."""
    named = run.named
    return named if named and (named.rule.objective.scaling == "none" or rescales(setup)) else None


def skips_a_weight(setup: Setup) -> bool:
    """Whether one stays at its start, even under a gradient that no L1 penalty would hold back."""
    probe, reading = _changed(setup.probe, times=10, plus=30), setup.likeliest
    if reading.intercept == "none" or reading.needs_ones:
        return False
    start, end = start_of(setup.program, probe, reading), setup.after(3, SMALL_LR, probe)
    if start is None or end is None:
        return False
    still = np.asarray(np.isclose(start, end, 1e-14, 1e-18).all(axis=1))
    is_the_intercept = reading.intercept == "apart" and still[-1]
    return still.sum() == 1 and not is_the_intercept and not rescales(setup)


def moves_as_one(path: Path) -> bool:
    """Whether every feature's weight changes by the same amount."""
    moves = np.diff(path.thetas, axis=0)[:, 1:-1]  # either end may be the intercept
    return moves.shape[1] > 2 and bool(np.ptp(moves, axis=1).max() < 1e-5 * np.abs(moves).max())


def ignores_rows(setup: Setup) -> bool:
    """Whether the labels in the middle have no effect, even if each step takes a single row."""
    probe = setup.probe
    middle, y = slice(probe.n_rows // 4, probe.n_rows * 2 // 3), probe.rows.y.copy()
    y[middle] = (y[middle] + 1) % probe.n_classes
    other = Data(Rows(probe.rows.X, y), probe.n_classes)
    for steps in (3, probe.n_rows):
        one, two = (setup.after(steps, USUAL_LR, data) for data in (probe, other))
        if one is None or two is None or not np.array_equal(one, two):
            return False
    return True


def ignores_order(setup: Setup) -> bool:
    """Whether the rows may come in any order, as they may when each step takes them all."""
    probe = setup.probe
    backwards = Data(Rows(dense(probe)[::-1].copy(), probe.rows.y[::-1].copy()), probe.n_classes)
    one, two = (setup.after(3, USUAL_LR, data) for data in (probe, backwards))
    return one is not None and two is not None and np.allclose(one, two, 1e-5, 1e-7)


def _changed(data: Data, *, times: float = 1, plus: float = 0) -> Data:
    return Data(Rows(dense(data) * times + plus, data.rows.y), data.n_classes)

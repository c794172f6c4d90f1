"""Code that takes batches: replay it on one batch, then see that many get somewhere."""

from dataclasses import replace

import numpy as np

from ...core.explain.candidates import LOSSES
from ...core.explain.data import Data
from ...core.messages import Cause
from . import faults
from .calling import Setup
from .inspection import Inspection
from .probes import PROBE_ROWS, resized, uniform, varied
from .program import Program, dense
from .readings import Reading
from .resting import ELSEWHERE, NOISE, left_at, long_runs
from .rules import Rule, rules
from .symptoms import ignores_order, named_fault, overflows, rescales
from .tracing import lr_for, pace, trace
from .updates import EXACT, OPTIMIZERS, Update, find_update, weighted_rules

# One of these is a single batch for any usual batch size, whether or not a short batch is kept.
BATCH_ROWS = (4, 1, 8, 16, 32, 64, 128, 256)


def in_batches(setup: Setup) -> Inspection | None:
    if (found := _single_batch(setup)) is None:
        return None
    reading, update = found
    size = update.path.data.n_rows
    causes = faults.of_update(update, setup.their_rows, batched=True)
    # Six varied rows matched nothing. On identical ones, = for += looks like a second division.
    if size == BATCH_ROWS[0] and any(cause.code == "divided_twice" for cause in causes):
        return Inspection((faults.LAST_ROW,), reading, update.rule)
    causes = causes or _of_zero_labels(setup.program, reading, update)
    inspection = Inspection(causes, reading, update.rule, update.strengths, update.optimizer, size)
    return inspection if causes else _on_many_batches(setup, inspection, update)


def _on_many_batches(setup: Setup, inspection: Inspection, update: Update) -> Inspection:
    program, reading, size = setup.program, inspection.reading, update.path.data.n_rows
    many = resized(setup.probe, PROBE_ROWS * (1 if size == 1 else 4))
    speed = pace(program, many, reading) or 0.0
    # Gradients zeroed once a pass make its length grow with the square of its batches.
    if update.optimizer == "plain":
        quarter = pace(program, Data(many.rows[: many.n_rows // 4], many.n_classes), reading)
        if quarter and speed > 8 * quarter:
            return inspection.because(faults.NEVER_ZEROED)
    strengths, theirs = update.strengths.copy(), update.strengths.copy()
    strengths[0] = _strength_among_batches(program, reading, update, many.n_rows)
    over_all_rows = strengths[0] < 2 * theirs[0] * size / many.n_rows and size < many.n_rows / 8
    theirs[0] = theirs[0] * size / setup.their_rows if over_all_rows else strengths[0]
    inspection = replace(inspection, strengths=theirs)
    lefts, intercept = [], update.path.intercept
    for run in long_runs(program, many, [reading], min(lr_for(speed), update.path.lr)):
        lefts.append(left_at(many, update.rule, run.sound.theta, strengths, intercept=intercept))
        if lefts[-1] < NOISE * (2 if len(lefts) >= 4 and not run.settled else 1):
            spoilt = overflows(setup, reading, update)
            return inspection.because(faults.OVERFLOW) if spoilt else inspection
        if run.settled and (named := named_fault(setup, run)):
            return replace(inspection, causes=faults.of_rule(named.rule), rule=named.rule)
        # Longer and gentler runs that get no nearer are not held back by noise or by time.
        if len(lefts) > 2 and min(lefts) > ELSEWHERE and 0.85 < lefts[-1] / lefts[-2] < 1.18:
            if ignores_order(setup):  # no batches: identical rows only hid its slip
                return Inspection((faults.RESTS_ELSEWHERE,), reading, update.rule)
            return inspection.because(faults.BATCHES)
    return inspection.because(faults.UNDECIDED)


def _of_zero_labels(program: Program, reading: Reading, update: Update) -> tuple[Cause, ...]:
    """On rows of the second class alone, the formulas for 0/1 and for ±1 labels agree."""
    one = update.path.data
    if one.n_classes > 2 or not one.rows.y.all():
        return ()
    if (path := trace(program, uniform(one.n_rows, one.n_features, 2, 0), reading)) is None:
        return ()
    if len(path.thetas) == 1:
        return faults.of_rule(Rule(update.rule.objective, LOSSES["signed_labels"]))
    again = find_update(path, rules(path.data, reading.outputs), ["plain"], EXACT)
    return faults.of_rule(again.rule) if again and again.rule.loss.code == "signed_labels" else ()


def _strength_among_batches(program: Program, reading: Reading, update: Update, n: int) -> float:
    """The L2 strength on n rows. One batch cannot show whether it is divided by a count of rows.

    On identical rows x, the loss moves w by x times what it moves b. The penalty does the rest.
    """
    own, one = float(update.strengths[0]), update.path.data
    if not own or OPTIMIZERS[update.optimizer].adaptive or reading.intercept == "none":
        return own
    data = uniform(n, one.n_features, one.n_classes, one.n_classes - 1)
    lr = lr_for(5 * (pace(program, data, reading) or 0.0))
    before, after = (program.weights(data, reading, lr, steps) for steps in (6, 7))
    if before is None or after is None or not np.isfinite(after).all():
        return own
    middle, move = (before + after) / 2, (before - after)[:, -1]
    w, error = middle[:-1, -1], update.rule.gradient(data, middle)[-1, -1]
    measured = (move[:-1] - dense(data)[0] * move[-1]) @ w / (w @ w) * error / move[-1]
    return float(measured) if measured < 0.7 * own else own


def _single_batch(setup: Setup) -> tuple[Reading, Update] | None:
    d, n_classes = setup.probe.n_features, setup.probe.n_classes
    probes = [uniform(n, d, n_classes, n_classes - 1) for n in BATCH_ROWS]
    # On identical rows, a step size that may change could stand in for any loss.
    steady = [name for name in OPTIMIZERS if name != "schedule"]
    # Centring turns identical rows into zeros.
    probes = [] if rescales(setup) else probes
    for probe in (varied(max(6, n_classes), d, n_classes), *probes):
        mixed, moved = probe.rows.y[0] == 0, False
        for reading in setup.readings[:4]:
            path = trace(setup.program, probe, reading, setup.lead)
            if path and len(path.thetas) > 4:
                moved, candidates = True, [*rules(probe, reading.outputs)]
                candidates += weighted_rules(path) if mixed else []
                if update := find_update(path, candidates, OPTIMIZERS if mixed else steady, EXACT):
                    return reading, update
        if moved and not mixed and probe.n_rows > 4:
            break  # these rows were enough for a batch
    return None

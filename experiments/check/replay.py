"""Is the code correct? Replay its steps; failing that, one batch's; or else see where it ends."""

import numpy as np

from . import faults, symptoms
from .batches import in_batches
from .calling import SMALL_LR, Setup, broadcast_evidence
from .ends import by_its_end
from .finished import inspect_finished
from .inspection import Inspection
from .probes import resized
from .readings import Reading
from .resting import carried
from .rules import rules, textbook
from .tracing import NO_LR, trace
from .updates import EXACT, Path, Update, find_update, first_step, weighted_rules


def inspect(setup: Setup) -> Inspection:
    program, stepwise = setup.program, symptoms.responds(setup)
    if stepwise and not symptoms.repeats(setup):
        inspection = by_its_end(setup, symptoms.USUAL_LR)
        clear = inspection.code == "correct" or not inspection.rule.sound
        return inspection if clear else inspection.because(faults.UNREPEATABLE)
    paths, found = _matched(setup) if stepwise else ([], None)
    # An intercept with an entry for each row is not read as one, and spoils the match.
    exact = found is not None and found[1].error < EXACT
    if not exact and setup.likeliest.intercept == "none" and program.takes_steps:
        start = program.call(setup.probe, NO_LR, setup.lead + 1)
        level = {place: array for place, array in start.items() if np.abs(array).max() < 1e-18}
        if evidence := broadcast_evidence(level, setup.probe, table=False):
            return setup.finding(faults.broadcast(evidence))
    if found:
        return _replayed(setup, *found)
    if stepwise and program.takes_lr:
        return _unmatched(setup, paths)
    return inspect_finished(setup)


def _matched(setup: Setup) -> tuple[list[Path], tuple[Reading, Update] | None]:
    paths, found = [], None
    for reading in setup.readings:
        if (path := trace(setup.program, setup.probe, reading, setup.lead)) is None:
            continue
        paths.append(path)
        if len(path.thetas) > 2:
            update = find_update(path, [*rules(path.data, reading.outputs), *weighted_rules(path)])
            if update and (found is None or update.error < found[1].error / 5):
                found = reading, update
            if found and found[1].error < EXACT:
                break
    return paths, found


def _replayed(setup: Setup, reading: Reading, update: Update) -> Inspection:
    program, probe, strengths = setup.program, setup.probe, update.strengths
    if program.takes_lr:
        causes = faults.of_update(update, setup.their_rows)
        still, moved = (setup.after(2, lr, reading=reading) for lr in (NO_LR, SMALL_LR))
        if still is not None and moved is not None and (still == moved).all():
            causes = (faults.LR_IGNORED, *(c for c in causes if c.code not in faults.OF_SIZE))
    else:
        causes = faults.of_update(update.at_own_rate(), setup.their_rows)
    if strengths.any():
        fewer = trace(program, resized(probe, probe.n_rows // 2), reading, setup.lead)
        if fewer and (again := find_update(fewer, [update.rule], [update.optimizer])):
            strengths = carried(strengths, again.strengths, setup)
    if not causes and symptoms.overflows(setup, reading, update):
        causes = (faults.OVERFLOW,)
    return Inspection(causes, reading, update.rule, strengths, update.optimizer)


def _unmatched(setup: Setup, paths: list[Path]) -> Inspection:
    if not paths:
        return setup.finding(faults.NOT_FINITE)
    if (longest := max(len(path.thetas) for path in paths)) <= 2 and symptoms.stays(setup):
        return setup.finding(faults.NO_UPDATE if longest == 1 else faults.SINGLE_STEP)
    if len(paths[0].thetas) > 2 and symptoms.moves_as_one(paths[0]):
        return setup.finding(faults.ONE_GRADIENT)
    if symptoms.ignores_rows(setup):
        return setup.finding(faults.ROWS_IGNORED)
    inspection = in_batches(setup)
    named = inspection is not None and inspection.code == "faulty"
    if not named and symptoms.skips_a_weight(setup):
        return setup.finding(faults.FROZEN_WEIGHT)
    inspection = inspection or by_its_end(setup, paths[0].lr * (1 + setup.lead / 4))
    # The first step shows a sum or a sign, whatever unknown optimizer follows it.
    opening = first_step(paths[0], textbook(setup.likeliest.outputs))
    if opening and not inspection.batch and inspection.reading == setup.likeliest:
        plain = faults.of_update(opening, setup.their_rows)
        if slips := [cause for cause in plain if cause.code in ("sum_for_mean", "wrong_sign")]:
            return inspection.because(*slips)
    # Under a scaler that is not known, right weights are far from the optimum too.
    vague = inspection.has("undecided", "unexplained", "batches")
    if vague and inspection.rule.objective.scaling == "none" and symptoms.rescales(setup):
        return inspection.because(faults.UNKNOWN_SCALING)
    return inspection

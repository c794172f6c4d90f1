"""Is the code correct? Replay its steps; failing that, one batch's; or else see where it ends."""

from dataclasses import replace

import numpy as np

from ...core.messages import Cause
from . import faults, symptoms
from .batches import in_batches
from .calling import SMALL_LR, Setup, broadcast_evidence
from .ends import by_its_end
from .finished import inspect_finished
from .inspection import Inspection
from .probes import resized
from .program import Program
from .readings import Reading
from .resting import carried
from .rules import rules, textbook
from .tracing import NO_LR, responds, trace
from .updates import EXACT, Path, Update, find_update, first_step, weighted_rules

UNPACED_LR = 0.1


def inspect(program: Program, setup: Setup, their_rows: int) -> Inspection:
    stepwise = responds(program, setup)
    if stepwise and not symptoms.repeats(program, setup):
        inspection = by_its_end(program, setup, their_rows, UNPACED_LR)
        unsure = replace(inspection, code="undecided", causes=(faults.UNREPEATABLE,))
        return inspection if inspection.code == "correct" or not inspection.rule.sound else unsure
    paths, found = _matched(program, setup) if stepwise else ([], None)
    # An intercept with an entry for each row is not read as one, and spoils the match.
    exact = found is not None and found[1].error < EXACT
    if not exact and setup.readings[0].intercept == "none" and program.takes_steps:
        start = program.call(setup.probe, NO_LR, setup.lead + 1)
        level = {place: array for place, array in start.items() if np.abs(array).max() < 1e-18}
        if evidence := broadcast_evidence(level, setup.probe, table=False):
            return _faulty(setup, faults.broadcast(evidence))
    if found:
        return _replayed(program, setup, *found, their_rows)
    if stepwise and program.takes_lr:
        return _unmatched(program, setup, paths, their_rows)
    return inspect_finished(program, setup, their_rows)


def _faulty(setup: Setup, cause: Cause) -> Inspection:
    return Inspection("faulty", (cause,), setup.readings[0], textbook(setup.readings[0].outputs))


def _matched(program: Program, setup: Setup) -> tuple[list[Path], tuple[Reading, Update] | None]:
    paths, found = [], None
    for reading in setup.readings:
        if (path := trace(program, setup.probe, reading, setup.lead)) is None:
            continue
        paths.append(path)
        if len(path.thetas) > 2:
            update = find_update(path, [*rules(reading.outputs), *weighted_rules(path)])
            if update and (found is None or update.error < found[1].error / 5):
                found = reading, update
            if found and found[1].error < EXACT:
                break
    return paths, found


def _replayed(
    program: Program, setup: Setup, reading: Reading, update: Update, their_rows: int
) -> Inspection:
    probe, strengths = setup.probe, update.strengths
    causes = faults.of_update(update if program.takes_lr else update.at_own_rate(), their_rows)
    still, moved = (program.weights(probe, reading, lr, setup.lead + 2) for lr in (NO_LR, SMALL_LR))
    if program.takes_lr and still is not None and moved is not None and (still == moved).all():
        causes = (faults.LR_IGNORED, *(c for c in causes if c.code not in faults.OF_SIZE))
    if strengths.any():
        fewer = trace(program, resized(probe, probe.n_rows // 2), reading, setup.lead)
        if fewer and (again := find_update(fewer, [update.rule], [update.optimizer])):
            strengths = carried(strengths, again.strengths, probe.n_rows, their_rows)
    if not causes and symptoms.overflows(program, setup, reading, update):
        causes = (faults.OVERFLOW,)
    found = (causes, reading, update.rule, strengths, update.optimizer)
    return Inspection("faulty" if causes else "correct", *found)


def _unmatched(program: Program, setup: Setup, paths: list[Path], their_rows: int) -> Inspection:
    likeliest = setup.readings[0]
    if not paths:
        return _faulty(setup, faults.NOT_FINITE)
    if (longest := max(len(path.thetas) for path in paths)) <= 2 and symptoms.stays(program, setup):
        return _faulty(setup, faults.NO_UPDATE if longest == 1 else faults.SINGLE_STEP)
    if len(paths[0].thetas) > 2 and symptoms.moves_as_one(paths[0]):
        return _faulty(setup, faults.ONE_GRADIENT)
    if symptoms.ignores_rows(program, setup):
        return _faulty(setup, faults.ROWS_IGNORED)
    inspection = in_batches(program, setup, their_rows)
    named = inspection is not None and inspection.code == "faulty"
    if not named and symptoms.skips_a_weight(program, setup):
        return _faulty(setup, faults.FROZEN_WEIGHT)
    inspection = inspection or by_its_end(
        program, setup, their_rows, paths[0].lr * (1 + setup.lead / 4)
    )
    # The first step shows a sum or a sign, whatever unknown optimizer follows it.
    opening = first_step(paths[0], textbook(likeliest.outputs))
    if opening and not inspection.batch and inspection.reading == likeliest:
        plain = faults.of_update(opening, their_rows)
        if slips := tuple(c for c in plain if c.code in ("sum_for_mean", "wrong_sign")):
            return replace(inspection, code="faulty", causes=slips)
    # Under a scaler that is not known, right weights are far from the optimum too.
    vague = {faults.UNDECIDED, faults.RESTS_ELSEWHERE, faults.BATCHES} & set(inspection.causes)
    if vague and inspection.rule.objective.scaling == "none" and symptoms.rescales(program, setup):
        return replace(inspection, code="undecided", causes=(faults.UNKNOWN_SCALING,))
    return inspection

"""Asks the two questions in turn, and gathers the answers."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ...core.explain import wording
from ...core.explain.data import Data
from ...core.explain.objective import Objective
from ...core.messages import Cause, Verdict
from ..worker import WorkerError
from . import faults
from .calling import Setup, Stuck, establish
from .convergence import EASIER, Ending, intended, run_to_the_end
from .inspection import Code, Inspection
from .material import Material
from .options import CheckOptions
from .program import Program, dense
from .replay import inspect
from .result import CodeCheck, FirstStep
from .tracing import start_of
from .updates import OPTIMIZERS

# Errors that a step too long for the data can cause in correct code.
NUMERICAL = re.compile(r"LinAlgError|\bnans?\b|isnan|diverge", re.IGNORECASE)
OVERFLOWS = re.compile("OverflowError|FloatingPointError|math domain|expected a positive input")


def examine(
    program: Program, material: Material, options: CheckOptions, show: Callable[[str], None]
) -> CodeCheck:
    try:
        show("loading your code")
        if not program.takes_steps and options.steps:
            material = replace(material, notes=(*material.notes, "It takes no count of steps."))
        material, inspection = _inspected(program, material, show)
    except Stuck as stuck:
        return _without_weights(program, material, stuck)
    except WorkerError as error:
        slow = program.answered and error.code == "timeout"  # it has answered once
        return _without_weights(program, material, Stuck(faults.stopped(error), faulty=not slow))

    material = material.for_reading(inspection.reading)
    data = material.data
    if options.C is not None and _may_have(inspection, options.C, data.n_rows):
        inspection = replace(inspection, strengths=np.array([1 / options.C / data.n_rows, 0, 0]))
    found = intended(inspection, data.n_rows)
    code, causes, first_step = inspection.code, inspection.causes, None
    if options.C is not None and code != "undecided":
        meant = replace(found, C=options.C, l1_ratio=0.0)
        if wrong := wording.causes(found, meant, data.n_rows):
            code, causes = "faulty", (*causes, *wrong)
    show("running it on your data")
    try:
        ending = run_to_the_end(program, inspection, material.split, data, options)
        first_step = _first_step(program, inspection, data, ending.lr)
    except WorkerError as error:
        ending = Ending(Verdict.FAILED, f"On your data it stopped: {error.message}")
        code, more = _of_a_failed_run(code, error)
        causes += more
    if ending.cause and code != "faulty":
        causes = (*causes, ending.cause)
    known = inspection.code == "correct" or inspection.optimizer is not None
    return CodeCheck(
        source=program.name,
        code=code,
        causes=causes,
        ending=ending,
        data=material.description,
        features=material.split.features,
        classes=material.split.classes,
        method=_method(inspection, found, data.n_rows) if known else None,
        objective=found if known else None,
        first_step=first_step,
        notes=(*material.notes, *_notes(program, inspection, material)),
    )


def _without_weights(program: Program, material: Material, stuck: Stuck) -> CodeCheck:
    ending = Ending(Verdict.FAILED, "It gave no weights to judge.")
    code: Code = "faulty" if stuck.faulty else "undecided"
    notes = tuple(_passed_over(program))
    return CodeCheck(program.name, code, stuck.causes, ending, material.description, notes=notes)


def _of_a_failed_run(code: Code, error: WorkerError) -> tuple[Code, tuple[Cause, ...]]:
    """The code passed on the probes, and stopped on the user's data."""
    stop, numerical = faults.stopped(error), bool(NUMERICAL.search(error.message))
    overflow = bool(OVERFLOWS.search(error.message))
    if numerical or overflow:
        stop = replace(stop, fix=f"{EASIER}, or lower the learning rate.")
    causes = (faults.OVERFLOW, stop) if overflow and code == "correct" else (stop,)
    return code if numerical or error.code == "timeout" else "faulty", causes


def _may_have(inspection: Inspection, C: float, n_rows: int) -> bool:
    """Only steps on all rows give the penalty exactly."""
    if inspection.optimizer and not inspection.batch:
        return False
    found = intended(inspection, n_rows)
    return inspection.rough or (not found.l1_ratio and math.isclose(found.C, C, rel_tol=0.25))


def _inspected(
    program: Program, material: Material, show: Callable[[str], None]
) -> tuple[Material, Inspection]:
    """In the first of the data's forms in which the code reads the labels rightly."""
    for feed in material.feeds:
        program.feed = feed
        suited, setup = _established(program, material)
        show("replaying its steps")
        inspection = inspect(setup)
        if not inspection.has("signed_labels"):
            break
    return suited, inspection


def _established(program: Program, material: Material) -> tuple[Material, Setup]:
    """On all the classes or, for code that has one sigmoid, on two of them."""
    if material.data.n_classes == 2:
        return material, establish(program, material.data)
    given, raised = program.feed, None
    try:
        setup = establish(program, material.data)
        if setup.likeliest.outputs > 1:
            return material, setup
    except Stuck as stuck:
        raised = stuck if stuck.causes[-1].code == "exception" else None
    program.feed, material = replace(given, label_type="float64"), material.two_classes()
    try:
        return material, establish(program, material.data)
    except Stuck as stuck:
        raise raised or stuck from None


def _first_step(
    program: Program, inspection: Inspection, data: Data, lr: float | None
) -> FirstStep | None:
    reading, objective = inspection.reading, inspection.rule.objective
    plain = inspection.optimizer in ("plain", "stale", None) and not inspection.batch
    if not (lr and plain and program.takes_steps) or objective.scaling == "penalty":
        return None
    if inspection.optimizer is None and inspection.code == "correct":
        return None
    start, moved = start_of(program, data, reading), program.weights(data, reading, lr, 1)
    if start is None or moved is None:
        return None
    wanted = intended(inspection, data.n_rows)
    slope = data.gradient(replace(wanted, scaling=objective.scaling), start)
    return FirstStep(lr, moved - start, -lr * slope)


def _method(inspection: Inspection, found: Objective, n_rows: int) -> str:
    optimizer = OPTIMIZERS[inspection.optimizer].words if inspection.optimizer else "it minimises"
    if inspection.batch:
        optimizer += ", a row at a time," if inspection.batch == 1 else ", in batches,"
    words = wording.describe(found)
    if inspection.code == "faulty":
        optimizer = f"faults aside, {optimizer}"
        words = f"the log loss, with{words.partition(', with')[2]}"
    strength = f" (λ = {1 / (found.C * n_rows):.4g})" if math.isfinite(found.C) else ""
    sentence = f"{optimizer}{' on' * bool(inspection.optimizer)} {words}{strength}."
    return sentence[0].upper() + sentence[1:]


def _notes(program: Program, inspection: Inspection, material: Material) -> Iterator[str]:
    reading, feed, given = inspection.reading, program.feed, material.feeds[0]
    yield from _passed_over(program)
    if filled := program.signature.filled:
        yield f"For parameters without a default it was given {', '.join(filled)}."
    if feed.labels == "signed":
        yield "It was given labels of -1 and +1, as in your data."
    if (feed.row_type, feed.container) != (given.row_type, given.container):
        yield f"It fails on the data as given, so it got {feed.container} ({feed.row_type})."
    if feed.turned and not given.turned:
        yield "It takes a column for each example, so it was given X as (d, n) and y as (1, n)."
    if reading.needs_ones:
        yield f"It expects the {reading.intercept} column of X to be ones, and was given that."
    if reading.intercept == "none" and np.ptp(dense(material.data), axis=0).all():
        yield "It has no intercept. If it expects a column of ones, add one to the data."
    if inspection.optimizer is None and inspection.code == "correct":
        yield "Its single steps could not be replayed, so it was judged by where it ends."
    if inspection.rough:
        yield "A weak penalty would not show there. If it has one, state it with --C."


def _passed_over(program: Program) -> Iterator[str]:
    if program.passed_over:
        yield f"Code outside the function failed, and was passed over: {program.passed_over[0]}."

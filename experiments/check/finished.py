"""Code whose steps cannot be replayed: `explain` judges the weights that it returns."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...core.arrays import Theta
from ...core.data.arrays import numbered
from ...core.errors import InputError
from ...core.explain.candidates import LOSSES
from ...core.explain.data import Data
from ...core.explain.identify import Identification, identify
from ...core.explain.weights import Weights
from ...core.messages import Cause
from . import faults
from .calling import Setup
from .inspection import Inspection
from .probes import resized
from .program import bounded
from .resting import accounts, carried
from .rules import Rule, textbook
from .symptoms import repeats
from .tracing import LONGEST_LR

MOST_STEPS, WEAK_PENALTY = 200, 1e-3


def inspect_finished(setup: Setup) -> Inspection:
    program, probe, likeliest = setup.program, setup.probe, setup.likeliest
    lr = program.signature.lr or LONGEST_LR / 2
    steps = max(program.signature.steps or MOST_STEPS, setup.lead)
    steps = program.affordable(probe, likeliest, lr, steps) if not setup.lead else steps
    ends = {r: end for r in setup.readings if bounded(end := program.weights(probe, r, lr, steps))}
    # Code that blows up may still show the direction of its first step.
    few = steps if likeliest in ends else setup.lead + 1
    if (cause := _of_other_labels(setup, lr, few)) and repeats(setup):
        return setup.finding(cause)
    if likeliest not in ends:
        return setup.finding(replace(faults.NOT_FINITE, code="undecided"))

    rests = sorted(accounts(probe, ends), key=lambda rest: rest.left)
    for reading in dict.fromkeys([*(rest.reading for rest in rests), *list(ends)[:2]]):
        if found := _identified(probe, ends[reading]):
            break
    else:
        return setup.finding(faults.NO_NUMBERS)
    objective, strengths = found.yardstick, _strengths(found)
    # Stopping early, and the size of the steps, both look like a weak penalty.
    rough = found.status != "identified" and strengths.sum() < WEAK_PENALTY
    strengths *= not rough
    rule = Rule(replace(objective, C=np.inf, l1_ratio=0.0), LOSSES[objective.loss])
    causes = faults.of_rule(rule)
    if found.status == "identified" and objective.intercept == "penalized":
        causes += (faults.INTERCEPT_PENALISED,)
    # Another objective may fit as well, and an unfinished descent is the weaker evidence.
    if causes and any(other.objective.loss == "logistic" for other in found.alternatives):
        return setup.finding(faults.NO_NUMBERS)
    fewer = resized(probe, probe.n_rows // 2)
    half = program.weights(fewer, reading, lr, steps) if strengths.any() else None
    if half is not None and (again := _identified(fewer, half)):
        strengths = carried(strengths, _strengths(again), setup)
    return Inspection(causes, reading, rule, strengths, rough=rough)


def _of_other_labels(setup: Setup, lr: float, steps: int) -> Cause | None:
    """The same seed gives the same start, so other labels show what the labels did."""
    probe, reading = setup.probe, setup.likeliest
    other = Data(replace(probe.rows, y=(probe.rows.y + 1) % probe.n_classes), probe.n_classes)
    zero, rule = np.zeros((probe.n_features + 1, reading.outputs)), textbook(reading.outputs)
    uphill = rule.gradient(probe, zero) - rule.gradient(other, zero)
    # A vector's intercept may be at either end.
    ends = setup.readings[: 1 + (reading.intercept == "first" and not reading.needs_ones)]
    cosines = []
    for reading in ends:
        end, twin = (setup.program.weights(data, reading, lr, steps) for data in (probe, other))
        if not (bounded(end) and bounded(twin)):
            return None
        if not (change := end - twin).any():
            return faults.NO_UPDATE
        if reading.intercept == "apart" and not change[-1].any():
            return faults.FROZEN_INTERCEPT
        cosines.append(np.vdot(change, uphill) / np.linalg.norm(change) / np.linalg.norm(uphill))
    return faults.UPHILL if max(cosines, key=abs) > 0.7 else None


def _identified(data: Data, theta: Theta) -> Identification | None:
    with suppress(InputError):
        found = identify(data, Weights("", theta[:-1].T, theta[-1]), numbered(data.n_features))
        if found.best and found.layout is found.as_given:
            return found
    return None


def _strengths(found: Identification) -> np.ndarray:
    o = found.yardstick
    return np.multiply([1 - o.l1_ratio, 0, o.l1_ratio], found.data.strength(o))

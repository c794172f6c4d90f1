"""Where long runs end on an easy problem: for code whose single steps cannot be predicted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Theta, Vector
from ...core.explain.data import Data
from .calling import Setup
from .program import Program, bounded
from .readings import Reading
from .rules import Rule, rules

# Step sizes, as multiples of one that suits the code, each with its steps.
LADDER = ((3.0, 60), (1.0, 400), (0.25, 3000), (0.04, 20_000), (0.005, 150_000))
RUN_SECONDS = 4.0
SAME_PLACE, FLAT = 0.03, 0.005
# Shares of the gradient left: at an optimum; within the noise of batches; clearly somewhere else.
AT_REST, NOISE, ELSEWHERE = 0.01, 0.1, 0.3


@dataclass(frozen=True)
class Rest:
    """Weights, and how much of a rule's gradient is left at them."""

    reading: Reading
    rule: Rule
    theta: Theta
    strengths: Vector
    """L2, L2 on the intercept, and L1: those that leave the least."""
    left: float
    """As a share of the gradient at zero."""
    left_unpenalised: float


@dataclass(frozen=True)
class Run:
    lr: float
    steps: int
    sound: Rest
    """The best account of it that has no fault; `unsound` is the best that has one."""
    unsound: Rest
    settled: bool
    """Whether the run before, with another step size, ended at the same weights."""

    @property
    def named(self) -> Rest | None:
        """The faulty rule at whose optimum it ended, if that is clear."""
        left = self.sound.left
        return (
            self.unsound
            if left > max(2 * AT_REST, 5 * self.unsound.left) and self.unsound.left < NOISE / 2
            else None
        )


def long_runs(
    program: Program, data: Data, readings: Sequence[Reading], lr: float, lead: int = 0
) -> Iterator[Run]:
    """Longer and gentler runs, while they stay quick."""
    before: dict[Reading, Theta] = {}
    step_seconds = 0.0
    for rung, (share, steps) in enumerate(LADDER):
        if step_seconds * steps > RUN_SECONDS:
            if rung > 1 and step_seconds * steps > 4 * RUN_SECONDS:
                return
            steps = max(int(RUN_SECONDS / step_seconds), LADDER[0][1])
        size, steps, ends = min(lr * share, 1.0), max(steps, lead), {}
        for reading in readings:
            if bounded(theta := program.weights(data, reading, size, steps)):
                ends[reading] = theta
        step_seconds = program.seconds / steps
        if ends:
            sound, unsound = accounts(data, ends)
            gap = np.linalg.norm(sound.theta - before.get(sound.reading, np.inf))
            yield Run(size, steps, sound, unsound, gap < SAME_PLACE * np.linalg.norm(sound.theta))
        before = ends


def accounts(data: Data, ends: dict[Reading, Theta]) -> tuple[Rest, Rest]:
    """The best without a fault, and with one. A less usual one must leave half as much."""
    best: dict[bool, Rest] = {}
    for reading, theta in ends.items():
        for rule in rules(data, reading.outputs):
            rest = at_rest(data, reading, rule, theta)
            if rule.objective.scaling == "penalty" and rest.left > rest.left_unpenalised / 10:
                continue  # without a penalty, scaling leaves the optimum where it is
            if rule.sound not in best or rest.left < best[rule.sound].left / 2:
                best[rule.sound] = rest
    return best[True], best[False]


def at_rest(data: Data, reading: Reading, rule: Rule, theta: Theta) -> Rest:
    trained = data.trained(rule.objective, theta)
    with np.errstate(all="ignore"):
        slope, opening = (rule.gradient(data, at) for at in (trained, 0 * theta))
        size, spread = float(np.linalg.norm(opening)), np.abs(rule.errors(data, trained)).mean()
    # A loss that has gone flat has no gradient either, but says nothing about the code.
    if not (size > 1e-12 and (rule.sound or spread > FLAT)):
        return Rest(reading, rule, theta, np.zeros(3), np.inf, np.inf)
    if reading.intercept == "none":
        slope[-1] = 0
    slope = np.nan_to_num(slope, nan=1e9).clip(-1e9, 1e9)
    pulls = np.stack([trained, trained, np.sign(trained)], axis=-1)
    pulls[-1, :, 0] = pulls[:-1, :, 1] = pulls[-1, :, 2] = 0
    strengths, left = np.zeros(3), float(np.linalg.norm(slope))
    unpenalised = left
    # L2; L2 on the intercept too; L1; elastic net. Each must do much better than the last.
    for forms in ([[1, 0, 0]], [[1, 1, 0]], [[0, 0, 1]], [[1, 0, 0], [0, 0, 1]]):
        basis = np.array(forms, dtype=float).T
        # At zero, an L1 penalty holds back any gradient up to its strength.
        seen = (np.abs(trained) > 1e-3) | ~basis[2].any()
        seen[-1] = True
        found = basis @ np.linalg.lstsq((pulls @ basis)[seen], -slope[seen])[0]
        remainder = np.where(seen, slope + pulls @ found, (np.abs(slope) - found[2]).clip(0))
        if found.min() >= 0 and np.linalg.norm(remainder) < left / (5 if strengths.any() else 2):
            strengths, left = found, float(np.linalg.norm(remainder))
    return Rest(reading, rule, theta, strengths, left / size, unpenalised / size)


def left_at(data: Data, rule: Rule, theta: Theta, strengths: Vector, *, intercept: bool) -> float:
    """The share of the gradient that is left, where the penalty is known."""
    (l2, bias_l2, l1), trained = strengths, data.trained(rule.objective, theta)
    slope = rule.gradient(data, trained) + np.vstack([l2 * trained[:-1], bias_l2 * trained[-1]])
    slope[:-1] -= slope[:-1].clip(-abs(l1), abs(l1))
    slope[-1] *= intercept
    return float(np.linalg.norm(slope) / np.linalg.norm(rule.gradient(data, 0 * theta)))


def carried(strengths: Vector, on_half: Vector, setup: Setup) -> Vector:
    """From the probe to the user's rows. One that doubles on half the rows is divided by them."""
    with np.errstate(all="ignore"):
        power = np.nan_to_num(np.log2(np.abs(on_half / strengths)), posinf=0, neginf=0)
    ratio = setup.probe.n_rows / setup.their_rows
    return np.asarray(strengths * ratio ** power.round().clip(-1, 1))

"""Why two sets of weights differ, largest effect first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Matrix
from . import wording
from .data import Data
from .identify import Identification
from .objective import Objective
from .optimum import optimum, probabilities

# Effects are measured by solving again, on about this many cells.
SOLVED_CELLS = 2_000_000


@dataclass(frozen=True)
class Difference:
    code: str
    message: str
    fix: str
    effect: float | None
    """How far it alone moves a row's probabilities, on average; None where that is not known."""


@dataclass(frozen=True)
class Disagreement:
    rows: int
    differ: int
    """The rows that get different classes."""
    largest: float
    """The largest difference in a probability."""

    @classmethod
    def of(cls, first: Matrix, second: Matrix) -> "Disagreement":
        differ = int((first.argmax(axis=1) != second.argmax(axis=1)).sum())
        return cls(len(first), differ, float(np.abs(first - second).max()))


def differences(
    first: Identification, second: Identification, names: tuple[str, str]
) -> tuple[Difference, ...]:
    """Each fix changes the second to match the first, unless the first has a plain mistake."""
    found = [
        difference
        for one, name in zip((first, second), names, strict=True)
        for difference in _of_one(one, name)
    ]
    if not _same_columns(first.data, second.data):
        message = f"{names[0]} and {names[1]} are given different features by their pipelines."
        found.append(Difference("preprocessing", message, "Give both the same steps.", None))
    if first.best and second.best:
        found += _between(first, second, names)
    return tuple(sorted(found, key=lambda d: -(1.0 if d.effect is None else d.effect)))


def _same_columns(first: Data, second: Data) -> bool:
    a, b = first.columns.moments, second.columns.moments
    return np.array_equal(a.mean, b.mean) and np.array_equal(a.deviation, b.deviation)


def _of_one(one: Identification, name: str) -> Iterator[Difference]:
    if one.other_model:
        message = f"{name} is no logistic regression: it fits {one.other_model}."
        yield Difference("other_model", message, wording.USE_THE_LOG_LOSS, None)
    elif one.status == "unexplained":
        message = f"{name} solves no known objective on these rows."
        yield Difference("unexplained", message, wording.WHAT_TO_CHECK, None)
    if one.separates:
        message = f"{name} separates the classes with no penalty, so it has no optimum to reach."
        yield Difference("separation", message, "Give both the same L2 penalty.", None)
    elif one.status == "not_converged":
        effect = None
        if one.gap:
            pair = one.layout.theta, one.gap.optimum
            effect = _effect(*(probabilities(one.data, one.yardstick, theta) for theta in pair))
        message = f"{name} stopped before it reached its optimum."
        yield Difference("too_few_steps", message, wording.HOW_TO_FINISH, effect)
    if one.as_given is not one.layout:
        pair = one.layout.theta, one.as_given.theta
        effect = _effect(*(one.data.probabilities(one.yardstick.multiclass, t) for t in pair))
        code, fix = "intercept_position", "Take the intercept from the other end of the vector."
        if pair[0].shape != pair[1].shape:
            code, fix = "half_of_softmax", "Use the difference of the two vectors: double these."
        yield Difference(code, f"{name}: {one.layout.notes[-1]}", fix, effect)


def _between(
    first: Identification, second: Identification, names: tuple[str, str]
) -> Iterator[Difference]:
    a, b = first.yardstick, second.yardstick
    data = first.data.sample(max(SOLVED_CELLS // first.data.n_features, 5000))
    # Each difference is tried alone, on the objective that has an optimum to move.
    base, other = (a, b) if a.loss == "logistic" or b.loss != "logistic" else (b, a)
    unchanged = None
    for key, aspect in wording.ASPECTS.items():
        if not aspect.differs(a, b) or (key == "penalty" and _may_share_a_penalty(first, second)):
            continue
        unchanged = _solved(data, base) if unchanged is None else unchanged
        changed = _solved(data, aspect.taken_from(other, base))
        if changed is None and key == "loss":  # not convex: the weights themselves stand in
            faulty = first if other is a else second
            if _same_columns(data, faulty.data):
                changed = data.probabilities(other.multiclass, faulty.layout.theta)
        effect = None if changed is None or unchanged is None else _effect(changed, unchanged)
        mend_first = key == "loss" and b.loss == "logistic"
        found, wanted = (a, b) if mend_first else (b, a)
        cause = wording.cause(key, found, wanted, first.data.total_weight(wanted))
        message = f"{names[0]} uses {aspect.words(a)}; {names[1]} uses {aspect.words(b)}."
        if key == "penalty":
            message += wording.usual_slip(found, wanted, first.data.total_weight(wanted))
        fix = f"In {names[not mend_first]}: {cause.fix[0].lower()}{cause.fix[1:]}"
        yield Difference(cause.code, message, fix, effect)


def _may_share_a_penalty(first: Identification, second: Identification) -> bool:
    """Whether the weights leave room for one and the same C."""
    a, b = first.best, second.best
    if not (a and b):
        return False
    kinds = {round(c.objective.l1_ratio, 1) for c in (a, b) if c.objective.penalised}
    # A two-class softmax pays half the L2 penalty that one sigmoid does for the same model.
    lows, highs = np.transpose(
        [
            np.array(c.C_range) * (2 if one.layout.theta.shape[1] == 2 and kinds == {0} else 1)
            for c, one in ((a, first), (b, second))
        ]
    )
    return len(kinds) < 2 and bool(lows.max() <= highs.min() * (1 + wording.SAME_STRENGTH))


def _solved(data: Data, objective: Objective) -> Matrix | None:
    if objective.loss == "squared" and objective.multiclass == "multinomial":
        objective = replace(objective, multiclass="ovr")
    with np.errstate(all="ignore"):
        k = 1 if objective.multiclass == "binary" else data.n_classes
        theta = optimum(data, objective, k)
        if theta is None and not objective.penalised:  # separable: a faint penalty stands in
            theta = optimum(data, replace(objective, C=1e4), k)
    return None if theta is None else data.probabilities(objective.multiclass, theta)


def _effect(first: Matrix, second: Matrix) -> float:
    return float(np.abs(first - second).max(axis=1).mean())

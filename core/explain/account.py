"""An identification as a reader gets it: a sentence, the numbers behind it, and what to do."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

from ..arrays import Matrix, Vector
from ..planning import about
from ..serial import decode, plain
from . import wording
from .candidates import LOSSES
from .identify import Candidate, Identification, Status
from .objective import Objective
from .optimum import time_left
from .wording import number

# The ratio between the features' deviations past which first-order solvers crawl.
UNSCALED = 100


@dataclass(frozen=True)
class Found:
    """An objective, with its strength in each framework's terms."""

    objective: Objective
    C_range: tuple[float, float]
    l1_ratio_range: tuple[float, float]
    strength: float
    """λ, beside a mean loss."""
    settings: dict[str, str]

    @classmethod
    def of(cls, candidate: Candidate, found: Identification) -> Self:
        o, data = candidate.objective, found.data
        settings = wording.settings(o, data.total_weight(o))
        ratios = candidate.ratio_range or (o.l1_ratio, o.l1_ratio)
        return cls(o, candidate.C_range, ratios, data.strength(o), settings)

    def to_json(self) -> dict[str, Any]:
        ranges = {"C_range": self.C_range, "l1_ratio_range": self.l1_ratio_range}
        more = {"lambda": self.strength, "settings": self.settings}
        return self.objective.to_json() | dict(plain(ranges)) | more

    @classmethod
    def from_json(cls, record: Any) -> Self:
        low, high = record["C_range"]
        limits = float(low), math.inf if high is None else float(high)
        settings = {str(name): str(text) for name, text in record["settings"].items()}
        least, most = map(float, record["l1_ratio_range"])
        objective = Objective.from_json(record)
        return cls(objective, limits, (least, most), float(record["lambda"]), settings)


@dataclass(frozen=True)
class Distance:
    """From the optimum: of the objective found, or else of scikit-learn's default."""

    objective: float
    weights: float
    probability: float


@dataclass(frozen=True)
class Descent:
    start: str
    done: float
    left: float | None
    """Both in step size × steps."""


@dataclass(frozen=True)
class Account:
    source: str
    status: Status
    message: str
    found: Found | None
    alternatives: tuple[Found, ...]
    gap: Distance | None
    descent: Descent | None
    fixes: tuple[str, ...]
    notes: tuple[str, ...]
    coef: Matrix
    intercept: Vector
    """As they were read, shaped as scikit-learn's."""

    @property
    def objective(self) -> Objective | None:
        return self.found.objective if self.found else None

    @property
    def C_range(self) -> tuple[float, float] | None:
        return self.found.C_range if self.found else None

    def to_json(self) -> dict[str, Any]:
        record = {("objective" if key == "found" else key): v for key, v in vars(self).items()}
        record["objective"] = self.found and self.found.to_json()
        record["alternatives"] = [other.to_json() for other in self.alternatives]
        return dict(plain(record))

    @classmethod
    def from_json(cls, record: Any) -> Self:
        return decode(cls, record | {"found": record["objective"]})


def account(source: str, found: Identification, notes: tuple[str, ...] = ()) -> Account:
    theta, distance, descent = found.layout.theta, None, None
    if gap := (None if found.status == "identified" else found.gap):
        distance = Distance(gap.objective, gap.weights, gap.probability)
    if found.descent is not None:
        left = time_left(found.data, found.yardstick, theta, gap.optimum) if gap else None
        descent = Descent(found.descent.start, found.descent.time, left)
    return Account(
        source,
        found.status,
        " ".join([_headline(found, descent), *_how_far(found, distance), *_doubts(found)]),
        Found.of(found.best, found) if found.best else None,
        tuple(Found.of(other, found) for other in found.alternatives),
        distance,
        descent,
        _fixes(found, descent),
        (*notes, *found.layout.notes),
        theta[:-1].T,
        theta[-1],
    )


def _headline(found: Identification, descent: Descent | None) -> str:
    if found.objective is None:
        if not found.layout.theta.any():
            return "Every weight is zero: the model is untrained, or a strong L1 penalty holds it."
        if found.other_model:
            return f"They are no logistic regression's: they fit {found.other_model}."
        return "No known objective has these weights as its optimum on these rows."
    words = wording.describe(found.objective)
    if found.status == "identified":
        return f"They are the optimum of {words}."
    if found.separates:
        return f"They descend {words}. It has no optimum here: they separate the classes."
    if descent is None:
        if found.claimed:
            return f"Its solver stopped short of the optimum that its settings ask for: {words}."
        return f"They stop short of the optimum of {words}."
    rest = f", with about {about(descent.left)} to go" if descent.left else ""
    return (
        f"They are an unfinished descent on {words}. Plain gradient descent from {descent.start} "
        f"gets this far at step × steps ≈ {descent.done:.3g}{rest}."
    )


def _how_far(found: Identification, gap: Distance | None) -> list[str]:
    if gap is None:
        return []
    whose = "that optimum" if found.best else "the optimum of scikit-learn's default (L2, C = 1)"
    return [
        f"Their objective is {_percent(gap.objective)} above {whose}, the weights are "
        f"{_percent(gap.weights)} of the largest from it, and probabilities differ by up to "
        f"{gap.probability:.2g}."
    ]


def _percent(share: float) -> str:
    return f"{100 * share:.2g}%" if share < 0.99 else f"{about(100 * share)}%"


def _doubts(found: Identification) -> list[str]:
    if found.best is None:
        return []
    o, (low, high), said = found.best.objective, found.best.C_range, []
    if math.isinf(high) and o.penalised:
        said = [f"The weights cannot rule out any C from {number(low)} up, nor no penalty."]
    elif math.isinf(high) and low < 1e3 and not found.claimed:
        said = [f"The weights cannot tell no penalty from any C above {number(low)}."]
    elif math.isfinite(high) and high > low * (1 + wording.SAME_STRENGTH):
        said = [f"The weights allow any C from {number(low)} to {number(high)}."]
    if (ratios := found.best.ratio_range) and ratios[1] - ratios[0] > 0.05:
        said.append(f"They allow any l1_ratio from {ratios[0]:.2f} to {ratios[1]:.2f}.")
    for other in found.alternatives:
        names = [name for name, a in wording.ASPECTS.items() if a.differs(other.objective, o)]
        changes = " and ".join(wording.ASPECTS[name].words(other.objective) for name in names)
        said.append(f"They fit about as well with {changes}.")
    return said


def _fixes(found: Identification, descent: Descent | None) -> tuple[str, ...]:
    if found.other_model:
        return (wording.USE_THE_LOG_LOSS,)
    if (o := found.objective) is None:
        deviation = found.data.columns.moments.deviation
        span = deviation.max() / deviation[deviation > 0].min() if deviation.any() else 1
        unscaled = (
            f"The features' scales span a factor of {about(span)}. On such data L-BFGS, Adam and "
            "gradient descent usually run out of steps: standardise, or train for much longer."
        )
        return (*[unscaled] * bool(span > UNSCALED), wording.WHAT_TO_CHECK)
    fixes = [LOSSES[o.loss].fix] if o.loss != "logistic" else []
    if o.flipped:
        fixes.append(wording.cause("flipped", o, replace(o, flipped=False), 1).fix)
    if found.separates:
        fixes.append("Add an L2 penalty, so that there is an optimum to reach.")
    elif found.status == "not_converged":
        fixes.append(wording.HOW_TO_FINISH)
        if descent is None and not found.claimed:
            fixes.append("If it did converge, check that it used the log loss, on just these rows.")
    return tuple(fixes)

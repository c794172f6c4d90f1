"""From the ranked readings of some weights to an answer, with no more confidence than they earn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from threadpoolctl import threadpool_limits

from .. import losses
from ..arrays import Matrix
from ..problem import Link
from . import descent, search, unfinished, wording
from .candidates import SATURATED
from .data import Data
from .objective import Objective
from .optimum import Gap, gap
from .other_models import other_model
from .point import Point
from .stationary import NEAR, TOLERANCE, Reading, Way, check
from .weights import Layout, Weights, layouts

Status: TypeAlias = Literal["identified", "not_converged", "unexplained"]

# The log of the odds against luck that an answer needs, and that set a rival aside.
EVIDENCE, LEAD = 5.0, 3.2
# The same for a solver's mark, against likelihoods that already allow for every free number.
MARK = 1.0
MOST_LEADERS, MOST_DESCENTS, MOST_ALTERNATIVES = 6, 16, 3
# The standard errors within which weights are near an optimum, for whatever reason. With no sign of
# a solver they must be nearer still, since another model's weights, such as LDA's, are often close.
CLOSE, NEARLY_AT_REST = 0.15, 0.04
# A larger C is a fit with no penalty whose weights are running off.
FAINT_C = 1e9


@dataclass(frozen=True)
class Candidate:
    objective: Objective
    C_range: tuple[float, float]
    """The strengths that these weights cannot rule out."""
    ratio_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Identification:
    data: Data
    status: Status
    layout: Layout
    """The reading of the weights that the answer is about."""
    as_given: Layout
    """The same, unless that reading corrects a slip."""
    best: Candidate | None = None
    alternatives: tuple[Candidate, ...] = ()
    """Other objectives that fit about as well."""
    descent: Way | None = None
    """For a gradient descent that stopped early."""
    claimed: bool = False
    """Whether the objective is the one in the model's own settings."""
    misfit: float = math.inf
    """What the answer leaves of the gradient, in its standard errors."""
    other_model: str | None = None
    """For unexplained weights, the model that they belong to instead."""

    @property
    def objective(self) -> Objective | None:
        return self.best.objective if self.best else None

    @property
    def yardstick(self) -> Objective:
        """The objective found, or else scikit-learn's default."""
        link: Link = "binary" if self.layout.theta.shape[1] == 1 else "multinomial"
        return self.objective or Objective(multiclass=link, C=1.0)

    @cached_property
    def gap(self) -> Gap | None:
        """From the optimum of the yardstick."""
        with np.errstate(all="ignore"):
            return None if self.separates else gap(self.data, self.yardstick, self.layout.theta)

    @cached_property
    def separates(self) -> bool:
        """Whether they get every row right with no penalty, so that there is no optimum."""
        o = self.objective
        return o is not None and not o.penalised and _separates(self.data, o, self.layout)

    def probabilities(self) -> Matrix:
        """(n, classes), from the weights just as they were given."""
        return self.data.probabilities(self.yardstick.multiclass, self.as_given.theta)


def identify(data: Data, weights: Weights, features: Sequence[str]) -> Identification:
    """Which objective these weights solve on these rows. `features` name the rows' columns."""
    options = layouts(weights, features, data.n_classes)
    # Thousands of small decompositions gain nothing from threads, and crawl if the cores are busy.
    with np.errstate(all="ignore"), threadpool_limits(1, "blas"):
        claimed = _as_claimed(data, weights, options[0])
        unexplained = Identification(data, "unexplained", options[0], options[0])
        if not options[0].theta.any() or (claimed and claimed.status == "identified"):
            return claimed or unexplained
        answer = _answer(search.rank(data, options))
        if claimed:
            return answer if answer and _outweighs(answer, claimed) else claimed
        answer = answer or _stopped(unfinished.stops(search.points(data, options))) or unexplained
        if answer.misfit > search.TIGHT and (words := _other_model(answer)):
            return replace(unexplained, other_model=words)
        return answer


def _other_model(answer: Identification) -> str | None:
    theta, objective = answer.as_given.theta, answer.yardstick
    if theta.shape != answer.layout.theta.shape:  # it was read as half of a two-class softmax
        objective = replace(objective, multiclass="binary")
    at_rest = answer.status == "identified"
    return other_model(answer.data, theta, objective, answer.misfit, at_rest=at_rest)


def _outweighs(answer: Identification, claimed: Identification) -> bool:
    """Stopping early mimics a penalty, so only another difference outweighs the settings."""
    own = claimed.yardstick
    same = replace(answer.yardstick, C=own.C, l1_ratio=own.l1_ratio, intercept=own.intercept)
    return answer.status == "identified" and same != own and same.scaling != "penalty"


def _as_claimed(data: Data, weights: Weights, layout: Layout) -> Identification | None:
    if (claimed := weights.claimed) is None:
        return None
    reading = check(Point.at(data, layout, replace(claimed, C=math.inf, l1_ratio=0.0)), claimed)
    at_rest = reading.at_rest and (claimed.penalised or not _separates(data, claimed, layout))
    if not (at_rest or weights.gave_up or reading.largest < weights.tolerance * 1.5):
        return None
    status: Status = "identified" if at_rest else "not_converged"
    best = Candidate(claimed, reading.C_range)
    return Identification(data, status, layout, layout, best, claimed=True)


def _answer(ranked: list[Reading]) -> Identification | None:
    # A descent can fit by luck, so one that is not credible stands in no other reading's way.
    misfit = next(reading.misfit for reading in ranked if reading.descent is None)
    ranked = [
        reading
        for place, reading in enumerate(ranked)
        if reading.descent is None or (place < MOST_DESCENTS and _credible_descent(reading, misfit))
    ]
    best = _first_credible(ranked[:MOST_LEADERS])
    return _from_reading(best, ranked) if best else None


def _first_credible(leaders: list[Reading]) -> Reading | None:
    for reading in leaders:
        if reading.score < leaders[0].score + 2 * LEAD and (reading.descent or _credible(reading)):
            sure = reading.descent or _credible(reading, NEARLY_AT_REST) or _has_run_off(reading)
            return reading if sure else None
    return next(filter(_has_run_off, leaders), None)


def _from_reading(best: Reading, ranked: list[Reading]) -> Identification:
    """Its rivals widen the range of C, or become alternatives."""
    point, objective, (low, high) = best.point, best.objective, best.C_range
    lead = LEAD * (2 if best.evidence < 2 * EVIDENCE else 1)
    rivals = [r for r in ranked if r is not best and r.score < best.score + lead]
    status: Status = "identified" if best.at_rest else "not_converged"
    if status == "not_converged" and best.descent is None:
        high = math.inf  # stopping early looks like a penalty
    if objective.C > FAINT_C and not (best.descent or objective.intercept == "none"):
        objective, high = _unpenalised(objective), math.inf
    if objective.C > 1e5 and _separates(point.data, objective, point.layout):
        objective, status, high, rivals = _unpenalised(objective), "not_converged", math.inf, []
    others: list[Candidate] = []
    for rival in rivals:
        if not _apart(rival.objective, objective):
            low, high = min(low, rival.C_range[0]), max(high, rival.C_range[1])
        elif all(_apart(rival.objective, other.objective) for other in others):
            others.append(Candidate(rival.objective, rival.C_range, rival.ratio_range))
    return Identification(
        point.data,
        status,
        point.layout,
        point.layout.misread_as or point.layout,
        Candidate(objective, (low, high), best.ratio_range if objective.penalised else None),
        tuple(others[:MOST_ALTERNATIVES]),
        best.descent,
        misfit=best.misfit,
    )


def _stopped(stops: list[unfinished.Stop]) -> Identification | None:
    """Weights that are far from every optimum and path may still bear a solver's mark."""
    if not stops or stops[0].odds < max(0, *(s.odds_of_other_rows for s in stops)) + MARK:
        return None
    best, *rivals = (
        Candidate(stop.objective, (stop.least_C, math.inf))
        for stop in stops
        if stop.odds > stops[0].odds - LEAD
    )
    others = tuple(rival for rival in rivals if _apart(rival.objective, best.objective))
    data, layout = stops[0].point.data, stops[0].point.layout
    return Identification(data, "not_converged", layout, layout, best, others[:MOST_ALTERNATIVES])


def _apart(a: Objective, b: Objective) -> bool:
    """Whether they differ in more than a strength, which the range of C covers."""
    if not (a.penalised and b.penalised):
        a, b = _unpenalised(a), _unpenalised(b)
    b = replace(b, scaler=a.scaler)  # the scalers differ too little to be worth a mention
    others = (aspect for name, aspect in wording.ASPECTS.items() if name != "penalty")
    return abs(a.l1_ratio - b.l1_ratio) > 0.05 or any(aspect.differs(a, b) for aspect in others)


def _unpenalised(o: Objective) -> Objective:
    intercept = "free" if o.intercept == "penalized" else o.intercept
    scaling = "none" if o.scaling == "penalty" else o.scaling
    return replace(o, C=math.inf, l1_ratio=0.0, intercept=intercept, scaling=scaling)


def _credible(reading: Reading, close: float = CLOSE) -> bool:
    logistic = reading.objective.loss == "logistic"
    if not logistic and reading.point.spread < SATURATED:
        return False
    # There are very many candidates with several oddities, so one of them may fit by luck.
    needed = EVIDENCE + max(reading.cost - 10, 0) / 2
    if (reading.at_rest or (logistic and reading.misfit < close)) and reading.evidence > needed:
        return True
    return reading.settled > EVIDENCE + 3 + reading.cost * 0.75


def _credible_descent(reading: Reading, at_rest: float) -> bool:
    """`at_rest` is the least misfit without a descent. Any weights lie somewhere near some path."""
    plain = reading.cost <= descent.COST + 2.5
    most = (2 * NEAR if reading.misfit < at_rest / 6 else CLOSE) if plain else CLOSE / 2
    gains = reading.misfit < at_rest / 1.5
    return (
        gains
        and min(reading.misfit, reading.excess * 4) < most
        and reading.evidence > EVIDENCE + 3 * (not plain)
    )


def _has_run_off(reading: Reading) -> bool:
    """Whether the weights fit every row almost perfectly, as only those with no penalty do."""
    point, o = reading.point, reading.objective
    flat = point.spread < SATURATED or np.abs(point.slope).max() < 2 * TOLERANCE
    return bool(flat) and not o.penalised and _separates(point.data, o, point.layout)


def _separates(data: Data, objective: Objective, layout: Layout) -> bool:
    z = data.scores(objective, data.trained(objective, layout.theta))
    right = losses.predictions(z) == data.weighted_rows(objective).y
    return objective.loss == "logistic" and bool(right.all())

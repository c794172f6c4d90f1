"""Try the candidates on some weights, and rank them by fit and by plainness."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from . import candidates, screening
from .candidates import LOSSES, SATURATED, SCALERS
from .data import Data
from .descent import descents
from .objective import Objective
from .point import MANY_WEIGHTS, Point
from .stationary import AT_REST, Reading, readings
from .weights import Layout

Term: TypeAlias = tuple[Layout, Objective]

# Every candidate is screened on about this many scores; the best few get all the rows.
SCREENED_SCORES = 6000
SHORTLIST = 4
MOST_COST = 13
# Up to this many rows × weights, more descents are tried.
SMALL = 2e5
# The multiplications spent on Hessians where nothing else has explained the weights.
POINTS_WORK = 3e9
# An excess, in standard errors, that leaves no room for a better explanation.
TIGHT = 1e-4


def rank(data: Data, layouts: Sequence[Layout]) -> list[Reading]:
    """Readings of the weights, as an optimum or as an unfinished descent, the best first."""
    plainest, *others = terms = sorted(_terms(data, layouts), key=_cost)
    found, many = _readings(data, *plainest), layouts[0].theta.size > MANY_WEIGHTS

    def enough() -> bool:
        best = min(found, key=_score)
        return _is_tight(best) or (many and best.within_tolerance and best.misfit < AT_REST)

    if enough():
        return sorted(found, key=_score)
    sample = data.sample(max(SCREENED_SCORES // layouts[0].theta.shape[1], 2000))
    looks = [screening.of_term(sample, o, layout.theta) for layout, o in terms]
    least = min(look.left for look in looks)
    order = sorted(range(len(others)), key=lambda at: looks[at + 1].left + _cost(others[at]) / 8)
    # Coarse rounding can mislead the screen, so the next plainest is tried in any case.
    for at in order[:2] if many else dict.fromkeys([*order[:SHORTLIST], 0]):
        if not many or looks[at + 1].left < least + 0.5:
            found += _readings(data, *others[at])
            if enough():
                return sorted(found, key=_score)
    found += _with_fitted_class_weights(min(found, key=_score), found[0])
    found.sort(key=_score)
    if _may_be_a_descent(found[0]):
        found += _descents(found, _best_predictors(terms, looks))
    return sorted(found, key=_score)


def points(data: Data, layouts: Sequence[Layout]) -> Iterator[Point]:
    """The weights just as they stand, under as many of the plainer convex losses as time allows."""
    as_given = [one for one in layouts if not (one.softmax or one.misread_as)]
    if not as_given or (size := as_given[0].theta.size) > 2 * MANY_WEIGHTS:
        return
    left = POINTS_WORK / ((data.n_rows + 30 * size) * (size**2 + 1000))
    for layout, term in sorted(_terms(data, as_given), key=_cost):
        if left <= 0 or _cost((layout, term)) > MOST_COST - 3:
            return
        if LOSSES[term.loss].value is None:
            continue
        spread, untrained = (
            data.loss_gradient_and_spread(term, layout.theta * share)[1] for share in (1, 0)
        )
        left -= 1000 / (size**2 + 1000)
        if SATURATED < spread < 2 * untrained:
            yield (point := Point.at(data, layout, term))
            left -= 1
            if term.scaling == "none" and "standard" in data.scalers:
                yield point.penalised_as("standard")


def _is_small(point: Point) -> bool:
    return point.theta.size * point.data.n_rows < SMALL and point.theta.size <= MANY_WEIGHTS


def _may_be_a_descent(best: Reading) -> bool:
    # A descent that is nearly done looks like a penalty on every weight, the intercept too.
    lookalike = best.objective.penalised and best.objective.intercept != "free"
    done = best.at_rest and best.within_tolerance
    return not _is_tight(best) and (not done or (lookalike and _is_small(best.point)))


def _best_predictors(terms: Sequence[Term], looks: Sequence[screening.Look]) -> list[Term]:
    """Far from its optimum, a descent's gradient says little, but its errors are already small."""
    found = []
    for loss in ("logistic", "squared"):
        errors = [
            (look.spread * (1 + _cost(term) / 300), at)
            for at, (term, look) in enumerate(zip(terms, looks, strict=True))
            if term[1].loss == loss and term[1].class_weight is None and look.spread >= 0
        ]
        found += [terms[min(errors)[1]]] if errors else []
    return found


def _descents(ranked: list[Reading], predictors: list[Term]) -> list[Reading]:
    best, data = ranked[0], ranked[0].point.data
    points = {(r.point.layout, r.point.objective): r.point for r in reversed(ranked)}
    leaders = list(dict.fromkeys((r.point.layout, r.point.objective) for r in ranked))
    small, many = _is_small(best.point), best.point.theta.size > MANY_WEIGHTS
    tried = [leaders[0], *predictors, min(leaders, key=_cost), *leaders[1:3]]
    if many:
        tried = tried[:1] if best.misfit < 3 else predictors[:1]
    found: list[Reading] = []
    for term in dict.fromkeys(tried if small else tried[:4]):
        point = points.get(term) or Point.at(data, *term)
        objective = replace(point.objective, intercept="free" if point.has_intercept else "none")
        own = list(descents(point, objective))
        if point.has_intercept and own and own[-1].objective.penalised:
            own += descents(point, replace(own[-1].objective, intercept="penalized"))
        if small and _cost(term) <= 1:
            own += descents(point, objective, start=1)
        found += own
        # A short descent on the log loss is much like one with the sigmoid applied twice.
        convex = LOSSES[objective.loss].value is not None
        if convex and any(r.misfit < min(0.01, best.misfit / 10) and r.evidence > 20 for r in own):
            break
    return found


def _is_tight(reading: Reading) -> bool:
    """Whether no other candidate could fit better: little is left, or only the rounding."""
    small = reading.excess < TIGHT and reading.misfit < 100 * TIGHT
    return reading.dof > 1 and (small or reading.excess < reading.misfit / 30 < 0.1)


def _score(reading: Reading) -> float:
    return reading.score


def _cost(term: Term) -> float:
    return term[0].cost + candidates.cost(term[1])


def _terms(data: Data, layouts: Sequence[Layout]) -> Iterator[Term]:
    for layout in layouts:
        for term in data.data_terms(layout.theta.shape[1]):
            if layout.softmax and term.multiclass != "multinomial":
                continue
            scaled = (replace(term, scaling="weights", scaler=name) for name in data.scalers)
            yield from ((layout, o) for o in (term, *scaled) if _cost((layout, o)) <= MOST_COST)


def _readings(data: Data, layout: Layout, term: Objective) -> list[Reading]:
    plain = Point.at(data, layout, term)
    names = [name for name in data.scalers if SCALERS[name].own_penalty and term.scaling == "none"]
    if layout.theta.size > MANY_WEIGHTS:
        quick = replace(plain, hessian=None)
        names = sorted(names, key=lambda name: screening.of_point(quick.penalised_as(name)))[:1]
    points = map(plain.penalised_as, names)
    return [reading for point in (plain, *points) for reading in readings(point)]


def _with_fitted_class_weights(best: Reading, plain: Reading) -> list[Reading]:
    """Class weights of any size: a free intercept's equations give them."""
    found = []
    for point in dict.fromkeys([best.point, plain.point]):
        data, k = point.data, point.data.n_classes
        term = replace(point.objective, class_weight=None)
        term = term if term.scaling == "weights" else replace(term, scaling="none")
        if term.loss != "logistic" or not point.has_intercept or point.hessian is None:
            continue
        rows, z = data.weighted_rows(term), data.scores(term, point.layout.theta)
        slopes = LOSSES[term.loss].slope(term.multiclass, z, rows.y)
        sums = np.array([np.bincount(data.rows.y, column, k) for column in rows.weighted(slopes).T])
        weights = np.linalg.lstsq(sums[:, 1:], -sums[:, 0])[0]
        if (weights > 1e-4).all() and 0.1 < np.abs(np.log(weights)).max() < 10:
            term = replace(term, class_weight=(1.0, *weights.tolist()))
            found += _readings(data, point.layout, term)
    return [reading for reading in found if reading.objective.intercept == "free"]

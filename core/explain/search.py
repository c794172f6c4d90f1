"""Try the candidates on some weights, and rank them by fit and by plainness."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from . import candidates, screening
from .candidates import LOSSES, SCALERS
from .data import Data
from .descent import descents
from .objective import Objective
from .point import MANY_WEIGHTS, Point
from .stationary import AT_REST, Reading, readings
from .weights import Layout

# Every candidate is screened on about this many scores; the best few get all the rows.
SCREENED_SCORES = 6000
SHORTLIST = 4
MOST_COST = 13
# Up to this many rows × weights, more descents are tried.
SMALL = 2e5
# An excess, in standard errors, that leaves no room for a better explanation.
TIGHT = 1e-4


def rank(data: Data, layouts: Sequence[Layout]) -> list[Reading]:
    """Readings of the weights as an optimum, the best first."""
    plainest, *others = sorted(_terms(data, layouts), key=_cost)
    found, many = _readings(data, *plainest), layouts[0].theta.size > MANY_WEIGHTS

    def enough() -> bool:
        best = min(found, key=_score)
        return is_tight(best) or (many and best.within_tolerance and best.misfit < AT_REST)

    if not enough():
        sample = data.sample(max(SCREENED_SCORES // layouts[0].theta.shape[1], 2000))
        looks = [screening.of_term(sample, o, layout.theta) for layout, o in (plainest, *others)]
        order = sorted(range(len(others)), key=lambda at: looks[at + 1] + _cost(others[at]) / 8)
        for at in order[: 2 if many else SHORTLIST]:
            if many and looks[at + 1] > min(looks) + 0.5:
                continue
            found += _readings(data, *others[at])
            if enough():
                break
        else:
            found += _with_fitted_class_weights(min(found, key=_score), found[0])
    return sorted(found, key=_score)


def with_descents(ranked: list[Reading]) -> list[Reading]:
    """Add the readings of the weights as an unfinished descent, where one could be the best."""
    best = ranked[0]
    # A descent that is nearly done looks like a penalty on every weight, the intercept too.
    lookalike = best.objective.penalised and best.objective.intercept != "free"
    small = best.point.theta.size * best.point.data.n_rows < SMALL
    if is_tight(best) or (best.at_rest and best.within_tolerance and not (lookalike and small)):
        return ranked
    points = list({id(reading.point): reading.point for reading in ranked}.values())
    plainest = min(points, key=lambda point: _cost((point.layout, point.objective)))
    found = list(ranked)
    tries = 3 if small else 1
    also = [plainest] * (best.point.theta.size <= MANY_WEIGHTS)
    for point in {id(point): point for point in [*points[:tries], *also]}.values():
        intercept = "free" if point.has_intercept else "none"
        own = list(descents(point, replace(point.objective, intercept=intercept)))
        if point.has_intercept and own and own[-1].objective.penalised:
            own += descents(point, replace(own[-1].objective, intercept="penalized"))
        if point is plainest and small:
            own += descents(point, replace(point.objective, intercept=intercept), start=1)
        found += own
        if any(r.misfit < min(0.01, best.misfit / 10) and r.evidence > 20 for r in own):
            break
    return sorted(found, key=_score)


def is_tight(reading: Reading) -> bool:
    """Whether no other candidate could fit better: little is left, or only the rounding."""
    small = reading.excess < TIGHT and reading.misfit < 100 * TIGHT
    return reading.dof > 1 and (small or reading.excess < reading.misfit / 30 < 0.1)


def _score(reading: Reading) -> float:
    return reading.score


def _cost(term: tuple[Layout, Objective]) -> float:
    return term[0].cost + candidates.cost(term[1])


def _terms(data: Data, layouts: Sequence[Layout]) -> Iterator[tuple[Layout, Objective]]:
    for layout in layouts:
        for term in data.data_terms(layout.theta.shape[1]):
            if layout.softmax and term.multiclass != "multinomial":
                continue
            scaled = (replace(term, scaling="weights", scaler=name) for name in data.scalers)
            yield from ((layout, o) for o in (term, *scaled) if _cost((layout, o)) <= MOST_COST)


def _readings(data: Data, layout: Layout, term: Objective) -> list[Reading]:
    plain = Point.at(data, layout, term)
    names = [name for name in data.scalers if SCALERS[name].own_penalty and term.scaling == "none"]
    points = [plain.penalised_as(name) for name in names]
    if layout.theta.size > MANY_WEIGHTS:
        points = sorted(points, key=screening.of_point)[:1]
    return [reading for point in (plain, *points) for reading in readings(point)]


def _with_fitted_class_weights(best: Reading, plain: Reading) -> list[Reading]:
    """Class weights of any size: a free intercept's equations give them."""
    found = []
    for point in {id(reading.point): reading.point for reading in (best, plain)}.values():
        data, k = point.data, point.data.n_classes
        term = replace(point.objective, class_weight=None)
        term = term if term.scaling == "weights" else replace(term, scaling="none")
        if term.loss != "logistic" or not point.has_intercept or point.hessian is None:
            continue
        rows = data.weighted_rows(term)
        slopes = LOSSES[term.loss].slope(
            term.multiclass, data.scores(term, point.layout.theta), rows.y
        )
        sums = np.array([np.bincount(data.rows.y, column, k) for column in rows.weighted(slopes).T])
        weights = np.linalg.lstsq(sums[:, 1:], -sums[:, 0])[0]
        if (weights > 1e-4).all() and 0.1 < np.abs(np.log(weights)).max() < 10:
            term = replace(term, class_weight=(1.0, *weights.tolist()))
            found += _readings(data, point.layout, term)
    return [reading for reading in found if reading.objective.intercept == "free"]

"""Try the candidates on some weights, and rank them by fit and by plainness."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Matrix
from . import candidates
from .candidates import LOSSES, SCALERS
from .data import Data, slope_in_units
from .descent import descents
from .objective import Objective
from .point import Point
from .stationary import Reading, readings
from .weights import Layout

# Every candidate is screened on about this many scores; the best few get all the rows.
SCREENED_SCORES = 6000
SHORTLIST = 4
MOST_COST = 13
# Up to this many rows × weights, more descents are tried.
SMALL = 2e5
# An excess, in standard errors, that leaves no room for a better explanation.
TIGHT = 1e-4


def rank(data: Data, layouts: Sequence[Layout], *, scaled: bool = True) -> list[Reading]:
    """Readings of the weights as an optimum, the best first. `scaled`: try scalers too."""
    terms = sorted(_terms(data, layouts, scaled), key=_cost)
    found = _readings(data, *terms[0], scaled)
    if not is_tight(min(found, key=_score)):
        sample = data.sample(max(SCREENED_SCORES // layouts[0].theta.shape[1], 2000))
        others = sorted(terms[1:], key=lambda term: _screen(sample, *term) + _cost(term) / 8)
        for term in others[:SHORTLIST]:
            found += _readings(data, *term, scaled)
            if is_tight(min(found, key=_score)):
                break
        else:
            found += _with_fitted_class_weights(min(found, key=_score), found[0], scaled)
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
    for point in {id(point): point for point in [*points[:tries], plainest]}.values():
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


def _terms(
    data: Data, layouts: Sequence[Layout], scaled: bool
) -> Iterator[tuple[Layout, Objective]]:
    for layout in layouts:
        for term in data.data_terms(layout.theta.shape[1]):
            if layout.softmax and term.multiclass != "multinomial":
                continue
            scalers = data.scalers if scaled else []
            variants = [term, *(replace(term, scaling="weights", scaler=s) for s in scalers)]
            yield from ((layout, o) for o in variants if _cost((layout, o)) <= MOST_COST)


def _readings(data: Data, layout: Layout, term: Objective, scaled: bool) -> list[Reading]:
    points = [Point.at(data, layout, term)]
    if scaled and term.scaling == "none":
        points += [points[0].penalised_as(s) for s in data.scalers if SCALERS[s].own_penalty]
    return [reading for point in points for reading in readings(point)]


def _screen(data: Data, layout: Layout, term: Objective) -> float:
    """The log of what no mix of penalties can cancel, beside the size of the rows' own slopes."""
    theta = layout.theta
    slope, spread = data.loss_gradient_and_spread(term, theta)
    mean, deviation = data.moments(term)
    standard = replace(
        data.scaling(term), offset=mean[:-1], scale=np.where(deviation > 0, deviation, 1)[:-1]
    )
    pulls = [np.vstack([theta[:-1], 0 * theta[-1]]), theta]
    if not theta[-1].any():
        standard = replace(
            standard, offset=0 * standard.offset, scale=np.hypot(mean, deviation).clip(1e-100)[:-1]
        )
    columns = [slope_in_units(standard, pull) for pull in (*pulls, *map(np.sign, pulls))]
    if term.scaling == "none":
        scaled = standard.from_file_units(theta)
        columns += [np.vstack([scaled[:-1], 0 * scaled[-1]]), scaled]
    # A weight of zero may be held there, by an L1 penalty or because it is not trained.
    used, left, best = theta != 0, slope_in_units(standard, slope), math.inf
    # An intercept may also come from a change of units alone, and then has no equation.
    but_intercept = np.vstack([used[:-1], np.zeros_like(used[-1])])
    for mask, handicap in [(used, 1), (but_intercept, 4)][: 1 + (term.scaling == "none")]:
        for column in columns:
            along: Matrix = column[mask] / max(float(np.linalg.norm(column[mask])), 1e-300)
            rest = left[mask] - min(left[mask] @ along, 0) * along
            best = min(best, handicap * float(rest @ rest)) if len(rest) > handicap // 2 else best
    result = math.log(best + 1e-300) / 2 - math.log(spread + 1e-300) / 2
    return result if spread > 1e-30 and math.isfinite(result) else math.inf


def _with_fitted_class_weights(best: Reading, plain: Reading, scaled: bool) -> list[Reading]:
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
            found += _readings(data, point.layout, term, scaled)
    return [reading for reading in found if reading.objective.intercept == "free"]

"""Whether some weights fit rows perfectly and none worse: only a penalty then gives an optimum."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import Indices
from ..problem import Problem
from ..rows import stacked
from .constraints import MAX_CELLS, UndecidedError
from .programme import TIE, Answer
from .sampling import unweighted
from .wide import maximise_wide
from .working_set import Tally, WorkingSet

MAX_DENSE_UNKNOWNS = 2000

_MAX_COLUMNS_TO_THIN = 32
_THINNING_BUDGET = 2e9  # multiplications in one Newton step, summed over the trials


@dataclass(frozen=True)
class Separation:
    complete: bool
    """Whether every row is fitted perfectly; for one-vs-rest, in every class's own fit."""
    columns: tuple[int, ...]
    """Features that are enough for it, with the intercept. A small set, not always the least."""
    n_perfect: int
    """Rows whose own class can be given probability 1; for one-vs-rest, the most in one fit.
    With several classes it can be 0, where rows only have some other class ruled out."""
    classes: tuple[int, ...]
    """The classes of those rows; for one-vs-rest, the classes whose fits are separated."""
    exhaustive: bool = True
    """False if, on very wide data, more rows than `n_perfect` may be separated too."""


def separation(problem: Problem) -> Separation | None:
    """None if the loss, without its penalty, has an optimum."""
    if problem.link != "ovr":
        return _separation(problem)
    fits = {label: fit for label, part in enumerate(problem.parts()) if (fit := _separation(part))}
    if not fits:
        return None
    return Separation(
        len(fits) == problem.n_classes and all(fit.complete for fit in fits.values()),
        tuple(dict.fromkeys(column for fit in fits.values() for column in fit.columns)),
        max(fit.n_perfect for fit in fits.values()),
        tuple(fits),
        all(fit.exhaustive for fit in fits.values()),
    )


def _separation(problem: Problem) -> Separation | None:
    work = WorkingSet(problem)
    if len(work.frame.columns) * (problem.n_classes - 1) <= MAX_DENSE_UNKNOWNS:
        with suppress(UndecidedError):
            return _narrow(work)
    return _wide(work)


def _narrow(work: WorkingSet) -> Separation | None:
    columns = work.frame.columns
    if (solved := work.solve(columns)) is None:
        return None
    answer, tally = solved
    for _ in range(3):
        sizes = np.linalg.norm(answer.theta.reshape(-1, work.frame.n_classes - 1), axis=1)
        sizes = sizes[: len(columns)]
        ranked = columns[np.argsort(-sizes)][: np.sum(sizes > TIE / 10 * sizes.max(initial=0))]
        fewer = _thinned(work, ranked, partial(_as_strict, work, answer))
        if len(fewer) == len(columns):
            break
        if _holds_for_all_rows(work, tally, fewer):
            return _described(tally, np.sort(fewer))
        answer = work.solve_here(columns)  # the rows that showed them too few are now included
    return _described(tally, columns)


def _wide(work: WorkingSet) -> Separation | None:
    problem, columns = work.problem, work.frame.columns
    if problem.in_memory:
        rows = unweighted(problem.local_rows)
    elif problem.n_rows * problem.n_features <= MAX_CELLS:
        rows = stacked(problem.rows.gather(unweighted))
    else:
        raise UndecidedError
    constraints = work.frame.constraints(rows)
    answer = maximise_wide(constraints)
    if not answer.strict.any():
        if answer.exhaustive:
            return None
        raise UndecidedError
    tally = Tally.of(constraints, answer.strict)
    ranked = columns[answer.columns[answer.columns < len(columns)]]
    fewer = _thinned(work, ranked, partial(_holds_for_all_rows, work, tally))
    return _described(tally, fewer, answer.exhaustive)


def _described(tally: Tally, columns: Indices, exhaustive: bool = True) -> Separation:
    classes = np.flatnonzero(tally.perfect if tally.perfect.any() else tally.strict)
    return Separation(
        bool((tally.perfect == tally.rows).all()),
        tuple(columns.tolist()),
        int(tally.perfect.sum()),
        tuple(classes.tolist()),
        exhaustive,
    )


def _as_strict(work: WorkingSet, answer: Answer, columns: Indices) -> bool:
    with suppress(UndecidedError):
        return bool(work.solve_here(columns).strict.sum() >= answer.strict.sum())
    return False


def _holds_for_all_rows(work: WorkingSet, tally: Tally, columns: Indices) -> bool:
    with suppress(UndecidedError):
        solved = work.solve(columns)
        return solved is not None and bool((solved[1].strict == tally.strict).all())
    return False


def _thinned(work: WorkingSet, ranked: Indices, enough: Callable[[Indices], bool]) -> Indices:
    """The first few of `ranked` that are enough, less any that can be spared, within a budget."""
    outputs = work.frame.n_classes - 1

    def cost(count: int) -> float:
        return len(work.rows.y) * outputs * (count + 10.0) ** 2 + (count * outputs) ** 3

    chosen, count = ranked, 1
    while count < len(ranked) and cost(count) < _THINNING_BUDGET / 10:
        if enough(ranked[:count]):
            chosen = ranked[:count]
            break
        count *= 2
    count = len(chosen)
    if 1 < count <= _MAX_COLUMNS_TO_THIN and count * cost(count) < _THINNING_BUDGET:
        for column in chosen[::-1]:
            if enough(without := chosen[chosen != column]):
                chosen = without
    return chosen

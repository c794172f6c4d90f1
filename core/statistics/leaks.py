"""Columns that give the target away: alone, one of them tells the class of nearly every row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..arrays import Indices, Matrix, Vector
from ..problem import Problem
from ..rows import Rows, Sparse
from .sampling import class_counts, sample, thinned, unweighted

MAX_ERRORS = 0.02
"""The share of each class that a leak may get wrong."""

MIN_MINORITY = 15
"""With fewer rows than this outside the largest class, luck can explain a perfect column."""

MIN_ROWS_FOR_A_NARROW_GAP = 200
"""Below this, an honest measurement can split the classes, as a petal's length does two irises."""

MAX_REPORTED = 20

_SCREEN_ERRORS = 0.1
_SCREEN_ROWS = 2000
_MOST_FETCHED_ROWS = 4_000_000


@dataclass(frozen=True)
class Leak:
    columns: tuple[int, ...]
    """One feature, or the indicators of one category."""
    n_right: int
    n_rows: int


def leaks(problem: Problem, sources: Sequence[str]) -> tuple[Leak, ...]:
    """At most `MAX_REPORTED`, one for each source. Suspects in a sample are tried on all rows."""
    if not problem.in_memory and problem.n_rows > _MOST_FETCHED_ROWS:
        problem = thinned(problem, _MOST_FETCHED_ROWS // 2 // problem.n_classes)
    counts = class_counts(problem)
    if counts.sum() - counts.max() < MIN_MINORITY or not counts.all() or not problem.n_features:
        return ()
    few = sample(problem, max(_SCREEN_ROWS // problem.n_classes, 100))
    found: dict[str, Leak] = {}
    for columns in _suspect_categories(few, sources) + _suspect_numbers(few):
        if sources[columns[0]] in found or len(found) == MAX_REPORTED:
            continue
        blocks = problem.rows.gather(_combined, columns)
        values, y = (np.concatenate(part) for part in zip(*blocks, strict=True))
        wrong = _cut_errors(values, y) if len(columns) == 1 else _level_errors(values, y)
        if wrong is not None and (wrong <= MAX_ERRORS * counts).all():
            found[sources[columns[0]]] = Leak(columns, len(y) - int(wrong.sum()), len(y))
    return tuple(sorted(found.values(), key=lambda leak: leak.columns))


def _dense(rows: Rows, columns: Sequence[int] | Indices) -> Matrix:
    """The columns, each up to a constant."""
    X, chosen = rows.X, np.asarray(columns, dtype=np.intp)
    return np.asarray(X.matrix[:, chosen].toarray() if isinstance(X, Sparse) else X[:, chosen])


def _combined(rows: Rows, columns: Sequence[int]) -> tuple[Vector, Indices]:
    """One column's values or, for indicators, the number of each row's level plus a constant."""
    rows = unweighted(rows)
    X = rows.X.matrix if isinstance(rows.X, Sparse) else rows.X
    return X[:, list(columns)] @ np.arange(1.0, len(columns) + 1), rows.y


def _suspect_numbers(few: Rows) -> list[tuple[int, ...]]:
    columns = np.arange(few.shape[1])
    if isinstance(few.X, Sparse):  # a leak is filled in for nearly all of some class
        filled = np.bincount(few.X.matrix.indices, minlength=len(columns))
        columns = columns[filled >= np.sort(np.bincount(few.y))[:-1].sum() / 2]
    X, ends = _dense(few, columns), []
    for label in range(few.y.max() + 1):
        own = np.sort(X[few.y == label], axis=0)
        trim = int(_SCREEN_ERRORS * len(own))
        ends.append((own[trim], own[-1 - trim]))
    low, high = np.sort(np.array(ends), axis=0).transpose(1, 0, 2)
    return [(int(column),) for column in columns[(high[:-1] < low[1:]).all(axis=0)]]


def _suspect_categories(few: Rows, sources: Sequence[str]) -> list[tuple[int, ...]]:
    groups = defaultdict(list)
    for column, source in enumerate(sources):
        groups[source].append(column)
    return [
        tuple(columns)
        for columns in groups.values()
        if len(columns) > 1
        and (wrong := _level_errors(*_combined(few, columns))) is not None
        and wrong.sum() <= _SCREEN_ERRORS * len(few.y)
    ]


def _level_errors(values: Vector, y: Indices) -> Indices | None:
    """Each class's rows in a level where another class is commoner; None if these are no levels."""
    steps = values - values.min()
    if not np.allclose(steps, np.round(steps), rtol=0, atol=1e-6):
        return None
    levels, codes = np.unique(np.round(steps), return_inverse=True)
    k = int(y.max()) + 1
    table = np.bincount(codes * k + y, minlength=len(levels) * k).reshape(-1, k)
    if len(y) < 4 * len(levels):  # levels of a row or two are pure by chance
        return None
    table[np.arange(len(table)), table.argmax(axis=1)] = 0
    return np.asarray(table.sum(axis=0))


def _cut_errors(values: Vector, y: Indices) -> Indices | None:
    """Each class's rows outside its own interval, under the best cuts between neighbours."""
    groups = [np.sort(values[y == label]) for label in range(y.max() + 1)]
    order = np.argsort([group[len(group) // 2] for group in groups])
    wrong, widest = np.zeros(len(groups), dtype=np.intp), max(np.ptp(group) for group in groups)
    for lower, upper in pairwise(order):
        below, above = groups[lower], groups[upper]
        if len(y) < MIN_ROWS_FOR_A_NARROW_GAP and above[0] - below[-1] <= widest:
            return None
        too_high = len(below) - np.searchsorted(below, below, side="right")
        too_low = np.searchsorted(above, below, side="right")
        best = np.argmin(np.maximum(too_high / len(below), too_low / len(above)))
        wrong[lower] += too_high[best]
        wrong[upper] += too_low[best]
    return wrong

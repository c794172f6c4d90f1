"""Bringing a few rows into this process, wherever the rest of them are."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..arrays import Indices
from ..problem import Problem
from ..rows import BLOCK_CELLS, Rows, stacked


def unweighted(rows: Rows) -> Rows:
    """The rows that count, once each: what they span or separate does not depend on weights."""
    if rows.weights is not None and not rows.weights.all():
        rows = rows[rows.weights > 0]
    return Rows(rows.X, rows.y)


def pieces(rows: Rows, width: int) -> Iterator[Rows]:
    """A block, cut so that `width` dense numbers a row fit in memory. Sparse blocks can be huge."""
    size = max(4 * BLOCK_CELLS // max(width, 1), 256)
    if size >= len(rows.y):
        yield rows
    else:
        yield from (rows[start : start + size] for start in range(0, len(rows.y), size))


def class_counts(problem: Problem) -> Indices:
    return problem.rows.sum(_class_counts, problem.n_classes)


def sample(problem: Problem, per_class: int) -> Rows:
    """About `per_class` rows of each class, evenly spaced, and all the rows of a smaller class."""
    strides = np.maximum(class_counts(problem) // per_class, 1)
    return stacked(problem.rows.gather(_every_nth, strides))


def thinned(problem: Problem, per_class: int) -> Problem:
    """The rows that `sample` would bring, left where they are."""
    strides = np.maximum(class_counts(problem) // per_class, 1)
    return replace(problem, rows=problem.rows.map(_every_nth, strides))


def _class_counts(rows: Rows, n_classes: int) -> Indices:
    counted = rows.y if rows.weights is None else rows.y[rows.weights > 0]
    return np.bincount(counted, minlength=n_classes)


def _every_nth(rows: Rows, strides: Indices) -> Rows:
    rows = unweighted(rows)
    chosen = [np.flatnonzero(rows.y == label)[::stride] for label, stride in enumerate(strides)]
    return rows[np.concatenate(chosen)]

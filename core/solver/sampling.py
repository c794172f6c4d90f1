"""A share of the rows that stands in for all of them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Indices, Vector
from ..problem import Problem
from ..rows import Rows, class_totals, stacked
from .frames import dense

# Rows are taken in runs this long, so that no cache line is fetched for a single number.
RUN = 16
# A sample of tall data has one row in this many. No calendar has that period.
STRIDE = 17
GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Sample:
    problem: Problem
    """Its rows are weighted up, so that each class has the weight it has among all rows."""
    boost: Vector
    """The factor by which each class's rows were weighted up."""
    share: float

    @classmethod
    def whole(cls, problem: Problem) -> "Sample":
        return cls(problem, np.ones(problem.n_classes), 1.0)


def sample_for(problem: Problem) -> Sample:
    """Enough rows to measure the Hessian well, if that is far fewer than there are."""
    n, d = problem.rows.shape
    wanted = max(n / STRIDE, 40 * d * min(problem.n_outputs, 4), 1000)
    wanted = min(wanted, 2**24 / (d + 1)) if not problem.in_memory else wanted
    if problem.sparse or wanted > n / 5:
        return Sample.whole(problem)
    # Models of several classes take room of their own, and gain little from more rows.
    return draw(problem, min(wanted / n, 1 / 5 if problem.n_outputs == 1 else 1 / 10))


def draw(problem: Problem, share: float) -> Sample:
    """Rows from every stretch of the data, and more of those of rare classes."""
    totals = problem.class_totals
    fair = share * problem.total_weight / problem.n_classes / 4
    rates = np.clip(fair / totals, share, 1)
    if _can_stride(problem, rates):
        rows = problem.local_rows.take(slice(None, None, STRIDE))
    elif problem.in_memory:
        rows = problem.local_rows.take(_drawn(problem.y, rates))
    else:
        rows = stacked(problem.rows.gather(_drawn_rows, rates))
    found = class_totals(rows, problem.n_classes)
    if not found.all():
        return Sample.whole(problem)
    boost = totals / found
    rows = replace(rows, weights=rows.weighted(boost[rows.y]))
    return Sample(replace(problem, rows=rows), boost, rows.shape[0] / problem.n_rows)


def _can_stride(problem: Problem, rates: Vector) -> bool:
    """Whether evenly spaced rows can be read where they lie. Fresh memory for a copy is slow."""
    if not problem.in_memory or not math.isclose(rates.max(), 1 / STRIDE):
        return False
    X = problem.X
    return isinstance(X, np.ndarray) and X.flags.c_contiguous and problem.n_features >= RUN


def _drawn_rows(rows: Rows, rates: Vector) -> Rows:
    return dense(rows[_drawn(rows.y, rates)])


def _drawn(y: Indices, rates: Vector) -> Indices:
    # Multiples of the golden ratio fall evenly, and keep step with no period in the data.
    lots = np.arange(-(-len(y) // RUN)) * GOLDEN
    lots -= np.floor(lots)
    chosen = np.repeat(lots < rates.min(), RUN)[: len(y)]
    for rare in np.flatnonzero(rates > rates.min()):
        members = np.flatnonzero(y == rare)
        chosen[members[np.arange(len(members)) * GOLDEN % 1 < rates[rare]]] = True
    return np.flatnonzero(chosen)

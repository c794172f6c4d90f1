"""The programme on all rows, solved on a few: rows that the answer fails are added in turn."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Indices, Vector
from ..losses import scores
from ..problem import Problem
from ..rows import Rows, stacked
from .constraints import Constraints, Mask, UndecidedError
from .frame import Frame
from .programme import TIE, Answer, maximise
from .sampling import sample, unweighted

_MAX_ROUNDS = 100
_MIN_BATCH = 1000
_ROWS_PER_COLUMN = 5


@dataclass(frozen=True)
class Tally:
    """For each class, counts over all of its rows."""

    rows: Indices
    perfect: Indices
    """Rows whose inequalities are all strict."""
    strict: Indices

    @classmethod
    def of(cls, constraints: Constraints, strict: Mask) -> "Tally":
        y, k = constraints.y, constraints.n_classes
        per_row = np.bincount(constraints.row[strict], minlength=len(y))
        counted = (y, y[per_row == k - 1], y[constraints.row[strict]])
        return cls(*(np.bincount(labels, minlength=k) for labels in counted))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.rows + other.rows, self.perfect + other.perfect, self.strict + other.strict
        )


class WorkingSet:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        to_overlap = _ROWS_PER_COLUMN * (problem.n_features + 1)
        self._batch = max(_MIN_BATCH, to_overlap)
        self.rows = sample(problem, max(2 * _MIN_BATCH // problem.n_classes, to_overlap))
        self.frame = Frame.of(problem, self.rows)
        self._added: set[tuple[int, int]] = set()

    def solve_here(self, columns: Indices) -> Answer:
        return maximise(replace(self.frame, columns=columns).constraints(self.rows))

    def solve(self, columns: Indices) -> tuple[Answer, Tally] | None:
        """The answer on these columns that holds for all rows; None if nothing is separated."""
        frame = replace(self.frame, columns=columns)
        for _ in range(_MAX_ROUNDS):
            constraints = frame.constraints(self.rows)
            answer = maximise(constraints)
            if answer.free is not None and not answer.free.size:
                return None
            tally: Tally | None = Tally.of(constraints, answer.strict)
            if len(self.rows.y) < self.problem.n_rows or self._added:
                tally = self._try_on_all_rows(frame, answer)
            if tally is not None:
                return (answer, tally) if tally.strict.any() else None
        raise UndecidedError

    def _try_on_all_rows(self, frame: Frame, answer: Answer) -> Tally | None:
        """None if the answer fails some rows, the worst of which are then added."""
        theta = answer.theta / (np.linalg.norm(answer.theta) or 1)
        # Only an inequality that the ties imply is zero along a random direction that keeps them.
        free = np.eye(len(theta)) if answer.free is None else answer.free
        probe = free @ np.random.default_rng(0).normal(size=free.shape[1])
        share = self._batch / self.problem.n_rows
        blocks = self.problem.rows.gather(_review, frame, theta, probe, share)
        new = [
            np.array([(number, int(row)) not in self._added for row in block.positions], dtype=bool)
            for number, block in enumerate(blocks)
        ]
        if not any((block.failed & fresh).any() for block, fresh in zip(blocks, new, strict=True)):
            return sum((block.tally for block in blocks[1:]), blocks[0].tally)
        for number, block in enumerate(blocks):
            self._added.update((number, int(row)) for row in block.positions)
        self.rows = stacked([self.rows, *(b.worst[n] for b, n in zip(blocks, new, strict=True))])
        return None


@dataclass(frozen=True)
class _Review:
    tally: Tally
    worst: Rows
    positions: Indices
    failed: Mask


def _review(rows: Rows, frame: Frame, theta: Vector, probe: Vector, share: float) -> _Review:
    rows, k = unweighted(rows), frame.n_classes
    # Scores taken straight from the columns settle most rows at the price of one product.
    z = scores(rows.X, np.hstack([frame.weights(theta), frame.weights(probe)]))
    rough = Constraints.of(z[:, : k - 1], rows.y, k)
    identity = np.eye(k - 1).ravel()
    margins, moves = rough.margins(identity), replace(rough, Z=z[:, k - 1 :]).margins(identity)
    strict, tied = margins > 1e-7, (np.abs(moves) < 10 * TIE) & frame.intercept
    unsure = np.unique(rough.row[~(strict | tied)])
    if unsure.size:
        exact, again = frame.constraints(rows[unsure]), np.isin(rough.row, unsure, kind="table")
        margins[again] = exact.margins(theta)
        tied[again] = np.abs(exact.margins(probe)) < 10 * TIE
    strict = ~tied & (margins > TIE / 30)
    margins[tied] = np.inf
    lowest = margins.reshape(-1, k - 1).min(axis=1)
    failed = lowest <= 10 * TIE
    count = min(int(share * len(lowest)) + 1 + min(int(failed.sum()), 8), len(lowest))
    positions = np.argpartition(lowest, count - 1)[:count] if count else unsure
    positions = positions[np.isfinite(lowest[positions])]
    return _Review(Tally.of(rough, strict), rows[positions], positions, failed[positions])

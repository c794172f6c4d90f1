"""A problem made ready to solve: in good coordinates, with a sample of its rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Theta, Vector
from ..errors import InputError
from ..problem import Problem
from ..rows import Rows, Sparse
from . import frames
from .diagonal import column_sizes
from .frames import Frame
from .models import MAX_HESSIAN
from .points import Point
from .sampling import Sample, sample_for


@dataclass(frozen=True)
class Setting:
    problem: Problem
    sample: Sample
    sizes: Vector
    """(d + 1,): each column's root mean square in the sample, then 1 for the intercept."""
    frames: tuple[Frame, ...] = ()
    """The changes of coordinates that led here from the problem as it was given."""

    @classmethod
    def of(cls, problem: Problem, frames: tuple[Frame, ...] = ()) -> "Setting":
        sample = sample_for(problem)
        sizes = column_sizes(sample.problem)
        if not np.isfinite(sizes).all():
            refuse_features(problem)
        return cls(problem, sample, sizes, frames)

    def inward(self, theta: Theta) -> Theta:
        theta = np.array(theta, dtype=np.float64, order="C")
        theta[-1] *= self.problem.intercept
        for frame in self.frames:
            theta = frame.inward(theta)
        return theta

    def outward(self, theta: Theta) -> Theta:
        for frame in reversed(self.frames):
            theta = frame.outward(theta)
        return theta

    def rounding(self, point: Point) -> float:
        """What the objective may lose as float64 weights are taken `outward`."""
        lost = 0.0
        for frame in reversed(self.frames):
            lost += frame.rounding(point)
            point = replace(point, theta=frame.outward(point.theta))
        return lost


def preparations(problem: Problem) -> Iterator[Setting]:
    """The second, if there is one, is for when the first cannot be certified."""
    n, d = problem.rows.shape
    if problem.sparse and n * d <= 1 << 20:
        problem = replace(problem, rows=problem.rows.map(frames.dense))
    centred = frames.centring(problem)
    setting = Setting.of(problem) if centred is None else Setting.of(centred.problem, (centred,))
    needed = _needs_row_space(setting)
    # Finding the row space of many wide rows takes far longer than a solve that can do without it.
    if not needed or (problem.penalised and d > n and n * n * d > 1e7):
        yield setting
    if not needed:
        return
    reduced = frames.row_space(setting.problem, np.zeros(d) if centred is None else centred.centre)
    yield Setting.of(reduced.problem, (*setting.frames, reduced))


def _needs_row_space(setting: Setting) -> bool:
    problem = setting.problem
    n, d = problem.rows.shape
    if problem.l1 or not d or min(n, d) > MAX_HESSIAN or min(n, d) * d > 1 << 26:
        return False
    if d > n:
        return True
    if problem.l2 > 1e-8 * setting.sizes[:-1].max() ** 2:
        return False
    # A few rows that span every direction are proof enough.
    few = setting.sample.problem
    if few.in_memory and few.n_rows > 16 * d:
        few = replace(
            few, rows=few.local_rows.take(np.arange(0, few.n_rows, few.n_rows // (8 * d)))
        )
    if frames.independent(few, problem.l2):
        return False
    check_features(problem)
    return not frames.independent(problem, problem.l2)


def check_features(problem: Problem) -> None:
    if not np.isfinite(column_sizes(problem)).all():
        refuse_features(problem)


def refuse_features(problem: Problem) -> None:
    """Say which column made a sum over the rows come out as NaN or infinite."""
    largest = np.max(problem.rows.gather(_largest), axis=0)
    column = int(np.argmax(largest))  # NaN counts as the largest
    if np.isfinite(largest[column]):
        raise InputError(
            f"Feature {column + 1} has values too large to square in float64: rescale it."
        )
    raise InputError(f"Feature {column + 1} holds NaN or infinity: fill in or drop those rows.")


def _largest(rows: Rows) -> Vector:
    if not isinstance(rows.X, Sparse):
        return np.asarray(np.abs(rows.X).max(axis=0, initial=0))
    largest = np.zeros(rows.shape[1])
    np.maximum.at(largest, rows.X.matrix.indices, np.abs(rows.X.matrix.data))
    return largest

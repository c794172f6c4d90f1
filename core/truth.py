"""The optimum of a problem, and how far any weights are from it."""

from dataclasses import dataclass

import numpy as np

from . import losses
from .arrays import Matrix, Theta
from .problem import Link, Problem
from .rows import Rows
from .scaling import Scaling, moments
from .solver import Solution


@dataclass(frozen=True)
class Tolerance:
    optimal: float
    """The distance within which weights are `optimal`."""
    aim: float
    """The distance that training aims for, well inside that."""
    floor: float
    """Distances are relative to the largest optimal weight, or to this if that is smaller."""
    parity: float
    """The relative difference at which two runs of one recipe have parted."""


TOLERANCES = {
    "float64": Tolerance(optimal=1e-4, aim=1e-5, floor=1e-8, parity=1e-9),
    "float32": Tolerance(optimal=2e-3, aim=4e-4, floor=1e-3, parity=1e-3),
}
CLOSE_PROBABILITY = 0.005
# Under L1 alone, weights with the optimum's scores may still pay more penalty than it does.
L1_GAP_PER_DISTANCE = 0.1


@dataclass(frozen=True)
class Truth:
    problem: Problem
    solution: Solution
    null_space: Matrix | None
    """The directions that change no score; None where there are too many features to tell."""
    standard: Scaling
    """From the problem's units to standardised ones."""
    tolerance: Tolerance

    @classmethod
    def of(
        cls,
        problem: Problem,
        solution: Solution,
        null_space: Matrix | None,
        dtype: str = "float64",
        *,
        standardised: bool = False,
    ) -> "Truth":
        standard = Scaling.identity(problem.n_features)
        if problem.sparse or not (standardised and problem.intercept):
            seen = moments(problem.rows)
            unscaled = seen.indicator | (seen.deviation == 0)
            standard = Scaling(seen.mean, np.where(unscaled, 1.0, seen.deviation))
        return cls(problem, solution, null_space, standard, TOLERANCES[dtype])

    def gap(self, objective: float) -> float:
        """(F − F*) / F*. Rounding can put F a hair under F*."""
        return max(objective - self.solution.objective, 0.0) / self.solution.objective

    def identified(self, error: Theta) -> Theta:
        """A change of weights, or a stack of them, less the part that F does not pin down."""
        error = centred(self.problem, error, everything=not self.problem.l2)
        if self.problem.l2 or self.null_space is None:
            return error
        return np.asarray(error - self.null_space @ (self.null_space.T @ error))

    def distance(self, theta: Theta) -> float:
        """The largest error in a weight over the largest weight, in identified directions.

        It is the worse of two readings: on standardised features, and in the units trained.
        """
        optimum = self.solution.theta
        error = self.identified(theta - optimum)
        if self.null_space is None and not self.problem.l2:
            return self._score_distance(error)
        standard = self.standard.from_file_units
        return max(
            float(np.abs(error).max()) / self._size(optimum),
            float(np.abs(standard(error)).max()) / self._size(standard(optimum)),
        )

    def is_optimal(self, theta: Theta, objective: float) -> bool:
        limit = self.tolerance.optimal
        if self.problem.l1 and self.gap(objective) > L1_GAP_PER_DISTANCE * limit:
            return False
        return self.solution.certified and self.distance(theta) <= limit

    def radius(self) -> float:
        """Any error shorter than this, in the problem's units, has a `distance` of at most 1."""
        optimum, standard = self.solution.theta, self.standard
        stretch = max(float(standard.scale.max()), float(np.hypot.reduce([1, *standard.offset])))
        return min(self._size(optimum), self._size(standard.from_file_units(optimum)) / stretch)

    def probability_difference(self, theta: Theta) -> float:
        """The largest, over training rows and classes."""
        link, optimum = self.problem.link, self.solution.theta
        return max(self.problem.rows.gather(_probability_difference, link, theta, optimum))

    def _size(self, theta: Theta) -> float:
        return max(float(np.abs(theta).max()), self.tolerance.floor)

    def _score_distance(self, error: Theta) -> float:
        errors, sizes = (
            self.problem.rows.gather(_largest_score, theta)
            for theta in (error, self.solution.theta)
        )
        return max(errors) / max(*sizes, self.tolerance.floor)


def centred(problem: Problem, theta: Theta, *, everything: bool = False) -> Theta:
    """Make weights, or a stack of them, sum to zero over the classes where F cannot tell."""
    if problem.link != "multinomial":
        return theta
    shift = theta.mean(axis=-1, keepdims=True)
    if problem.penalised and not everything:
        shift[..., :-1, :] = 0
    return np.asarray(theta - shift)


def _probability_difference(rows: Rows, link: Link, first: Theta, second: Theta) -> float:
    one, other = (losses.outputs(link, losses.scores(rows.X, theta)) for theta in (first, second))
    return float(np.abs(one - other).max(initial=0.0))


def _largest_score(rows: Rows, theta: Theta) -> float:
    return float(np.abs(losses.scores(rows.X, theta)).max(initial=0.0))

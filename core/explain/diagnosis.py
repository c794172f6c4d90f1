"""What other objective a run solves or is descending, told from its snapshots.

There are two kinds of evidence: the first steps of a descent are gradients, and weights at rest
have none. Each candidate costs a pass over the rows, and no Hessian is formed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Matrix, Theta
from ..messages import Cause
from ..problem import Problem
from ..rows import Sparse
from . import candidates, wording
from .data import Data, slope_in_units
from .gradients import Match, loss_gradients, matches, regress
from .objective import Objective

MOST_MOVES = 4
# Past this many multiplications a pass, only candidates with a single fault are tried.
SMALL_PASS = 2e6
# The chance that a wrong candidate fits as well. Many equations count as no more than a few.
LUCK_IN_STEPS, LUCK_AT_REST, MOST_EVIDENCE = 1e-12, 1e-5, 4
WRONG_SIGN = Cause(
    "wrong_sign",
    "It steps up the gradient, not down.",
    "Subtract the step from the weights, where the error is sigmoid(X @ w + b) - y.",
)


@dataclass(frozen=True)
class Diagnosis:
    causes: tuple[Cause, ...]
    converged: bool
    """Whether the run has reached the optimum of that other objective."""


def diagnose(
    problem: Problem, path: Sequence[Theta], steps: Sequence[int], optimum: Theta | None
) -> Diagnosis | None:
    """None where the run is on its way to the problem's own optimum, or nothing explains it."""
    if not problem.in_memory or len(path) < 2:
        return None
    run = _Run(Data(problem.local_rows, problem.n_classes), Objective.of(problem), path, steps)
    with np.errstate(all="ignore"):
        stepping, whole = run.by_first_steps()
        settled = stepping is not None and whole and stepping.objective == run.wanted
        resting = None if settled else run.by_resting_place(optimum, stepping)
    if (match := resting or stepping) is None:
        return None
    causes = wording.causes(match.objective, run.wanted, problem.total_weight)
    causes += (WRONG_SIGN,) * (match.scale < 0)
    return Diagnosis(causes, resting is not None) if causes else None


@dataclass(frozen=True)
class _Run:
    data: Data
    wanted: Objective
    path: Sequence[Theta]
    steps: Sequence[int]

    def terms(self) -> list[Objective]:
        """The losses to try, the problem's own first."""
        X, k = self.data.rows.X, self.path[0].shape[1]
        own = _term(self.wanted)

        def faults(term: Objective) -> int:
            names = [name for name, aspect in wording.ASPECTS.items() if aspect.differs(term, own)]
            return len(names) - ("multiclass" in names and not candidates.LOSSES[term.loss].softmax)

        small = (X.matrix.nnz if isinstance(X, Sparse) else X.size) * k <= SMALL_PASS
        terms = [term for term in self.data.data_terms(k) if small or faults(term) <= 1]
        return sorted(terms, key=lambda term: (faults(term), candidates.cost(term)))

    def by_first_steps(self) -> tuple[Match | None, bool]:
        """Also whether the steps showed the penalty: momentum from zero hides it."""
        count = sum(step == at for at, step in enumerate(self.steps[: MOST_MOVES + 1]))
        snapshots = np.array(self.path[:count])
        if count < 2 or not np.isfinite(snapshots).all():
            return None, False
        thetas, moves, signs = snapshots[:-1], -np.diff(snapshots, axis=0), np.sign(snapshots[1:])
        single = (snapshots[1:].astype(np.float32) == snapshots[1:]).all()
        rounding = (1e-6 if single else 1e-13) * float(np.linalg.norm(snapshots))
        allowed = rounding + (3e-5 if single else 1e-9) * float(np.linalg.norm(moves))
        if np.linalg.norm(moves[0]) < 100 * allowed:
            return None, False
        for term in self.terms():
            slopes = loss_gradients(self.data, term, thetas[:1])
            first = self._plainest(term, thetas[:1], slopes, moves[:1], signs[:1], allowed)
            if first is None:
                continue
            slopes = np.array([*slopes, *loss_gradients(self.data, term, thetas[1:])])
            whole = len(moves) > 2 or bool(thetas[0].any())
            if whole and (match := self._plainest(term, thetas, slopes, moves, signs, allowed)):
                return match, True
            if thetas[0].any() and (first.dof > 2 or first.objective == self.wanted):
                return first, True
            if len(moves) > 1 and _second_step_fits(first, thetas, slopes, moves, signs, allowed):
                found = replace(first.objective, C=self.wanted.C, l1_ratio=self.wanted.l1_ratio)
                return replace(first, objective=found), False
        return None, False

    def _plainest(
        self,
        term: Objective,
        thetas: Matrix,
        slopes: Matrix,
        moves: Matrix,
        signs: Matrix,
        allowed: float,
    ) -> Match | None:
        """With the problem's own penalty and intercept if they fit, or else with others."""
        w = self.wanted
        frozen = not moves[:, -1].any() and np.abs(slopes[:, -1]).max() > np.abs(slopes).max() / 1e4
        own = replace(term, C=w.C, l1_ratio=w.l1_ratio, intercept="none" if frozen else w.intercept)
        pull = self.data.strength(own) * ((1 - w.l1_ratio) * thetas + w.l1_ratio * signs)
        pull[:, -1] = 0
        gradients = slopes + pull
        gradients[:, -1] *= own.intercept != "none"
        if w.l1_ratio:  # a proximal step leaves at zero the weights whose slope is small
            gradients[:, :-1] = np.where(signs == 0, moves, gradients)[:, :-1]
        (scale,), left = regress(moves, [gradients])
        if left <= allowed and (moves.size > 2 or own == w):
            return Match(own, scale, left, moves.size - 1)
        for match in matches(self.data, term, thetas, slopes, moves, signs):
            # Beside the loss's own part: Adam's first step from ones is all "penalty".
            share = allowed / np.linalg.norm(match.scale * slopes)
            if match.left <= allowed and share ** min(match.dof, MOST_EVIDENCE) < LUCK_IN_STEPS:
                return match
        return None

    def by_resting_place(self, optimum: Theta | None, stepping: Match | None) -> Match | None:
        path, steps, end = self.path, self.steps, self.path[-1]
        come = np.linalg.norm(end - path[0])
        way = come / 100 if optimum is None else min(come, np.linalg.norm(end - optimum))
        pace = np.linalg.norm(end - path[-2]) * steps[-1] / max(steps[-1] - steps[-2], 1)
        halfway = path[int(np.searchsorted(steps, steps[-1] / 2, side="right")) - 1]
        stopped, jitters = pace < way / 100, np.linalg.norm(end - halfway) < way / 5
        if not (stopped or jitters or len(path) == 2):
            return None
        unrest = self._unrest(self.wanted, end)
        if not 0 < unrest < math.inf:
            return None
        if len(path) == 2 and unrest > self._unrest(self.wanted, path[0]) / 3:
            return None  # a few short steps look like the optimum under a strong penalty
        for term in [_term(stepping.objective)] if stepping else self.terms():
            # Stopping early looks like a penalty, so that alone needs more than jitter.
            if term == _term(self.wanted) and not stopped and len(path) > 2:
                continue
            slope, spread = self.data.loss_gradient_and_spread(term, end)
            convex = candidates.LOSSES[term.loss].value is not None
            if not spread > candidates.SATURATED or not (convex or stopped or len(path) == 2):
                continue
            own = replace(self.wanted, **{name: getattr(term, name) for name in _TERM})
            fitted = list(matches(self.data, term, end[None], slope[None], None))
            found = [Match(own, 1.0, 0.0, max([1] + [match.dof for match in fitted])), *fitted]
            shares = [self._unrest(m.objective, end, (slope, spread)) / unrest for m in found]
            good = max(3 * min(shares), 1e-4)
            for match, share in zip(found, shares, strict=True):
                luck = min(share, 1) ** min(match.dof, MOST_EVIDENCE)
                if share <= good and luck < (LUCK_AT_REST if len(path) > 2 else LUCK_AT_REST**2):
                    return match if share * unrest < 0.5 else None
        return None

    def _unrest(
        self, objective: Objective, theta: Theta, known: tuple[Theta, float] | None = None
    ) -> float:
        """The shortest subgradient, in its standard errors: a loss that saturates gains nothing."""
        data = self.data
        slope, spread = known or data.loss_gradient_and_spread(objective, theta)
        slope = slope + data.penalty_gradient(objective, theta)
        l1 = data.strength(objective) * objective.l1_ratio
        slope[:-1] -= slope[:-1].clip(-l1, l1) * (theta[:-1] == 0)
        centred = objective.intercept != "none"
        slope[-1] *= centred
        standard = slope_in_units(data.standard(objective, centred=centred), slope)
        return float(np.sqrt(np.square(standard).mean() * data.n_rows / np.float64(spread)))


_TERM = ("loss", "multiclass", "class_weight", "flipped", "row_weights")


def _term(objective: Objective) -> Objective:
    return Objective(**{name: getattr(objective, name) for name in _TERM})


def _second_step_fits(
    first: Match, thetas: Matrix, slopes: Matrix, moves: Matrix, signs: Matrix, allowed: float
) -> bool:
    """From zero, momentum and an L2 penalty both add a multiple of the first step to the second."""
    used = (signs[0] != 0) & (signs[0] == signs[1])
    intercept = np.vstack([0 * thetas[1, :-1], thetas[1, -1]])
    columns = [moves[0], intercept]
    if first.objective.l1_ratio:
        columns.append(signs[1] - np.sign(intercept))
    _, left = regress((moves[1] - first.scale * slopes[1])[used], [c[used] for c in columns])
    return bool(used.sum() > len(columns) and left <= allowed)

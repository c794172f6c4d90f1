"""The programme with too many unknowns for a dense matrix: only products with the rows are used."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Indices, Vector
from ..losses import sigmoid
from .constraints import Constraints, Mask
from .programme import TIE, step_length

_MAX_STEPS = 60
_TIE = 1e-6  # conjugate gradients resolve less than a factorisation does
_CELL_BUDGET = 1e9  # cells of the rows read by the search, once separation is already proved


@dataclass(frozen=True)
class WideAnswer:
    strict: Mask
    columns: Indices
    """The columns of Z that were used, the most telling first."""
    exhaustive: bool
    """Whether the other inequalities are proved to be ties."""


def maximise_wide(constraints: Constraints) -> WideAnswer:
    strict, columns = _one_sided(constraints)
    if strict.all():
        return WideAnswer(strict, columns, True)
    rest = constraints[~strict]
    products = int(_CELL_BUDGET * (1 if strict.any() else 20) / rest.Z.size / rest.n_classes)
    more, theta, exhaustive = _search(rest, min(max(products, 100), 20_000))
    if more.any():
        sizes = np.abs(theta).reshape(rest.Z.shape[1], -1).max(axis=1)
        used = np.argsort(-sizes)[: np.count_nonzero(sizes > TIE * sizes.max())]
        in_turn = np.argsort(np.r_[: len(columns), : len(used)], kind="stable")
        columns = np.array(list(dict.fromkeys(np.concatenate([columns, used])[in_turn])))
    strict[~strict] = more
    return WideAnswer(strict, columns, exhaustive)


def _one_sided(constraints: Constraints) -> tuple[Mask, Indices]:
    """A weight that lifts some margins and lowers none settles them, which can free others."""
    Z, y, k = constraints.Z, constraints.y, constraints.n_classes
    above, below = (Z > 0).astype(np.float32), (Z < 0).astype(np.float32)
    strict, used = np.zeros(len(constraints), dtype=bool), np.zeros(Z.shape[1])
    for _ in range(20):
        others = constraints.by_class(1.0 * ~strict).astype(np.float32)
        own = (y[:, None] == np.arange(k)) * others.sum(axis=1, keepdims=True)
        lifts, lowers = above.T @ own + below.T @ others, above.T @ others + below.T @ own
        signs = np.sign(lifts) - np.sign(lowers)
        if not signs.any():
            break
        z = above @ signs - below @ signs
        strict |= z[constraints.row, y[constraints.row]] > z[constraints.row, constraints.other]
        used += ((lifts + lowers) * np.abs(signs)).sum(axis=1)
    return strict, np.argsort(-used, kind="stable")[: np.count_nonzero(used)]


def _search(constraints: Constraints, budget: int) -> tuple[Mask, Vector, bool]:
    """Newton's method by conjugate gradients, with the certificates of `programme`."""
    solver, theta = _Solver(constraints, budget), np.zeros(constraints.n_unknowns)
    best = np.zeros(len(constraints), dtype=bool), theta, False
    for count in range(_MAX_STEPS):
        margins = constraints.margins(theta)
        if (margins > TIE * np.linalg.norm(theta)).all():
            return margins > 0, theta, True
        if solver.budget <= 0:
            break
        multipliers = sigmoid(-margins)
        step = solver.solve(multipliers * sigmoid(margins), multipliers, 1e-2, 50 + 20 * count)[0]
        change = constraints.margins(step)
        if multipliers @ np.abs(change) < 1e-3 * multipliers.sum():
            for floor in (1e-4, 1e-8):
                tied = _proved_ties(solver, multipliers, (multipliers > floor) & (change < 0.5))
                if tied is not None and (found := _beyond_ties(solver, theta, tied)) is not None:
                    if found[2]:
                        return found
                    best = found
        theta = theta + step_length(margins, change) * step
    return best


def _proved_ties(solver: "_Solver", multipliers: Vector, tied: Mask) -> Mask | None:
    for _ in range(4):
        correction, solved = solver.solve(multipliers * tied, multipliers * tied, 1e-10)
        if not solved:
            break
        if not (spared := tied & (solver.constraints.margins(correction) > 0.5)).any():
            return tied
        tied = tied & ~spared
    return None


def _beyond_ties(solver: "_Solver", theta: Vector, tied: Mask) -> tuple[Mask, Vector, bool] | None:
    """What `theta` lifts once it is made to keep the ties, and whether that is all that is free."""
    margins, left = solver.constraints.margins, []
    for direction in (theta, np.random.default_rng(0).normal(size=len(theta))):
        spanned, solved = solver.solve(tied.astype(np.float64), tied * margins(direction), 1e-12)
        if not solved:
            return None
        left.append(direction - spanned)
    lifted, moved = margins(left[0]), np.abs(margins(left[1]))
    strict, implied = lifted > _TIE, moved <= max(100 * moved[tied].max(initial=0), TIE)
    if (lifted < -_TIE).any() or strict[tied].any():
        return None
    return strict, left[0], bool((strict | implied).all())


class _Solver:
    """Weighted least squares on the inequalities, within a budget of products."""

    def __init__(self, constraints: Constraints, budget: int) -> None:
        self.constraints, self.budget = constraints, budget
        self._squares = constraints.Z * constraints.Z

    def solve(
        self, weights: Vector, target: Vector, precision: float, limit: int = 2000
    ) -> tuple[Vector, bool]:
        """x with Aᵀ diag(weights) A x = Aᵀ target, and whether it reached the precision."""
        from scipy.sparse.linalg import LinearOperator, cg

        constraints, shape = self.constraints, (self.constraints.n_unknowns,) * 2
        table = constraints.by_class(weights)
        table[np.arange(len(table)), constraints.y] = table.sum(axis=1)
        diagonal = (self._squares.T @ table[:, 1:]).ravel()
        diagonal += 1e-10 * diagonal.max() + 1e-300

        def product(x: Vector) -> Vector:
            self.budget -= 1
            return constraints.combine(weights * constraints.margins(x))

        x, unfinished = cg(
            LinearOperator(shape, product, dtype=np.float64),
            constraints.combine(target),
            rtol=precision,
            atol=1e-14 * float(np.linalg.norm(target)),
            maxiter=max(min(limit, self.budget), 1),
            M=LinearOperator(shape, lambda r: r / diagonal, dtype=np.float64),
        )
        return x, not unfinished

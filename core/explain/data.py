"""The rows, and the gradient of any candidate objective on them at any weights."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np

from .. import losses
from ..arrays import Matrix, Theta, Vector
from ..objective import gram, pull_back
from ..problem import Link
from ..rows import Rows, Sparse, class_totals
from ..scaling import Scaling, moments
from .candidates import LOSSES, SCALERS, Columns, Loss
from .objective import Objective

# The multiplications spent on one Hessian.
HESSIAN_WORK = 4e9


@dataclass(frozen=True)
class Data:
    """Rows in the file's units.

    Weights and gradients here are in the units that the objective was trained in: those of its
    scaler, if it has one. `trained` brings a user's weights into them.
    """

    rows: Rows
    n_classes: int
    whole: "Data | None" = None
    """The data that these rows were sampled from, whose scalers and totals they keep."""
    _scalings: dict[str, Scaling] = field(default_factory=dict, repr=False, compare=False)

    @property
    def n_rows(self) -> int:
        return self.rows.shape[0]

    @property
    def n_features(self) -> int:
        return self.rows.shape[1]

    @cached_property
    def columns(self) -> Columns:
        if self.whole:
            return self.whole.columns
        plain = moments(replace(self.rows, weights=None))
        weighted = plain if self.rows.weights is None else moments(self.rows)
        return Columns(plain, weighted, self.n_rows, self._extremes)

    def _extremes(self) -> tuple[Vector, Vector]:
        X = self.rows.X
        if isinstance(X, Sparse):
            low, high = X.matrix.min(axis=0), X.matrix.max(axis=0)
            return low.toarray().ravel() - X.offset, high.toarray().ravel() - X.offset
        return X.min(axis=0), X.max(axis=0)

    @cached_property
    def _totals(self) -> dict[bool, Vector]:
        """Each class's total, with and without the rows' weights."""
        rows = {True: self.rows, False: replace(self.rows, weights=None)}
        return {key: class_totals(value, self.n_classes) for key, value in rows.items()}

    @property
    def class_totals(self) -> Vector:
        return self._totals[True]

    def sample(self, size: int) -> "Data":
        """About `size` rows, weighted to stand for all. A rare class keeps more than its share."""
        if self.n_rows <= size:
            return self
        counts = self._totals[False]
        chance = np.minimum(1, size * (1 / self.n_rows + 1 / self.n_classes / counts.clip(1)) / 2)
        kept = np.flatnonzero(np.random.default_rng(0).random(self.n_rows) < chance[self.rows.y])
        return Data(self.rows[kept], self.n_classes, self.whole or self)

    def sample_for_hessian(self, theta: Theta) -> "Data":
        return self.sample(int(HESSIAN_WORK / theta.size**2))

    def scaling(self, objective: Objective) -> Scaling:
        if objective.scaling == "none":
            return Scaling.identity(self.n_features)
        if objective.scaler not in self._scalings:
            self._scalings[objective.scaler] = SCALERS[objective.scaler].make(self.columns)
        return self._scalings[objective.scaler]

    @cached_property
    def scalers(self) -> list[str]:
        """The scalers that differ, on these rows, from no scaling and from each other."""
        seen, names = [Scaling.identity(self.n_features)], []
        for name in SCALERS:
            new = self.scaling(Objective(scaling="weights", scaler=name))
            if all(
                np.abs([new.offset - old.offset, new.scale - old.scale] / new.scale).max(initial=0)
                > 1e-7
                for old in seen
            ):
                seen.append(new)
                names.append(name)
        return names

    def moments(self, objective: Objective) -> tuple[Vector, Vector]:
        """The mean and deviation of each feature as it was trained on, then of the constant 1."""
        plain, scaling = self.columns.moments, self.scaling(objective)
        mean = (plain.mean - scaling.offset) / scaling.scale
        return np.append(mean, 1), np.append(plain.deviation / scaling.scale, 0)

    def standard(self, objective: Objective, *, centred: bool) -> Scaling:
        """From the features as they were trained on to ones of size 1."""
        mean, deviation = (values[:-1] for values in self.moments(objective))
        size = deviation if centred else np.hypot(mean, deviation)
        return Scaling(mean * centred, np.where(size > 0, size, 1))

    def trained(self, objective: Objective, theta: Theta) -> Theta:
        """A user's weights in the units that they were trained in."""
        in_file_units = objective.scaling == "penalty"
        return self.scaling(objective).from_file_units(theta) if in_file_units else theta

    def class_weights(self, objective: Objective) -> Vector:
        totals = (self.whole or self)._totals[objective.row_weights]
        if objective.class_weight == "balanced":
            return np.asarray(totals.sum() / (self.n_classes * totals))
        return np.array(objective.class_weight or np.ones(self.n_classes), dtype=np.float64)

    def total_weight(self, objective: Objective) -> float:
        """S, in λ = 1 / (C S)."""
        totals = (self.whole or self)._totals[objective.row_weights]
        return float(totals @ self.class_weights(objective))

    def weighted_rows(self, objective: Objective) -> Rows:
        """The rows as the objective weights and labels them, still in the file's units."""
        rows = self.rows if objective.row_weights else replace(self.rows, weights=None)
        if objective.class_weight is not None or self.whole:
            shares = (self.whole or self)._totals[False] / self._totals[False].clip(1)
            factors = self.class_weights(objective) * shares
            rows = replace(rows, weights=rows.weighted(factors[rows.y]))
        return replace(rows, y=self.n_classes - 1 - rows.y) if objective.flipped else rows

    def scores(self, objective: Objective, theta: Theta) -> Matrix:
        return losses.scores(self.rows.X, self.scaling(objective).to_file_units(theta))

    def probabilities(self, link: Link, theta: Theta) -> Matrix:
        """(n, classes), from weights just as they stand. `link` matters for several vectors."""
        z = losses.scores(self.rows.X, theta)
        return losses.class_probabilities("binary" if z.shape[1] == 1 else link, z)

    def loss_gradient(self, objective: Objective, theta: Theta) -> Theta:
        """The gradient of the mean loss alone, the intercept's row included."""
        return self.loss_gradient_and_spread(objective, theta)[0]

    def loss_gradient_and_spread(self, objective: Objective, theta: Theta) -> tuple[Theta, float]:
        """Also the mean square of the rows' slopes, which sets the gradient's sampling noise."""
        scaling, total = self.scaling(objective), self.total_weight(objective)
        arguments = LOSSES[objective.loss], objective.multiclass, scaling.to_file_units(theta)
        slope, squares = self.weighted_rows(objective).sum(_gradient_sum, *arguments)
        return slope_in_units(scaling, slope) / total, squares / total / theta.shape[1]

    def gradient(self, objective: Objective, theta: Theta) -> Theta:
        """The whole gradient, as autograd gives it: the L1 term adds nothing at zero."""
        slope = self.loss_gradient(objective, theta) + self.penalty_gradient(objective, theta)
        slope[-1] *= objective.intercept != "none"
        return slope

    def penalty_gradient(self, objective: Objective, theta: Theta) -> Theta:
        ratio = objective.l1_ratio
        pull = ((1 - ratio) * theta + ratio * np.sign(theta)) * self.strength(objective)
        pull[-1] *= objective.intercept == "penalized"
        return np.asarray(pull)

    def strength(self, objective: Objective) -> float:
        """λ, the penalty's factor beside the mean loss."""
        return 1 / (objective.C * self.total_weight(objective))

    def loss_hessian(self, objective: Objective, theta: Theta) -> Matrix:
        """In the order of `theta.ravel()`."""
        scaling = self.scaling(objective)
        arguments = LOSSES[objective.loss], objective.multiclass, scaling.to_file_units(theta)
        hessian = self.weighted_rows(objective).sum(_hessian_sum, *arguments)
        return hessian_in_units(scaling, hessian, len(theta)) / self.total_weight(objective)

    def data_terms(self, n_outputs: int) -> Iterator[Objective]:
        """Every candidate for weights with this many outputs, before scaling and penalty."""
        links: list[Link] = ["binary"] if n_outputs == 1 else ["multinomial", "ovr"]
        flips = [False, True] if self.n_classes == 2 else [False]
        weighted = [True] if self.rows.weights is None else [True, False]
        for loss, link, flipped, row_weights in product(LOSSES, links, flips, weighted):
            if link != "multinomial" or LOSSES[loss].softmax:
                plain = Objective(
                    loss=loss, multiclass=link, flipped=flipped, row_weights=row_weights
                )
                yield plain
                if np.ptp(self._totals[row_weights]) > 0:
                    yield replace(plain, class_weight="balanced")


def slope_in_units(scaling: Scaling, slope: Matrix) -> Matrix:
    """A gradient in file units, (d + 1, any), as the gradient in the scaled features' weights."""
    upper = (slope[:-1] - np.outer(scaling.offset, slope[-1])) / scaling.scale[:, None]
    return np.vstack([upper, slope[-1]])


def hessian_in_units(scaling: Scaling, hessian: Matrix, width: int) -> Matrix:
    for _ in range(2):
        hessian = slope_in_units(scaling, hessian.reshape(width, -1)).reshape(hessian.shape).T
    return hessian


def _gradient_sum(rows: Rows, loss: Loss, link: Link, theta: Theta) -> tuple[Theta, float]:
    slopes = loss.slope(link, losses.scores(rows.X, theta), rows.y)
    weighted = rows.weighted(slopes)
    return pull_back(rows.X, weighted), float(np.vdot(weighted, slopes))


def _hessian_sum(rows: Rows, loss: Loss, link: Link, theta: Theta) -> Matrix:
    """Each row's curvature comes from central differences, so a loss need only give its slope."""
    z, (width, k) = losses.scores(rows.X, theta), theta.shape
    hessian = np.zeros((width, k, width, k))
    for i, nudge in enumerate(np.eye(k) * 1e-4):
        bend = (loss.slope(link, z + nudge, rows.y) - loss.slope(link, z - nudge, rows.y)) / 2e-4
        for j in range(0 if link == "multinomial" else i, i + 1):
            hessian[:, i, :, j] = hessian[:, j, :, i] = gram(rows, bend[:, j])
    return hessian.reshape(theta.size, theta.size)

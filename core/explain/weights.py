"""Weights as users hand them over, and the ways in which they can be laid against the data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Matrix, Theta, Vector
from ..data.wording import listed
from ..errors import InputError
from .names import matched_by_name
from .objective import Objective


@dataclass(frozen=True)
class Weights:
    source: str
    coef: Matrix
    """Two-dimensional, either way round. Where `intercept` is None it may hold that too."""
    intercept: Vector | None = None
    names: tuple[str, ...] | None = None
    """The feature that each weight belongs to."""
    classes: tuple[str, ...] | None = None
    claimed: Objective | None = None
    """What the fitted model's own settings say. It is tested like any other candidate."""
    gave_up: bool = False
    """The model says that its solver ran out of iterations."""
    tolerance: float = 0.0
    """The gradient at which the model says that its solver stops."""

    def __post_init__(self) -> None:
        if self.coef.ndim != 2 or not self.coef.size:
            raise InputError(f"{self.source}: weights of shape {self.coef.shape} are not a table.")
        for values in (self.coef, self.intercept):
            if values is not None and not (np.abs(values) < 1e100).all():
                raise InputError(
                    f"{self.source}: some weights are NaN, infinite or above 1e100, so training "
                    "diverged. Lower the step size, or standardise the features."
                )


@dataclass(frozen=True, eq=False)
class Layout:
    """One reading of the weights."""

    theta: Theta
    """(d + 1, k). Two classes have k = 2 where each has its own vector."""
    error: Theta
    """How far rounding may have moved each weight."""
    cost: float = 0.0
    notes: tuple[str, ...] = ()
    softmax: bool = False
    """Whether this reading makes sense for a softmax alone."""
    pinned: int | None = None
    """The class whose weights were held at zero."""
    misread_as: "Layout | None" = None
    """Where this reading corrects a slip, the weights as they stand."""

    def noting(self, note: str, cost: float = 0.0) -> "Layout":
        return replace(self, notes=(*self.notes, note), cost=self.cost + cost)


def layouts(weights: Weights, features: Sequence[str], n_classes: int) -> list[Layout]:
    """Every reading that has the right shape, the most usual first."""
    found = [
        layout
        for table in _tables(matched_by_name(weights, features), len(features))
        for layout in _over_classes(table, n_classes)
    ]
    if not found:
        k, given = 1 if n_classes == 2 else n_classes, weights.intercept
        raise InputError(
            f"{weights.source}: the weights have shape {weights.coef.shape}"
            + ("" if given is None else f" and the intercept {given.shape}")
            + f", but {len(features)} features and {n_classes} classes need "
            f"{(k, len(features))} and an intercept of {(k,)}. "
            f"The features are {listed(features, 12)}."
        )
    return sorted(found, key=lambda layout: layout.cost)


def rounding_error(values: Matrix) -> Matrix:
    """Half the last digit that each value was written or stored with."""
    size = np.abs(values)
    error = np.spacing(size) * 4
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    # Decimal text of a float32 is not that float32 exactly; its short digits are found below.
    if (single == values).all():
        error = np.spacing(np.abs(single)).astype(np.float64)
    if not size.any():
        return error
    written = [f"{value:.13e}".split("e") for value in size[size > 0][:2000]]
    digits = np.array([len(mantissa.rstrip("0")) - 1 for mantissa, _ in written])
    decimals = digits - 1 - np.array([int(exponent) for _, exponent in written])
    if digits.max() > 12:
        return error
    # A fixed number of decimals or of significant digits: each value gets the coarser.
    leading = np.floor(np.log10(np.where(size > 0, size, 1e-300)))
    last = np.maximum(-max(decimals.max(), 2), leading - max(digits.max(), 3) + 1)
    return np.asarray(np.maximum(error, 10.0**last / 2))


def _tables(weights: Weights, d: int) -> Iterator[Layout]:
    """(d + 1, any) tables, with the intercept last."""
    for turned, table in enumerate([weights.coef.T, weights.coef]):
        if turned and table.shape == (1, 1):
            break
        options: list[tuple[Matrix, float, str]] = []
        if weights.intercept is not None:
            if table.shape == (d, len(weights.intercept)):
                options.append((np.vstack([table, weights.intercept]), 0, ""))
                if not turned and weights.names is None and weights.claimed is None:
                    note = "The intercept was read from the wrong end: it is the {}."
                    first = np.vstack([weights.intercept, table])
                    last = np.vstack([table[1:], weights.intercept, table[:1]])
                    options.append((first, 6, note.format("last number given as a weight")))
                    options.append((last, 6, note.format("first number given as a weight")))
        elif len(table) == d:
            options.append((np.vstack([table, np.zeros(table.shape[1])]), 0, ""))
        elif len(table) == d + 1:
            options.append((np.roll(table, -1, axis=0), 0, "The intercept comes first."))
            options.append((table, 0, "The intercept comes last."))
        plain = None
        for theta, cost, note in options:
            theta = np.ascontiguousarray(theta, dtype=np.float64)
            notes = (note,) if note else ()
            layout = Layout(theta, rounding_error(theta), cost + turned / 2, notes)
            plain = plain or layout
            yield replace(layout, misread_as=plain) if cost else layout


def _over_classes(table: Layout, n_classes: int) -> Iterator[Layout]:
    theta, error, k = table.theta, table.error, table.theta.shape[1]
    if k == n_classes:
        yield table
        silent = np.flatnonzero(~theta.any(axis=0))
        if len(silent) == 1:
            yield replace(table, softmax=True, pinned=int(silent[0]), cost=table.cost + 1)
        if np.abs(theta[:-1].sum(axis=1)).max(initial=0) > 1e-3 * np.abs(theta[:-1]).max(initial=0):
            yield _centred(table)
    elif k == 1 and n_classes == 2:
        yield table
        pair = replace(table, theta=np.hstack([-theta, theta]), error=np.tile(error, 2))
        note = "These are one of a two-class softmax's two vectors: half of a sigmoid's weights."
        yield replace(pair, softmax=True, misread_as=table.misread_as or table).noting(note, 5)
    elif k == n_classes - 1:
        for place, name in ((0, "first"), (k, "last")):
            full = replace(
                table,
                theta=np.insert(theta, place, 0, axis=1),
                error=np.insert(error, place, 0, axis=1),
                softmax=True,
            ).noting(
                f"There are K - 1 weight vectors, each relative to the {name} class.", place / k
            )
            yield replace(full, pinned=place)
            yield _centred(full)


def _centred(table: Layout) -> Layout:
    """Adding one vector to every class changes no softmax, but it hides the penalty."""
    theta = table.theta - table.theta.mean(axis=1, keepdims=True)
    error = np.broadcast_to(table.error.max(axis=1, keepdims=True), theta.shape)
    centred = replace(table, theta=theta, error=error, softmax=True)
    return centred.noting(
        "The penalty applies once they are shifted to sum to zero over classes.", 2
    )

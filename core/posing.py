"""From training rows and the user's options to the problem that every backend solves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .arrays import Vector
from .errors import InputError
from .options import ObjectiveOptions
from .problem import Problem
from .rows import Rows, RowSource, class_totals
from .scaling import Scaling, moments


@dataclass(frozen=True)
class Posed:
    problem: Problem
    scaling: Scaling
    """From the file's units to the problem's."""
    class_weights: Vector | None


def pose(train: RowSource, classes: Sequence[Any], options: ObjectiveOptions) -> Posed:
    """Standardise `train`, which is in the file's units, and fold class weights into its rows."""
    train = train.map(_without_weightless_rows)
    totals = train.sum(class_totals, len(classes))
    require_every_class(totals, classes)
    scaling = Scaling.identity(train.shape[1])
    if options.standardize:
        scaling = moments(train).scaling(centre=options.intercept)
        train = train.map(scaling.apply)
    class_weights = _class_weights(options.class_weight, classes, totals)
    if class_weights is not None:
        train = train.map(_with_class_weights, class_weights)
    problem = Problem(
        train,
        len(classes),
        float(options.C),
        float(options.l1_ratio),
        options.intercept,
        options.multiclass,
    )
    return Posed(problem, scaling, class_weights)


def require_every_class(totals: Vector, classes: Sequence[Any]) -> None:
    if not totals.all():
        absent = classes[int(totals.argmin())]
        raise InputError(f"The class '{absent}' has no training row with a weight above zero.")


def _class_weights(setting: Any, classes: Sequence[Any], totals: Vector) -> Vector | None:
    if setting is None:
        return None
    if not isinstance(setting, Mapping):
        return np.asarray(totals.sum() / (len(totals) * totals))
    positions = {key: index for index, name in enumerate(classes) for key in (name, str(name))}
    weights = np.ones(len(classes))
    for name, weight in setting.items():
        if (position := positions.get(name, positions.get(str(name)))) is None:
            raise InputError(f"class_weight names '{name}'; the classes are {list(classes)}.")
        weights[position] = weight
    return weights


def _without_weightless_rows(rows: Rows) -> Rows:
    return rows if rows.weights is None or rows.weights.all() else rows[rows.weights > 0]


def _with_class_weights(rows: Rows, class_weights: Vector) -> Rows:
    return replace(rows, weights=rows.weighted(class_weights[rows.y]))

"""Matching named weights to the data's columns and classes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..data.wording import listed
from ..errors import InputError

if TYPE_CHECKING:
    from .weights import Weights

INTERCEPT_NAMES = {"intercept", "const", "constant", "bias"}


def aligned(weights: Weights, features: Sequence[str], classes: Sequence[str]) -> Weights:
    """With a labelled table turned so that its rows are classes, in the data's order."""
    known = {*map(_spelling, features), *INTERCEPT_NAMES}
    across, down = (
        sum(_spelling(label) in known for label in labels or ())
        for labels in (weights.names, weights.classes)
    )
    if down > across or (not across and weights.names and set(weights.names) <= set(classes)):
        weights = replace(
            weights, coef=weights.coef.T, names=weights.classes, classes=weights.names
        )
    theirs, intercept = list(weights.classes or ()), weights.intercept
    sizes = {len(theirs), len(weights.coef), len(theirs if intercept is None else intercept)}
    # Of two classes, another order is another positive class, which the answer should name.
    if len(theirs) < 3 or sorted(theirs) != sorted(classes) or len(sizes) > 1:
        return weights
    order = [theirs.index(name) for name in classes]
    intercept = None if intercept is None else intercept[order]
    return replace(weights, coef=weights.coef[order], intercept=intercept, classes=tuple(classes))


def with_ones_as_intercept(weights: Weights, features: Sequence[str], at: int) -> Weights | None:
    """The weights for these features less the column of ones, if they use it as their intercept."""
    coef = weights.coef if weights.coef.shape[1] == len(features) else weights.coef.T
    names, claimed = weights.names, weights.claimed
    if coef.shape[1] != len(features) or np.any(weights.intercept):
        return None
    if names is not None:
        spelled = [_spelling(name) for name in names]
        places = [p for p, name in enumerate(spelled) if name in INTERCEPT_NAMES]
        places += [p for p, name in enumerate(spelled) if name == _spelling(features[at])]
        if len(names) != len(features):
            return None
        at = [*places, at][0]
        names = names[:at] + names[at + 1 :]
    if claimed:
        claimed = replace(claimed, intercept="penalized" if claimed.penalised else "free")
    rest = np.delete(coef, at, axis=1)
    return replace(weights, coef=rest, intercept=coef[:, at], names=names, claimed=claimed)


def matched_by_name(weights: Weights, features: Sequence[str]) -> Weights:
    if weights.names is None:
        return weights
    names, coef, intercept = list(weights.names), weights.coef, weights.intercept
    coef = coef if coef.shape[1] == len(names) else coef.T
    if coef.shape[1] != len(names) or len(set(names)) < len(names):
        raise InputError(
            f"{weights.source}: weights of shape {weights.coef.shape} need one name each, all "
            f"different; the names are {listed(names)}."
        )
    wanted = [_spelling(name) for name in features]
    for place, name in enumerate(names):
        if intercept is None and _spelling(name) in INTERCEPT_NAMES - set(wanted):
            intercept, coef = coef[:, place], np.delete(coef, place, axis=1)
            del names[place]
            break
    if intercept is None:
        intercept = np.zeros(len(coef))
    for ours, theirs in ((list(features), names), (wanted, [_spelling(name) for name in names])):
        places = {name: place for place, name in enumerate(theirs)}
        if len(places) == len(ours) == len(theirs) and places.keys() == set(ours):
            return replace(weights, coef=coef[:, [places[n] for n in ours]], intercept=intercept)
    if any(all(re.fullmatch(r"x?\d+", name) for name in side) for side in (names, features)):
        return replace(weights, coef=coef, intercept=intercept)  # one side has no real names
    known = {_spelling(name) for name in names}
    extra = listed(name for name in names if _spelling(name) not in wanted) or "none"
    missing = listed(name for name in features if _spelling(name) not in known) or "none"
    raise InputError(
        f"{weights.source}: the weights' names do not match the data's columns. Only in the "
        f"weights: {extra}. Only in the data: {missing}. Choose columns with --features or "
        "--drop, and a baseline with --categorical NAME=LEVEL."
    )


def _spelling(name: str) -> str:
    """One form for `rank=2`, pandas's `rank_2`, R's `rank2` and patsy's `C(rank)[T.2]`."""
    name = re.sub(r"^C\((\w+)[^\[]*\)", r"\1", name).replace("[T.", "[")
    return re.sub(r"[\W_]", "", name).casefold()

"""From a table's columns to numeric features, by rules learned from training rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Indices, Matrix, Vector
from ..blocks import each_block, empty
from ..errors import InputError
from ..rows import Features, Sparse
from .limits import require_size
from .options import DataOptions
from .spelling import matches
from .terms import Factor, Term, evaluate
from .wording import counted, listed

Levels: TypeAlias = Mapping[str, tuple[str, ...]]
"""The levels of each category, baseline first. A category's cells hold positions among them."""

# A column without gaps needs a median only for future rows, so a sample of this many cells will do.
_MEDIAN_CELLS = 1 << 21


@dataclass(frozen=True)
class Encoding:
    columns: tuple[str, ...]
    """The columns that are read."""
    levels: Levels = field(default_factory=dict)
    terms: tuple[Term, ...] | None = None
    """A formula's terms. None: each column is a term."""
    fills: tuple[float, ...] = ()
    """What stands in for each column's missing cells. Empty for sparse input."""
    layout: tuple[str, ...] = ()
    """All the table's columns, in order, for matching rows that have no header."""
    reading: DataOptions = field(default_factory=DataOptions)
    """The target's name, and the options that say how cells are spelled."""
    units: Mapping[str, str] = field(default_factory=dict)
    """Of the columns whose numbers were written with one."""

    @property
    def features(self) -> tuple[str, ...]:
        return self.columns if self._plain else self._names_and_sources[0]

    @property
    def sources(self) -> tuple[str, ...]:
        """For each feature, the column or formula term that it came from."""
        return self.columns if self._plain else self._names_and_sources[1]

    def to_json(self) -> dict[str, Any]:
        from .saved import to_json

        return to_json(self)

    @staticmethod
    def from_json(document: Any) -> Encoding:
        from .saved import from_json

        return from_json(document)

    def require_size(self, n_rows: int) -> None:
        if not self._plain:
            sizes = (
                math.prod(len(self._choices(factor)) for factor in term.factors)
                for term in self._terms
            )
            require_size("With its indicator columns, the data", n_rows, sum(sizes))

    def learn(self, values: Features, weights: Vector | None, gaps: Indices) -> Encoding:
        """Keep the levels that these rows have, and find the fills. `gaps`: columns with NaN."""
        if isinstance(values, Sparse):
            return self
        if weights is not None and not weights.all():
            values, weights = values[weights > 0], weights[weights > 0]
        step = max(1, len(values) // max(256, _MEDIAN_CELLS // values.shape[1]))
        fills = _medians(values[::step], None if weights is None else weights[::step])
        if step > 1:
            for j in gaps:
                if self.columns[j] not in self.levels:
                    fills[j] = _medians(values[:, j : j + 1], weights)[0]
        levels = {}
        for name, known in self.levels.items():
            j = self._positions[name]
            totals = np.bincount(_codes(values[:, j], len(known)), weights, len(known) + 1)[:-1]
            seen = np.flatnonzero(totals) if totals.any() else np.zeros(1, np.intp)
            levels[name] = tuple(known[code] for code in seen)
            fills[j] = totals[seen].argmax()
        return replace(self, levels=levels, fills=tuple(fills.tolist()))

    def apply(self, values: Features, levels: Levels, gaps: Indices) -> Encoded:
        """The features of rows whose categories are coded by `levels`. `values` is not changed."""
        if isinstance(values, Sparse) or (self._plain and not len(gaps)):
            return Encoded(values, {}, {})
        recoders = {name: self.recoder(name, levels[name]) for name in self.levels}
        missing = {self.columns[j]: int(np.isnan(values[:, j]).sum()) for j in gaps}
        unseen = {}
        for name, recoder in recoders.items():
            if len(strangers := np.flatnonzero(recoder[:-1] < 0)):
                cells = values[:, self._positions[name]]
                met = np.unique(cells[np.isin(cells, strangers)])
                unseen[name] = tuple(levels[name][int(code)] for code in met)
            recoder[recoder < 0] = self.fills[self._positions[name]]
        X = empty(len(values), len(self.features))
        fills = np.array(self.fills)

        def fill(rows: slice) -> None:
            block = values[rows]
            filled = np.where(np.isnan(block), fills, block) if len(gaps) else block.copy()
            for name, recoder in recoders.items():
                j = self._positions[name]
                filled[:, j] = recoder[_codes(block[:, j], len(recoder) - 1)]
            X[rows] = filled if self._plain else self._expand(filled)

        each_block(fill, X)
        return Encoded(
            X,
            {name: count for name, count in missing.items() if count},
            {name: met for name, met in unseen.items() if met},
        )

    def recoder(self, name: str, theirs: tuple[str, ...]) -> Indices:
        """Our code for each of their levels, then for a missing cell; -1 where we have none."""
        return np.array([*matches(theirs, self.levels[name]), -1], dtype=np.intp)

    @property
    def _plain(self) -> bool:
        return self.terms is None and not self.levels

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.columns)}

    @cached_property
    def _terms(self) -> tuple[Term, ...]:
        return self.terms or tuple(Term(name, (Factor(name, name),)) for name in self.columns)

    @cached_property
    def _names_and_sources(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        pairs = [(name, term.label) for term in self._terms for name in self._names(term)]
        return tuple(name for name, _ in pairs), tuple(source for _, source in pairs)

    def _levels_of(self, factor: Factor) -> tuple[str, ...] | None:
        return self.levels.get(factor.expression) if isinstance(factor.expression, str) else None

    def _choices(self, factor: Factor) -> list[str]:
        if (levels := self._levels_of(factor)) is None:
            return [factor.label]
        return [f"{factor.label}={level}" for level in levels[not factor.with_baseline :]]

    def _names(self, term: Term) -> Iterator[str]:
        return map(":".join, product(*map(self._choices, term.factors)))

    def _expand(self, block: Matrix) -> Matrix:
        """Built with a row for each feature, since whole rows are the quickest to write."""
        cells = np.ascontiguousarray(block.T)

        def rows_of(factor: Factor) -> Any:
            values = evaluate(factor.expression, lambda name: cells[self._positions[name]])
            if (levels := self._levels_of(factor)) is not None:
                return values == np.arange(int(not factor.with_baseline), len(levels))[:, None]
            if isinstance(factor.expression, tuple) and not np.isfinite(values).all():
                raise InputError(
                    f"{factor.label} is infinite or undefined in some rows, as log(0) is. "
                    "Change the term, or remove those rows."
                )
            return values[None]

        parts = []
        for term in self._terms:
            part, *others = map(rows_of, term.factors)
            for other in others:
                part = (part[:, None] * other[None]).reshape(-1, len(block))
            parts.append(part)
        return np.concatenate(parts, dtype=np.float64).T


@dataclass(frozen=True)
class Encoded:
    X: Features
    missing: Mapping[str, int]
    """How many cells were filled in, by column."""
    unseen: Mapping[str, tuple[str, ...]]


def notes_on(*parts: Encoded) -> tuple[str, ...]:
    missing: dict[str, int] = {}
    for part in parts:
        for name, count in part.missing.items():
            missing[name] = missing.get(name, 0) + count
    unseen = [
        f"{name}={level}" for part in parts for name, met in part.unseen.items() for level in met
    ]
    notes = []
    if missing:
        notes.append(
            f"Filled {counted(sum(missing.values()), 'missing cell')} with the training rows' "
            f"median or commonest level: {listed(f'{k} ({n:,})' for k, n in missing.items())}."
        )
    if unseen:
        notes.append(f"Levels that no training row has count as the commonest: {listed(unseen)}.")
    return tuple(notes)


def _codes(cells: Vector, missing: int) -> Indices:
    return np.where(np.isnan(cells), missing, cells).astype(np.intp)


def _medians(values: Matrix, weights: Vector | None) -> Vector:
    """Of each column's cells that are not NaN; a row of weight 2 counts as two rows."""
    ordered = np.array(values.T, order="C")
    columns = np.arange(len(ordered))
    if weights is None:
        ordered.sort(axis=1)
        present = len(values) - np.isnan(ordered).sum(axis=1)
        low, high = (present - 1) // 2, present // 2
    else:
        order = ordered.argsort(axis=1)
        ordered = np.take_along_axis(ordered, order, axis=1)
        reached = (weights[order] * ~np.isnan(ordered)).cumsum(axis=1)
        half = reached[:, -1:] / 2
        low = (reached >= half * (1 - 1e-12)).argmax(axis=1)
        high = (reached > half * (1 + 1e-12)).argmax(axis=1)
    medians: Vector = np.nan_to_num(ordered[columns, low] / 2 + ordered[columns, high] / 2)
    return medians

"""How much each weight moves from split to split."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...core.arrays import Matrix
from ..results import INTERCEPT
from .result import Weight
from .scores import SplitScores


class Stability:
    """Lines weights up by name, since a split may lack a rare level of a category."""

    def __init__(self, splits: Sequence[SplitScores], classes: Sequence[str], intercept: bool):
        # Without its usual baseline, a split measures a category's levels from another.
        usual = Counter(tuple(split.baselines) for split in splits).most_common(1)[0][0]
        self._splits = [split for split in splits if tuple(split.baselines) == usual]
        widest_first = sorted(self._splits, key=lambda split: -len(split.features))
        names = dict.fromkeys(name for split in widest_first for name in split.features)
        self._places = {name: place for place, name in enumerate(names)}
        self._terms = [*names, *[INTERCEPT] * intercept]
        self._labels = classes[1:] if len(classes) == 2 else classes

    def weights(self, at: int) -> tuple[Weight, ...]:
        """At the C in this position; none if no split has an optimum there."""
        values = self._values(at)
        known = ~np.isnan(values)
        if not known.any():
            return ()
        values[:, ~known.any(axis=0)] = 0
        counts = known.sum(axis=0)
        mean = np.nanmean(values, axis=0)
        std = np.sqrt(np.nansum((values - mean) ** 2, axis=0) / np.maximum(counts - 1, 1))
        ends = (np.quantile if known.all() else np.nanquantile)(values, [0.025, 0.975], axis=0)
        shares = (np.sign(values) == np.sign(mean), known & (values != 0))
        scales = self._lined_up([np.array([[*s.scales, 1.0]]).T for s in self._splits], 1)
        columns = (
            *(mean, std, *ends),
            *((known & share).sum(axis=0) / np.maximum(counts, 1) for share in shares),
            np.tile(np.nanmean(scales, axis=0), len(self._labels)),
            counts,
        )
        names = [(label, term) for label in self._labels for term in self._terms]
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return tuple(Weight(*name, *row) for name, row in zip(names, rows, strict=True))

    def means(self, at: int) -> tuple[float | None, ...]:
        values = self._values(at)
        sums, counts = np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0)
        pairs = zip(sums.tolist(), counts.tolist(), strict=True)
        return tuple(total / count if count else None for total, count in pairs)

    def _values(self, at: int) -> Matrix:
        return self._lined_up([split.weights[at] for split in self._splits], len(self._labels))

    def _lined_up(self, thetas: Sequence[Matrix | None], outputs: int) -> Matrix:
        """A row per split: class by class, each class's terms. NaN where the split has none."""
        table = np.full((len(thetas), outputs, len(self._places) + 1), np.nan)
        for row, split, theta in zip(table, self._splits, thetas, strict=True):
            if theta is not None:
                row[:, [*map(self._places.__getitem__, split.features), -1]] = theta.T
        return table[:, :, : len(self._terms)].reshape(len(thetas), -1)

"""Chooses C from one split's training rows alone, so that its test rows can judge the choice."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeGuard

import numpy as np

from ...core.arrays import Indices
from ...core.data.dataset import Dataset
from ...core.data.split import Split, split_at
from ...core.metrics import evaluate
from ...core.posing import pose
from ...core.rows import Rows
from ...core.solver import solve
from ...core.statistics.separation import separation
from .options import CvSettings
from .splits import folds

INNER_FOLDS = 5


def choose_penalty(dataset: Dataset, rows: Indices, settings: CvSettings) -> int:
    """The position of the C with the least log loss over inner folds; of equals, the strongest."""
    strata = dataset.strata[rows]
    count = min(INNER_FOLDS, int(np.bincount(strata).max()))
    if len(settings.objective.penalties) == 1 or count < 2:
        return 0
    inner = (
        split_at(dataset, rows[train], rows[test])
        for train, test in folds(strata, count, 1, settings.split.seed, stratify=True)
    )
    losses = [list(_losses(dataset, split, settings)) for split in inner if has_weight(split.test)]
    return int(np.argmin(np.mean(losses, axis=0))) if losses else 0


def has_weight(rows: Rows | None) -> TypeGuard[Rows]:
    return rows is not None and bool(len(rows.y) if rows.weights is None else rows.weights.any())


def _losses(dataset: Dataset, split: Split, settings: CvSettings) -> Iterator[float]:
    assert split.test is not None
    penalties, start = settings.objective.penalties, None
    posed = pose(split.train, dataset.class_values, settings.objective.at(penalties[0]))
    for C in penalties:
        problem = replace(posed.problem, C=C)
        if not problem.penalised and separation(problem):
            yield np.inf
            continue
        start = solve(problem, start=start).theta
        yield evaluate(split.test, problem.link, posed.scaling.to_file_units(start)).log_loss

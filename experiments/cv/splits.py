"""Which rows train and which test, in each split."""

import math
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from ...core.arrays import Indices
from ...core.data.dataset import Dataset
from ...core.data.split import Split, holdout_indices, split_at
from ...core.errors import InputError
from ...core.options import SplitOptions
from .options import CvSplitOptions


def splits(dataset: Dataset, options: CvSplitOptions, wanted: Sequence[int]) -> Iterator[Split]:
    """The splits with these numbers, which ascend. Each learns its encoding for itself."""
    if options.folds:
        dealt = folds(dataset.strata, options.folds, options.rounds, options.seed, options.stratify)
        numbers = set(wanted)
        needed = islice(dealt, max(numbers, default=-1) + 1)
        pairs = (pair for number, pair in enumerate(needed) if number in numbers)
    else:
        pairs = (holdout_indices(dataset, _holdout(options, number)) for number in wanted)
    return (split_at(dataset, *pair) for pair in pairs)


def folds(
    strata: Indices, count: int, rounds: int, seed: int, stratify: bool
) -> Iterator[tuple[Indices, Indices]]:
    from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

    splitter = RepeatedStratifiedKFold if stratify else RepeatedKFold
    dealt = splitter(n_splits=count, n_repeats=rounds, random_state=int(seed)).split(strata, strata)
    for _ in range(count * rounds):
        with warnings.catch_warnings(action="ignore"):  # a rare class becomes a finding
            pair = next(dealt)
        yield pair


def require_room(dataset: Dataset, options: CvSplitOptions) -> None:
    largest = int(np.bincount(dataset.strata).max())
    if dataset.n_rows <= len(dataset.classes):
        raise InputError("Each class has one row, which training needs: none is left to test on.")
    if not options.folds and math.ceil(options.test_size * dataset.n_rows) >= dataset.n_rows:
        raise InputError(
            f"--test-size {options.test_size:g} leaves none of {dataset.n_rows:,} rows to train on."
        )
    if (options.folds or 0) > dataset.n_rows:
        raise InputError(f"--folds {options.folds} is more than the {dataset.n_rows:,} rows.")
    if options.stratify and (options.folds or 0) > largest:
        raise InputError(
            f"--folds {options.folds} is more than the {largest:,} rows of the largest class. "
            "Use fewer folds, or --no-stratify."
        )


def in_words(options: CvSplitOptions, rows_train: int, rows_test: int) -> str:
    stratified = "stratified " * options.stratify
    sizes = f"{rows_train:,} training rows and {rows_test:,} test rows"
    if not options.folds:
        seeds = f"seeds {options.seed} to {_holdout(options, options.count - 1).seed}"
        return f"{options.count:,} {stratified}random splits into {sizes} ({seeds})."
    rounds = f", dealt {options.rounds:,} times" * (options.rounds > 1)
    return f"{options.folds:,} {stratified}folds{rounds}: about {sizes} (seed {options.seed})."


def _holdout(options: CvSplitOptions, number: int) -> SplitOptions:
    """A seed apiece, so that `compare --seed` can show any one split in full."""
    seed = (int(options.seed) + number) % 2**32
    return SplitOptions(test_size=options.test_size, seed=seed, stratify=options.stratify)

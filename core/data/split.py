"""Training and test rows, encoded by what the training rows alone show."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Indices, Matrix
from ..blocks import each_block, empty
from ..errors import InputError
from ..messages import Finding
from ..options import SplitOptions
from ..rows import Features, Rows, Sparse
from .dataset import Dataset
from .encoding import Encoding, notes_on
from .records import Records
from .wording import counted, listed

_DEFAULTS = SplitOptions()


@dataclass(frozen=True)
class Split:
    train: Rows
    """In the file's units, as is `test`."""
    test: Rows | None
    features: tuple[str, ...]
    classes: tuple[str, ...]
    encoding: Encoding
    imputed: bool
    """Some training cell was filled in."""
    notes: tuple[str, ...]
    findings: tuple[Finding, ...]
    train_index: Indices
    test_index: Indices
    """Positions among the data set's rows, or among a test file's."""


def holdout(dataset: Dataset, options: SplitOptions = _DEFAULTS) -> Split:
    """The split that scikit-learn's train_test_split makes, or the one that a test file sets."""
    if options.test is not None:
        from .new_rows import read_test

        records, labels = read_test(dataset, options.test)
        test = Rows(records.values, labels, records.weights)
        split = _split(dataset, np.arange(dataset.n_rows), np.arange(len(labels)), test, records)
        return replace(split, notes=records.notes + split.notes)
    if options.test_size == 0:
        return split_at(dataset, np.arange(dataset.n_rows), None)
    return split_at(dataset, *holdout_indices(dataset, options))


def holdout_indices(dataset: Dataset, options: SplitOptions) -> tuple[Indices, Indices]:
    """Rows to train on and to test on. A class with a single row keeps it for training."""
    from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

    counts = np.bincount(dataset.strata)
    shared = (counts[dataset.strata] > 1) | (not options.stratify)
    rows, alone = np.flatnonzero(shared), np.flatnonzero(~shared)
    n_test = math.ceil(options.test_size * len(rows))
    if n_test >= len(rows):
        return np.arange(dataset.n_rows), np.zeros(0, np.intp)
    room = min(n_test, len(rows) - n_test) >= (counts > 1).sum()
    splitter = StratifiedShuffleSplit if options.stratify and room else ShuffleSplit
    splits = splitter(1, test_size=n_test, random_state=int(options.seed))
    train, test = next(splits.split(rows, dataset.strata[rows]))
    return np.concatenate([rows[train], alone]), rows[test]


def split_at(dataset: Dataset, train_index: Any, test_index: Any) -> Split:
    """Encode these rows. A class that the training rows lack takes one row from the test rows."""
    train = np.asarray(train_index, dtype=np.intp)
    test = np.asarray(() if test_index is None else test_index, dtype=np.intp)
    labels, weights = dataset.labels, dataset.weights
    n_classes = len(dataset.classes)
    totals = np.bincount(labels[train], None if weights is None else weights[train], n_classes)
    moved = np.zeros(n_classes, dtype=bool)
    for absent in np.flatnonzero(totals == 0):
        spare = np.flatnonzero((labels[test] == absent) & (weights is None or weights[test] > 0))
        if len(spare):
            train, test = np.append(train, test[spare[0]]), np.delete(test, spare[0])
            moved[absent] = True
    split = _split(dataset, train, test, _rows(dataset, test), dataset.records)
    if test_index is None:
        return split
    rare = moved | (np.bincount(labels[test], minlength=n_classes) == 0)
    return replace(split, findings=(_too_rare(dataset, rare),)) if rare.any() else split


def _too_rare(dataset: Dataset, rare: Any) -> Finding:
    counts = np.bincount(dataset.labels)
    classes = listed(
        f"{dataset.classes[k]!r} ({counted(int(counts[k]), 'row')})" for k in np.flatnonzero(rare)
    )
    return Finding(
        "rare_class",
        f"Too rare to split in {dataset.target!r}: {classes}. Training comes first, so the test "
        "scores say little or nothing about such a class. Add rows, merge classes, or use "
        "--test-size 0.",
    )


def _rows(dataset: Dataset, index: Indices) -> Rows:
    values, weights = dataset.records.values, dataset.weights
    if len(index) == dataset.n_rows and np.array_equal(index, np.arange(len(index))):
        return Rows(values, dataset.labels, weights)
    X: Features = values[index] if isinstance(values, Sparse) else _gathered(values, index)
    return Rows(X, dataset.labels[index], None if weights is None else weights[index])


def _gathered(values: Matrix, index: Indices) -> Matrix:
    X = empty(len(index), values.shape[1])
    # The default mode, which checks the indices, would write through a buffer.
    each_block(lambda rows: values.take(index[rows], axis=0, out=X[rows], mode="wrap"), X)
    return X


def _split(
    dataset: Dataset, train_index: Indices, test_index: Indices, test: Rows, origin: Records
) -> Split:
    records, train = dataset.records, _rows(dataset, train_index)
    if not len(train_index) or (train.weights is not None and not train.weights.any()):
        raise InputError("No training row has a weight above zero.")
    encoding = records.schema.learn(train.X, train.weights, records.gaps)
    if not encoding.features:
        raise InputError(f"No feature varies in the training rows: {listed(encoding.columns)}.")
    encoded = encoding.apply(train.X, records.schema.levels, records.gaps)
    train = replace(train, X=encoded.X)
    held_out = encoding.apply(test.X, origin.schema.levels, origin.gaps)
    return Split(
        train,
        replace(test, X=held_out.X) if len(test_index) else None,
        encoding.features,
        dataset.classes,
        encoding,
        bool(encoded.missing),
        notes_on(encoded, held_out),
        (),
        train_index,
        test_index,
    )

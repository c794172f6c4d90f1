"""Deals each partition's rows into a training file and a test file, where it lies."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np

from ...core.arrays import Indices, Matrix
from ...core.data.dataset import Dataset, dataset_of
from ...core.data.encoding import Encoded, Encoding, notes_on
from ...core.data.options import DataOptions
from ...core.data.records import Records
from ...core.data.split import Split, holdout
from ...core.data.wording import counted, listed
from ...core.errors import InputError
from ...core.messages import Finding
from ...core.options import SplitOptions
from ...core.rows import Rows
from .loading import Loaded, shrunk
from .medians import learn_fills
from .pieces import read_pieces, write_pieces
from .rows import ClusterRows
from .storing import RAW, missing_cells

# scikit-learn's split takes about 130 bytes a row, in one process.
SAME_SPLIT_ROWS = 4_000_000

Choice: TypeAlias = Callable[[Indices], np.ndarray]
"""From the classes of a partition's usable rows to which of them are test rows."""


@dataclass(frozen=True)
class _Usable:
    """A partition's rows that have a label and, if gaps are not to be filled, no gap."""

    codes: Indices
    """What each entry of its survey's labels becomes, or -1."""
    used: Indices
    complete: bool

    def pieces(self, folder: Path) -> Iterator[tuple[Rows, Indices]]:
        """Each piece, relabelled, and the positions of those rows in it."""
        for rows in read_pieces(folder / RAW):
            keep = (y := self.codes[rows.y]) >= 0
            if self.complete:
                keep &= ~np.isnan(np.asarray(rows.X))[:, self.used].any(axis=1)
            yield replace(rows, y=y), np.flatnonzero(keep)

    def labels(self, folder: Path) -> tuple[Indices, np.ndarray]:
        """Each row's label, and whether it has any weight."""
        y, weighty = [np.zeros(0, np.intp)], [np.zeros(0, bool)]
        for rows, kept in self.pieces(folder):
            y.append(rows.y[kept])
            weighty.append(rows.weighted(np.ones(len(rows.y)))[kept] > 0)
        return np.concatenate(y), np.concatenate(weighty)

    def counts(self, n_labels: int, folder: Path) -> Indices:
        return np.bincount(self.labels(folder)[0], minlength=n_labels)

    def deal(self, choose: Choice, folder: Path) -> Indices:
        """Gives the missing cells of each column: a row for training, and one for the test."""
        is_test, missing = choose(self.labels(folder)[0]), np.zeros((2, len(self.used)), np.intp)

        def side(test: bool) -> Iterator[Rows]:
            start = 0
            for rows, kept in self.pieces(folder):
                chosen = kept[is_test[start : start + len(kept)] == test]
                start += len(kept)
                X = np.take(np.asarray(rows.X), chosen, axis=0)
                if not np.array_equal(self.used, np.arange(X.shape[1])):
                    X = X.take(self.used, axis=1)
                missing[int(test)] += missing_cells(X)
                yield Rows(
                    X, rows.y[chosen], None if rows.weights is None else rows.weights[chosen]
                )

        write_pieces(folder / "train", side(False))
        write_pieces(folder / "test", side(True))
        (folder / RAW).unlink()
        return missing


def _all_train(codes: Indices, missing: Indices, folder: Path) -> Indices:
    """As `deal`, where no row or column leaves: the features need not be copied."""
    for rows in read_pieces(folder / RAW, writable=True):
        rows.y[:] = codes[rows.y]
    (folder / RAW).rename(folder / "train")
    write_pieces(folder / "test", ())
    return np.array([missing, np.zeros_like(missing)])


def split_on_cluster(
    data: Loaded, reading: DataOptions, options: SplitOptions
) -> tuple[Dataset, Split]:
    """The data set that is returned has the classes and the notes, but none of the features."""
    shelf, n_labels = data.shelf, len(data.labels.values)
    complete = reading.missing == "drop" and bool(data.missing.any())
    usable = [_Usable(codes, data.used, complete) for codes in data.codes]
    counts = np.array(shelf.each([partial(own.counts, n_labels) for own in usable]))
    totals = counts[: data.n_own].sum(axis=0)
    if not totals.any():
        why = f"is complete. Missing: {_gaps(data)}" if complete else "has a target"
        raise InputError(f"No row of {data.name} {why}.")
    if options.test is not None and not counts[data.n_own :].any():
        raise InputError(f"No test row {'is complete' if complete else 'has a target'}.")
    at_random = options.test is None and options.test_size > 0
    if as_in_memory := at_random and totals.sum() <= SAME_SPLIT_ROWS:
        labels, weighty = map(
            np.concatenate, zip(*shelf.each([u.labels for u in usable]), strict=True)
        )
    else:
        labels, weighty = np.arange(n_labels).repeat(shrunk(totals)), np.ones(1, bool)
    dataset = _stand_in(data, labels, weighty, int(totals.sum()), reading)
    class_of = np.full(n_labels + 1, -1)  # the last is for the code -1
    class_of[labels] = dataset.labels
    if strangers := [
        data.labels.names[k] for k in np.flatnonzero(counts.any(axis=0) & (totals == 0))
    ]:
        raise InputError(
            f"The test rows have the class {strangers[0]!r}, which no training row has. "
            f"The classes are {listed(dataset.classes)}."
        )
    counts = counts @ (class_of[:-1, None] == np.arange(len(dataset.classes)))

    if as_in_memory:
        choices, findings = _as_in_memory(dataset, counts, options)
    else:
        choices, findings = _by_quota(dataset, counts, data.n_own, options)
    usable = [replace(own, codes=class_of[own.codes]) for own in usable]
    jobs = [partial(own.deal, choice) for own, choice in zip(usable, choices, strict=True)]
    if not at_random:
        for number, survey in enumerate(shelf.surveys[: data.n_own]):
            if counts[number].sum() == sum(survey.counts) and len(data.used) == len(survey.missing):
                jobs[number] = partial(_all_train, usable[number].codes, survey.missing)
    split = _filled(data, dataset.classes, np.sum(shelf.change(jobs), axis=0))
    notes = split.notes
    if at_random and not as_in_memory:
        notes += (
            f"With more than {SAME_SPLIT_ROWS:,} rows, each partition drew its own share of the "
            "test rows, so they are not those of train_test_split.",
        )
    return dataset, replace(split, notes=notes, findings=findings)


def _stand_in(
    data: Loaded, codes: Indices, weighty: np.ndarray, n_usable: int, reading: DataOptions
) -> Dataset:
    surveys, notes = data.shelf.surveys[: data.n_own], list(data.notes)
    n_read = sum(survey.n_read for survey in surveys)
    entries = np.array([count for survey in surveys for count in survey.counts])
    n_labelled = int(entries[data.labels.codes[: len(entries)] >= 0].sum())
    if n_labelled < n_read:
        notes.append(f"Dropped {counted(n_read - n_labelled, 'row')} without a target.")
    if lost := n_labelled - n_usable:
        notes.append(f"Dropped {counted(lost, 'row')} with missing values: {_gaps(data)}.")
    records = Records(
        data.name,
        np.zeros((len(codes), 1)),
        Encoding(("nothing",), reading=data.schema.reading),
        replace(data.labels, codes=codes).of_rows(slice(None)),
        None if weighty.all() else weighty.astype(np.float64),
        tuple(notes),
        n_read - n_usable,
    )
    return dataset_of(records, reading)


def _gaps(data: Loaded) -> str:
    pairs = zip(data.schema.columns, data.missing, strict=True)
    return listed(f"{name} ({count:,})" for name, count in pairs if count)


def _as_in_memory(
    dataset: Dataset, counts: Indices, options: SplitOptions
) -> tuple[list[Choice], tuple[Finding, ...]]:
    split, is_test = holdout(dataset, options), np.zeros(dataset.n_rows, bool)
    is_test[split.test_index] = True
    shares = np.split(is_test, counts.sum(axis=1).cumsum()[:-1])
    return [partial(_unpacked, np.packbits(share)) for share in shares], split.findings


def _unpacked(bits: np.ndarray, y: Indices) -> np.ndarray:
    return np.unpackbits(bits, count=len(y)).astype(bool)


def _by_quota(
    dataset: Dataset, counts: Indices, n_own: int, options: SplitOptions
) -> tuple[list[Choice], tuple[Finding, ...]]:
    """Each partition is told how many test rows to draw from each class, or from all together."""
    share = options.test_size if options.test is None else 0
    strata = counts if options.stratify else counts.sum(axis=1, keepdims=True)
    # Rounding the running totals, and down, keeps the shares and a training row of every class.
    quotas = np.diff(np.floor(strata.cumsum(axis=0) * share), axis=0, prepend=0).astype(np.intp)
    quotas[n_own:] = strata[n_own:]
    choices: list[Choice] = [
        partial(_drawn, own, (int(options.seed), number)) for number, own in enumerate(quotas)
    ]
    rare = np.flatnonzero(quotas.sum(axis=0) == 0)
    if not (share and options.stratify and rare.size):
        return choices, ()
    classes = listed(repr(dataset.classes[k]) for k in rare)
    message = (
        f"Too rare to split in {dataset.target!r}: {classes}. Training comes first, so the test "
        "scores say nothing about such a class."
    )
    return choices, (Finding("rare_class", message),)


def _drawn(quotas: Indices, seed: tuple[int, int], y: Indices) -> np.ndarray:
    rng, is_test = np.random.default_rng(seed), np.zeros(len(y), bool)
    for stratum in np.flatnonzero(quotas):
        members = np.flatnonzero(y == stratum) if len(quotas) > 1 else np.arange(len(y))
        is_test[rng.choice(members, quotas[stratum], replace=False)] = True
    return is_test


def _filled(data: Loaded, classes: tuple[str, ...], missing: Indices) -> Split:
    train, test = (ClusterRows.of(data.shelf, file) for file in ("train", "test"))
    gaps = np.flatnonzero(missing.any(axis=0))
    encoding = learn_fills(data.schema, train, gaps)
    has_test = test.shape[0] > 0
    if gaps.size:
        train, test = (rows.map(_with_fills, np.array(encoding.fills)) for rows in (train, test))
    filled = {encoding.columns[j]: int(missing[:, j].sum()) for j in gaps}
    nothing: Any = np.zeros(0, np.intp)
    # A comparison asks no more of a split's rows than any `RowSource` can do.
    return Split(
        cast(Rows, train),
        cast(Rows, test) if has_test else None,
        encoding.features,
        classes,
        encoding,
        bool(missing[0].any()),
        notes_on(Encoded(nothing, filled, {})),
        (),
        nothing,
        nothing,
    )


def _with_fills(rows: Rows, fills: Matrix) -> Rows:
    X = np.asarray(rows.X)
    return replace(rows, X=np.where(np.isnan(X), fills, X))

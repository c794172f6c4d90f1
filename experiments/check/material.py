"""The user's data, and the form in which their code expects it."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.data.dataset import load
from ...core.data.limits import require_size
from ...core.data.options import DataOptions
from ...core.data.split import Split, holdout
from ...core.data.wording import classes_in_words, counted
from ...core.errors import InputError
from ...core.explain.data import Data
from ...core.options import SplitOptions
from ...core.rows import Rows, Sparse
from ...core.scaling import moments
from .hosted import Feed
from .readings import Reading


@dataclass(frozen=True)
class Material:
    name: str
    split: Split
    feeds: tuple[Feed, ...]
    """The form that the user has the data in; for a file, each that they may read it into."""
    standardised: bool
    notes: tuple[str, ...] = ()

    @cached_property
    def data(self) -> Data:
        return Data(self.split.train, len(self.split.classes))

    @property
    def description(self) -> str:
        (n, d), classes = self.split.train.shape, self.split.classes
        kind = "standardised" if self.standardised else "raw"
        size = f"{counted(n, 'row')}, {counted(d, f'{kind} feature')}"
        return f"{self.name}: {size}; {classes_in_words(classes)}."

    def two_classes(self) -> "Material":
        """For code that has one sigmoid: the rows of the last two classes."""
        rows, classes = self.split.train, self.split.classes
        rows = rows[rows.y >= len(classes) - 2]
        train = replace(rows, y=rows.y - (len(classes) - 2))
        note = f"It fits two classes and the data have {len(classes)}, so it was given the last "
        note += "two. To set one class against the rest, use --positive."
        split = replace(self.split, train=train, test=None, classes=classes[-2:])
        return replace(self, split=split, notes=(*self.notes, note))

    def for_reading(self, reading: Reading) -> "Material":
        """Without the column of ones, where the code expects one and the data have it."""
        rows, features = self.split.train, self.split.features
        at = 0 if reading.intercept == "first" else len(features) - 1
        assert not isinstance(rows.X, Sparse)
        if not reading.needs_ones or len(features) == 1 or not (rows.X[:, at] == 1).all():
            return self
        train = replace(rows, X=np.delete(rows.X, at, axis=1))
        features, encoding = features[:at] + features[at + 1 :], self.split.encoding
        encoding = type(encoding)(features)
        return replace(
            self, split=replace(self.split, train=train, features=features, encoding=encoding)
        )


def read_material(
    source: Any, y: Any, reading: DataOptions, splitting: SplitOptions, standardize: bool = False
) -> Material:
    if reading.sample_weight is not None:
        raise InputError("check gives the function no row weights: leave out --sample-weight.")
    shape: tuple[int, ...] = getattr(y, "shape", ())
    # Each example is a column, as in some courses.
    if turned := len(shape) == 2 and shape[0] < shape[1] == getattr(source, "shape", [0])[-1]:
        source, y, shape = source.T, y.T, shape[::-1]
    one_hot = len(shape) == 2 and shape[1] > 1
    dataset = load(source, np.asarray(y).argmax(axis=1) if one_hot else y, reading)
    split = holdout(dataset, splitting)
    rows = split.train
    require_size("As a dense array, the data", *rows.shape)
    if isinstance(rows.X, Sparse):
        rows = Rows(rows.X.matrix.toarray(), rows.y)
    if standardize:
        rows = moments(rows).scaling().apply(rows)
    feed = Feed(
        labels="one-hot" if one_hot else "classes",
        label_type=_type_of(y, "float64" if len(split.classes) == 2 else "int64"),
        column=len(shape) == 2 and not one_hot,
        row_type="float32" if _type_of(source, "") == "float32" else "float64",
        container="torch" if hasattr(source, "detach") else "numpy",
        turned=turned,
        column_start=len(shape) == 2,
    )
    feeds: tuple[Feed, ...] = (feed,)
    if dataset.class_values == (-1, 1):
        signed = replace(feed, labels="signed")
        feeds = (feed, signed) if isinstance(source, str | os.PathLike) else (signed,)
    notes = (*dataset.notes, *split.notes)
    return Material(dataset.name, replace(split, train=rows), feeds, standardize, notes)


def _type_of(array: Any, otherwise: str) -> str:
    name = str(getattr(array, "dtype", "")).removeprefix("torch.")
    return name if name in ("float32", "float64", "int32", "int64") else otherwise

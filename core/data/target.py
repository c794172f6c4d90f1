"""From labels, as the user has them, to classes."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from ..arrays import Indices
from ..errors import InputError
from .limits import MAX_CLASSES
from .spelling import matches
from .wording import find, listed, position, shown

# A column with more values than this has to look like classes to be taken for them.
_FEW_CLASSES = 20
TARGET_NAMES = ("target", "label", "class", "outcome", "y")


@dataclass(frozen=True)
class Labels:
    values: tuple[Any, ...]
    """The distinct labels, in order."""
    codes: Indices
    """Each row's position among them, or -1 where it has no label."""
    declared: bool = False
    """The user has said that these are classes."""
    numbered: bool = False
    """A built-in set's classes, which scikit-learn knows by their positions."""
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(shown, self.values))

    def of_rows(self, rows: Any) -> "Labels":
        """The labels of some rows, all of which have one."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.values)) > 0
        values = tuple(value for value, keep in zip(self.values, used, strict=True) if keep)
        return replace(self, values=values, codes=(used.cumsum() - 1)[codes])

    def position(self, label: Any) -> int | None:
        index = position(label, self.names)
        if index is None and self.numbered:
            index = position(label, [str(code) for code in range(len(self.values))])
        if index is None and (code := matches([shown(label)], self.names)[0]) >= 0:
            index = code
        return self.values.index(label) if index is None and label in self.values else index


def labels_of(y: Any) -> Labels:
    """Labels given as an array, a list or a series. They are taken exactly as they are."""
    try:
        cells = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot read y as an array of labels: {error}") from error
    if cells.ndim == 2 and cells.shape[1] == 1:
        cells = cells[:, 0]
    if cells.ndim != 1:
        raise InputError(
            f"y must hold one label for each row, but has shape {cells.shape}. "
            "For one-hot labels, pass y.argmax(axis=1)."
        )
    codes = np.full(len(cells), -1, dtype=np.intp)
    if cells.dtype.kind in "biuf":
        present = ~np.isnan(cells)
        distinct, codes[present] = np.unique(cells[present], return_inverse=True)
        values = distinct.tolist()
    else:
        items = cells.astype(str).tolist() if cells.dtype.kind != "O" else cells.tolist()
        try:
            plain = {item: _plain(item) for item in set(items)}
        except TypeError as error:
            raise InputError("y must hold one number or text for each row.") from error
        found = set(plain.values()) - {None}
        values = sorted(found, key=lambda value: (isinstance(value, str), value))
        if len(set(map(shown, values))) < len(values):
            raise InputError(f"y mixes numbers and text: {listed(map(repr, values))}.")
        places = {value: code for code, value in enumerate(values)}
        codes[:] = [places.get(plain[item], -1) for item in items]
    if any(value in (np.inf, -np.inf) for value in values):
        raise InputError("The target has an infinite value.")
    return Labels(tuple(values), codes, declared=True)


def _plain(label: Any) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, str):
        return str(label)
    if label is None or str(label) in ("nan", "NaN", "<NA>", "NaT"):
        return None
    return label if isinstance(label, int | float) else str(label)


def require_classes(target: str, labels: Labels) -> None:
    """Refuse what cannot be classes, and undeclared ones that look like a measurement."""
    values, counts = labels.values, np.bincount(labels.codes)
    if len(values) < 2:
        raise InputError(
            f"The target {target!r} has only one class, {labels.names[0]!r}; at least 2 are "
            "needed. An empty cell or NA is not a class."
        )
    numeric = all(isinstance(value, Real) for value in values)
    fractional = numeric and any(value % 1 for value in values)
    many = not labels.declared and len(values) > _FEW_CLASSES
    repeated = len(values) <= 5 and counts.min() > 1
    uneven = many and (counts.max() > 3 * counts.min() or counts.min() < 5)
    scattered = not labels.declared and len(values) > max(3, len(labels.codes) / 2)
    if (fractional and len(values) > 2 and not repeated) or (numeric and (uneven or scattered)):
        escape = "" if fractional else f" If they are classes, add --categorical {target}."
        raise InputError(
            f"The target {target!r} looks continuous: it has {len(values):,} different numbers, "
            f"from {values[0]:g} to {values[-1]:g}. Logistic regression predicts classes: choose "
            f"another --target, or cut this one at a threshold.{escape}"
        )
    if len(values) > MAX_CLASSES or (many and 2 * len(values) > len(labels.codes)):
        raise InputError(
            f"The target {target!r} has {len(values):,} different values in {len(labels.codes):,} "
            f"rows, too many for classes (the limit is {MAX_CLASSES:,}, and each needs several "
            "rows). Choose another --target."
        )


def with_positive(labels: Labels, positive: Any) -> Labels:
    """Two classes, with `positive` second. Of more than two, the first is all the others."""
    if (index := labels.position(positive)) is None:
        index = labels.names.index(find(positive, labels.names, "--positive", "class"))
    name = labels.names[index]
    values = (f"not {name}", name)
    if len(labels.values) == 2:
        values = (labels.values[1 - index], labels.values[index])
    return replace(labels, values=values, codes=(labels.codes == index).astype(np.intp))

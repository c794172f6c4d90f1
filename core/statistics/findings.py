"""What is wrong with the training rows, in words that name the columns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from ..arrays import Matrix
from ..cores import cores
from ..data.wording import counted, listed
from ..messages import Finding
from ..problem import Problem
from .collinearity import Dependence, dependence
from .leaks import Leak, leaks
from .separation import Separation, separation

MAX_NAMES = 15
MAX_GROUPS = 6
# A column that others determine to within this share of its spread is nearly collinear.
NEARLY = 1e-6


@dataclass(frozen=True)
class Examination:
    findings: tuple[Finding, ...]
    separated: bool
    """Whether no optimum exists. Never under a penalty."""
    dependence: Dependence | None
    """None past the limits of `collinearity`."""

    @property
    def null_space(self) -> Matrix | None:
        return self.dependence.null_space() if self.dependence else None


def examine(
    problem: Problem, features: Sequence[str], classes: Sequence[str], sources: Sequence[str]
) -> Examination:
    """`sources` holds, for each feature, the column of the file that it came from."""
    findings, names = [], _Names(features, sources)
    if separated := None if problem.penalised else _separated(problem):
        findings.append(_separation(separated, problem, names, classes))
    spanned = dependence(problem)
    if spanned is not None and spanned.relations.size:
        findings.append(_collinearity(spanned, problem, names))
    elif spanned is None and problem.n_rows < problem.n_features + problem.intercept:
        findings.append(Finding("collinearity", _too_few_rows(problem)))
    if spanned is not None and not problem.penalised and (spanned.inflation > 1 / NEARLY).sum() > 1:
        findings.append(_near_collinearity(spanned, names))
    if leaking := leaks(problem, sources):
        findings.append(_leak(leaking, features, sources))
    return Examination(tuple(findings), separated is not None, spanned)


def _separated(problem: Problem) -> Separation | None:
    # On small matrices BLAS's threads gain nothing, and on a busy machine they cost seconds.
    with cores() if 30 < problem.zeros().size <= 500 else nullcontext():
        return separation(problem)


@dataclass(frozen=True)
class _Names:
    features: Sequence[str]
    sources: Sequence[str]

    def of(self, columns: Iterable[int]) -> str:
        """Where there are too many to list, the largest categories are named once each."""
        pairs = [(self.features[column], self.sources[column]) for column in columns]
        excess, merged = len(pairs) - MAX_NAMES, {}
        for source, count in Counter(source for _, source in pairs).most_common():
            if excess > 0 and count > 1:
                merged[source], excess = f"{source} ({count:,} columns)", excess - count + 1
        return listed(dict.fromkeys(merged.get(source, name) for name, source in pairs), MAX_NAMES)


def _separation(
    found: Separation, problem: Problem, names: _Names, classes: Sequence[str]
) -> Finding:
    columns = names.of(found.columns) or "the intercept"
    concerned = listed(str(classes[label]) for label in found.classes)
    kind = "Quasi-complete separation:" if found.exhaustive else "Separation: at least"
    rows = counted(found.n_perfect, "row")
    if found.complete:
        what = f"Complete separation: the class of every row follows from {columns}."
    elif problem.link == "ovr":
        what = (
            f"Separation: in the fit of {concerned} against the rest, rows can be fitted "
            f"perfectly through {columns}."
        )
    elif found.n_perfect:
        what = f"{kind} {rows} (of class {concerned}) can be fitted perfectly through {columns}."
    else:
        what = (
            f"{kind} some rows (of class {concerned}) can have another class ruled out for "
            f"certain through {columns}."
        )
    remedy = "drop such columns" if found.complete else "drop such columns or merge rare levels"
    return Finding(
        "separation",
        f"{what} Without a penalty the weights grow without end, so no optimum exists. "
        f"Add a penalty (--C 1), or {remedy}.",
    )


def _collinearity(found: Dependence, problem: Problem, names: _Names) -> Finding:
    involved = found.relations[:-1] != 0
    alone = involved[:, involved.sum(axis=0) == 1].any(axis=1)
    parts = []
    if constant := np.flatnonzero(alone).tolist():
        verb = "is" if len(constant) == 1 else "are"
        parts.append(f"{names.of(constant)} {verb} constant in the training rows")
    groups = _groups(involved & ~alone[:, None])
    parts += [f"{names.of(group)} determine one another exactly" for group in groups[:MAX_GROUPS]]
    if len(groups) > MAX_GROUPS:
        parts.append(f"so do the columns of {len(groups) - MAX_GROUPS:,} more groups")
    n_weights = problem.n_features + problem.intercept
    if groups and problem.n_rows == found.rank:
        advice = _too_few_rows(problem)
    else:
        spare = found.redundant[found.redundant < problem.n_features].tolist()
        advice = f"The rank is {found.rank:,} of {n_weights:,}, so {_effect(problem)}."
        advice += f" Nothing is lost without {names.of(spare)}." if spare else ""
    return Finding("collinearity", f"{'; '.join(parts)}. {advice}")


def _near_collinearity(found: Dependence, names: _Names) -> Finding:
    # A smaller part of the same relation is inflated less.
    columns = np.flatnonzero(found.inflation > 0.01 / NEARLY)
    return Finding(
        "near_collinearity",
        f"{names.of(columns)} nearly determine one another (to {1 / found.inflation.max():.0e} of "
        "a column's spread), as a rounded total and its parts do. Their weights can be huge, and "
        "mean little apart. Drop one of them, or centre a column before taking its powers.",
    )


def _too_few_rows(problem: Problem) -> str:
    return (
        f"{problem.n_rows:,} rows cannot tell {problem.n_features:,} columns apart, "
        f"so {_effect(problem)}. Use fewer columns or more rows."
    )


def _effect(problem: Problem) -> str:
    if problem.penalised:
        return "only the penalty settles their weights"
    return "their weights are not unique"


def _groups(involved: np.ndarray) -> list[list[int]]:
    """Columns (the rows of `involved`) that relations (its columns) tie together, step by step."""
    labels = np.arange(len(involved))
    for members in involved.T[involved.any(axis=0)]:
        labels[np.isin(labels, labels[members])] = labels[members].min()
    firsts = np.unique(labels[involved.any(axis=1)])
    return [np.flatnonzero(labels == first).tolist() for first in firsts]


def _leak(found: Sequence[Leak], features: Sequence[str], sources: Sequence[str]) -> Finding:
    names = [(features if len(leak.columns) == 1 else sources)[leak.columns[0]] for leak in found]
    worst = min(found, key=lambda leak: leak.n_right)
    rows = f"{worst.n_right:,} of {worst.n_rows:,}"
    if worst.n_right == worst.n_rows:
        rows = f"all {worst.n_rows:,}"
    elif len(found) > 1:
        rows = f"at least {rows}"
    gives, it = ("gives", "it") if len(found) == 1 else ("give", "each")
    return Finding(
        "leak",
        f"{listed(names)} {gives} the target away: alone, {it} tells the class of {rows} training "
        "rows. If that would not be known when you predict, leave it out with --drop.",
    )

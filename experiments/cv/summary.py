"""From every split's scores to means, intervals and differences."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from ...core.data.dataset import Dataset
from ...core.messages import Cause, Finding, Verdict
from .intervals import Estimate, Overlap, holm
from .options import CvSettings
from .result import BackendSummary, CrossValidation, Data, Difference, FitRecord, Penalty
from .scores import METRICS, Score, SplitScores
from .stability import Stability
from .wording import statement, untested_class

COMPARED = ("accuracy", "log_loss")
LEVEL = 0.05
# Rounding leans the same way on every split, so a test alone would call it real.
NEGLIGIBLE = 1e-4


def summarise(
    dataset: Dataset, settings: CvSettings, splits: Sequence[SplitScores]
) -> CrossValidation:
    rows_train, rows_test = np.mean([(s.rows_train, s.rows_test) for s in splits], axis=0).tolist()
    totals = np.bincount(dataset.labels, dataset.weights, len(dataset.classes))
    shares = totals / totals.sum() if settings.split.stratify else None
    overlap = Overlap(rows_train, rows_test, shares)
    penalties = [C if math.isfinite(C) else None for C in settings.objective.penalties]
    names = list(splits[0].scores[0])
    nested = {name: [split.scores[split.chosen][name] for split in splits] for name in names}
    stability = Stability(splits, dataset.classes, settings.objective.intercept)
    curve = tuple(
        Penalty(
            C,
            _estimates(overlap, [split.scores[at]["reference"] for split in splits]),
            sum(split.chosen == at for split in splits),
            stability.means(at),
        )
        for at, C in enumerate(penalties)
    )
    best = min(range(len(curve)), key=lambda at: _rank(curve[at]))
    notes = dataset.notes
    if any(split.imputed for split in splits):
        notes += ("Each split fills missing cells with its own median or commonest level.",)
    return CrossValidation(
        data=Data(
            dataset.name,
            dataset.target,
            dataset.n_rows,
            dataset.rows_dropped,
            dataset.classes,
            notes,
            dataset.fingerprint,
        ),
        statement=statement(settings, overlap, len(dataset.classes)),
        findings=_findings(dataset, splits),
        splits=len(splits),
        runs={name: _run(name, splits, _estimates(overlap, nested[name])) for name in names},
        differences=_differences(overlap, nested),
        weights=stability.weights(best),
        curve=curve,
        best_C=penalties[best],
        fits=tuple(
            FitRecord(split.number, C, name, s.verdict, s.steps, at == split.chosen, s.test)
            for split in splits
            for at, C in enumerate(penalties)
            for name, s in split.scores[at].items()
        ),
        settings=settings.record(),
    )


def _estimates(overlap: Overlap, scores: Sequence[Score]) -> dict[str, Estimate]:
    estimates = {}
    for name in METRICS:
        if len(values := [s.test[name] for s in scores if name in s.test]) > 1:
            by_class = [s.by_class[name] for s in scores if name in s.by_class]
            estimates[name] = overlap.metric(name, values, by_class)
    return estimates


def _rank(point: Penalty) -> tuple[int, float]:
    """A C that has an optimum on only some splits must not win by skipping the others."""
    loss = point.metrics.get("log_loss")
    return (-loss.splits, loss.mean) if loss else (0, math.inf)


def _run(name: str, splits: Iterable[SplitScores], metrics: dict[str, Estimate]) -> BackendSummary:
    verdicts: Counter[str] = Counter()
    causes: dict[str, Cause] = {}
    for score in (at_C[name] for split in splits for at_C in split.scores):
        verdicts[score.verdict.value] += 1
        for cause in score.causes:
            causes.setdefault(cause.code, cause)
    return BackendSummary(name, dict(verdicts.most_common()), tuple(causes.values()), metrics)


def _differences(overlap: Overlap, scores: dict[str, list[Score]]) -> tuple[Difference, ...]:
    found = []
    for first, second in combinations(scores, 2):
        for metric in COMPARED:
            pairs = [
                (one, other)
                for one, other in zip(scores[first], scores[second], strict=True)
                if metric in one.test and metric in other.test
            ]
            if len(pairs) > 1:
                gaps = [one.test[metric] - other.test[metric] for one, other in pairs]
                by_class = [one.by_class[metric] - other.by_class[metric] for one, other in pairs]
                estimate, p = overlap.difference(gaps, by_class)
                same_model = all(s.verdict == Verdict.OPTIMAL for pair in pairs for s in pair)
                matters = not same_model and abs(estimate.mean) > NEGLIGIBLE
                found.append(Difference(first, second, metric, estimate, p, matters))
    return tuple(
        replace(difference, p=p, real=difference.real and p < LEVEL)
        for difference, p in zip(found, holm([d.p for d in found]), strict=True)
    )


def _findings(dataset: Dataset, splits: Sequence[SplitScores]) -> tuple[Finding, ...]:
    by_code: dict[str, list[Finding]] = {}
    for finding in (finding for split in splits for finding in split.findings):
        by_code.setdefault(finding.code, []).append(finding)
    messages = {code: alike[0].message for code, alike in by_code.items()}
    messages["rare_class"] = untested_class(dataset)  # one split's own advice is for `compare`
    return tuple(
        Finding(code, f"In {len(alike):,} of {len(splits):,} splits: {messages[code]}")
        for code, alike in by_code.items()
    )

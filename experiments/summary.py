"""Judges a trial's fits, and gathers them into a `Comparison`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..core.cores import each
from ..core.data.dataset import Dataset
from ..core.data.split import Split
from ..core.fit import Fit
from ..core.messages import Verdict
from ..core.parity import parity_of
from ..core.planning import no_training
from ..core.statistics.inference import infer, why_no_inference
from ..core.translation import in_words
from .hosting import Loaded
from .report.evidence import Evidence, gather_evidence
from .report.recipe import Recipe, versions
from .results import Comparison, DataSummary, Run, Statement
from .runner import Outcome
from .settings import Settings
from .trial import Trial


def describe(dataset: Dataset, split: Split) -> DataSummary:
    """All that a result needs of the data set, which can then be let go. It lacks the scales."""
    return DataSummary(
        name=dataset.name,
        target=dataset.target,
        rows_train=split.train.shape[0],
        rows_test=0 if split.test is None else split.test.shape[0],
        rows_dropped=dataset.rows_dropped,
        features=split.features,
        classes=split.classes,
        class_values=dataset.class_values,
        feature_scales=(),
        notes=(*dataset.notes, *split.notes),
        fingerprint=dataset.fingerprint,
    )


def summarise(
    data: DataSummary,
    settings: Settings,
    trial: Trial,
    outcomes: Mapping[str, Outcome],
    loaded: Mapping[str, Loaded],
    source: Any = None,
) -> Comparison:
    """`source` is the data as the user gave them; None where a model's own steps made the rows."""
    split, problem = trial.split, trial.posed.problem
    cells = problem.n_rows * problem.n_features if problem.in_memory else 0
    judged = each(lambda name: trial.judged(name, outcomes[name]), list(outcomes), cells)
    runs = {run.backend: run for run in judged}
    for name in runs.keys() & loaded.keys():
        version, seconds = loaded[name].version, loaded[name].import_seconds
        runs[name] = replace(runs[name], version=version, import_seconds=seconds)
    fits = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, Fit)}
    plan = trial.plan if len(outcomes) > 1 else None
    training = plan.training if plan else no_training(problem, trial.options, trial.seed)

    inference, why_none = None, _why_no_inference(trial, runs["reference"])
    if why_none is None and trial.truth:
        theta = trial.truth.solution.theta
        inference = infer(trial.posed, theta, split.features, split.classes, trial.examination)

    return Comparison(
        data=replace(data, feature_scales=tuple(trial.feature_scales.tolist())),
        statement=Statement(
            split=_split_in_words(settings, trial),
            objective=in_words(problem, class_weight=settings.objective.class_weight),
            scaling=_scaling_in_words(settings, trial),
            training=plan.description if plan else "By the reference alone.",
        ),
        findings=(*split.findings, *trial.examination.findings),
        runs=runs,
        parity=parity_of(problem, training, fits),
        inference=inference,
        why_no_inference=why_none,
        encoding=split.encoding,
        settings=settings.record(),
        recipe=Recipe.of(
            trial.posed, training, settings.training.init, settings.objective.standardize
        ),
        evidence=_evidence(trial, runs),
        versions=versions((name, run.version) for name, run in runs.items()),
        source=os.fsdecode(source) if isinstance(source, str | os.PathLike) else None,
        from_model=source is None,
    )


def _why_no_inference(trial: Trial, reference: Run) -> str | None:
    if why := why_no_inference(trial.posed, trial.examination):
        return why
    if trial.split.imputed:
        return "Standard errors do not hold with imputed values: use --missing drop."
    if reference.verdict != Verdict.OPTIMAL:
        return "Standard errors need the optimum, which could not be certified."
    return None


def _evidence(trial: Trial, runs: Mapping[str, Run]) -> Evidence:
    """An optimal run would only draw the reference's curves again."""
    thetas = {
        name: run.model.theta
        for name, run in runs.items()
        if run.model and run.metrics and (name == "reference" or run.verdict != Verdict.OPTIMAL)
    }
    split, problem = trial.split, trial.posed.problem
    return gather_evidence(split.train, split.test, problem.link, problem.n_classes, thetas)


def _split_in_words(settings: Settings, trial: Trial) -> str:
    train, test, options = trial.split.train, trial.split.test, settings.split
    if test is None:
        return f"All {train.shape[0]:,} rows train; there are no test rows."
    how = f"{'stratified, ' if options.stratify else ''}seed {options.seed}"
    if options.test is not None:
        how = "given apart"
    return f"{train.shape[0]:,} training rows and {test.shape[0]:,} test rows ({how})."


def _scaling_in_words(settings: Settings, trial: Trial) -> str:
    if not settings.objective.standardize:
        return "None: the features are used as they are."
    scaled = trial.posed.scaling.scale != 1
    if not scaled.any():
        centred = (
            "Centred, which moves no weight, and" if settings.objective.intercept else "They are"
        )
        return f"{centred} not scaled: 0/1 columns and sparse input never are."
    scaler = (
        "StandardScaler()" if settings.objective.intercept else "StandardScaler(with_mean=False)"
    )
    if scaled.all():
        same = f"make_pipeline({scaler}, LogisticRegression(...))"
    else:
        same = f"{scaler} on all but the 0/1 columns"
    return f"Standardised on the training rows, as {same}. Weights are shown in the data's units."

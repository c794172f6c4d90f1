"""A cross-validation's job and its answer, in words."""

import numpy as np

from ...core.data.dataset import Dataset
from ...core.data.wording import counted, joined
from ...core.messages import Verdict
from ...core.planning import NAMES
from ..results import Statement
from .intervals import Estimate, Overlap
from .options import CvSettings
from .result import CrossValidation, Difference
from .scores import METRICS
from .splits import in_words


def penalty_name(C: float | None) -> str:
    return "inf" if C is None else f"{C:g}"


def figure(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 1000 else f"{value:.1e}"


def interval(estimate: Estimate) -> str:
    return f"{figure(estimate.low)} to {figure(estimate.high)}"


def statement(settings: CvSettings, overlap: Overlap, n_classes: int) -> Statement:
    objective, recipe = settings.objective, settings.recipe
    loss = "logistic" if n_classes == 2 else objective.multiclass.replace("ovr", "one-vs-rest")
    ratio = objective.l1_ratio
    kind = {0.0: "L2", 1.0: "L1"}.get(ratio, f"elastic net (L1 ratio {ratio:g})")
    values = joined([f"{C:g}" for C in objective.penalties])
    penalty = ", with no penalty" if values == "inf" else f" + {kind} at C = {values}"
    extras = ", class weights" * bool(objective.class_weight)
    extras += ", no intercept" * (not objective.intercept)
    steps = f", exactly {recipe.steps:,} steps" if recipe.steps else ""
    steps += f", step {recipe.lr:g}" if recipe.lr else ""
    steps += f", batches of {recipe.batch_size:,}" if recipe.batch_size else ""
    method = NAMES.get(recipe.optimizer, NAMES["gd"])
    if recipe.optimizer == "auto" and not (recipe.lr or recipe.batch_size):
        method += " (with momentum where it would be slow)"
    learned = "Standardising, fills and levels" if objective.standardize else "Fills and levels"
    return Statement(
        split=in_words(settings.split, round(overlap.rows_train), round(overlap.rows_test)),
        objective=f"Mean {loss} loss{penalty}{extras}.",
        scaling=f"{learned} are learned from each split's training rows.",
        training=f"{method[0].upper()}{method[1:]}{steps}, {recipe.dtype}.",
    )


def untested_class(dataset: Dataset) -> str:
    counts = np.bincount(dataset.labels)
    rarest = f"{dataset.classes[counts.argmin()]!r}, has {counted(int(counts.min()), 'row')}"
    return (
        f"A class is too rare for both the training and the test rows (the rarest, {rarest}), so "
        "those scores say little or nothing about it. Use larger test sets, or merge classes."
    )


def conclusion(result: CrossValidation) -> str:
    return " ".join(filter(None, [_score(result), _differences(result), _verdicts(result)]))


def _score(result: CrossValidation) -> str:
    if (accuracy := result.runs["reference"].metrics.get("accuracy")) is None:
        return "Too few splits have a score at the optimum."
    lead = "At the optimum"
    if len(result.curve) > 1:
        lead = f"The best C is {penalty_name(result.best_C)}. With C chosen inside each split"
    some = f", on the {accuracy.splits:,} splits that give one" * (accuracy.splits < result.splits)
    return f"{lead}, accuracy is {figure(accuracy.mean)} (95% interval {interval(accuracy)}){some}."


def _differences(result: CrossValidation) -> str:
    if not result.differences:
        return ""
    real = [difference for difference in result.differences if difference.real]
    if real:
        largest = max(real, key=lambda d: (d.second == "reference", abs(d.estimate.mean)))
        count = "One difference is" if len(real) == 1 else f"{len(real)} differences are"
        return f"{count} real: {_in_words(largest)}."
    if result.agree:
        return "No difference between the backends is real: they fit the same model."
    return "No difference between the backends' test scores can be told from chance."


def _in_words(difference: Difference) -> str:
    mean = difference.estimate.mean
    return (
        f"{difference.first}'s {METRICS[difference.metric].title} is {figure(abs(mean))} "
        f"{'higher' if mean > 0 else 'lower'} than {difference.second}'s"
    )


def _verdicts(result: CrossValidation) -> str:
    runs = [run for run in result.runs.values() if run.ran]
    fits, optimal = sum(run.fits for run in runs), sum(run.optimal for run in runs)
    if fits == optimal:
        return f"All {fits:,} fits are optimal."
    if fits - optimal == sum(run.verdicts.get(Verdict.NO_OPTIMUM, 0) for run in runs):
        return (
            f"{fits - optimal:,} of {fits:,} fits have no optimum: their rows are separable and "
            "there is no penalty."
        )
    short = joined([run.backend for run in runs if run.optimal < run.fits])
    return f"{fits - optimal:,} of {fits:,} fits are not optimal ({short})."

"""Fits and judges splits.

While the workers train one trial, this process judges the one before and prepares the one after.
"""

import math
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import TypeAlias

import numpy as np

from ...core.cores import share_of_cores
from ...core.curves import curve_of
from ...core.data.dataset import Dataset
from ...core.fit import Fit
from ...core.judge import judge
from ...core.messages import Finding
from ...core.metrics import evaluate
from ...core.rows import Rows
from ..runner import Outcome, Runner
from ..trial import Trial
from .crew import Crew
from .nested import choose_penalty, has_weight
from .options import CvSettings
from .scores import METRICS, Score, SplitScores
from .splits import splits

# A fit that has diverged past this has no score: its variance would overflow.
LARGEST_LOSS = 1e100

Trained: TypeAlias = tuple[Trial, dict[str, Outcome]]


def score_splits(
    dataset: Dataset, settings: CvSettings, numbers: Sequence[int], runner: Runner
) -> Iterator[SplitScores]:
    penalties = settings.objective.penalties
    trials = (
        Trial.of(
            split,
            dataset.class_values,
            settings.objective.at(C),
            settings.recipe,
            settings.split.seed,
        )
        for split in splits(dataset, settings.split, numbers)
        for C in penalties
    )
    crew = Crew(runner, settings.run.timeout)
    with share_of_cores(crew.processes), closing(_trained(trials, crew)) as trained:
        for number in numbers:
            yield _split_scores(dataset, settings, number, islice(trained, len(penalties)))


def _trained(trials: Iterator[Trial], crew: Crew) -> Generator[Trained, None, None]:
    """Each trial with its outcomes, handed over while the workers are busy with the next."""
    trial = next(trials, None)
    finished: Trained | None = None
    while trial is not None:
        with crew.training(trial) as wait:
            if finished:
                yield finished
            following = next(trials, None)
            finished = trial, wait()
        trial = following
    if finished:
        yield finished


def _split_scores(
    dataset: Dataset, settings: CvSettings, number: int, trained: Iterator[Trained]
) -> SplitScores:
    scores, weights = [], []
    findings: dict[str, Finding] = {}
    for trial, outcomes in trained:
        test, labels = trial.split.test, range(len(dataset.classes))
        classes = [] if test is None else [test[test.y == label] for label in labels]
        scores.append({name: _score(trial, outcome, classes) for name, outcome in outcomes.items()})
        optimum = trial.truth.solution.theta if trial.truth else None
        weights.append(None if optimum is None else trial.in_file_units(optimum))
        findings |= {f.code: f for f in (*trial.split.findings, *trial.examination.findings)}
    split = trial.split
    return SplitScores(
        number=number,
        rows_train=len(split.train_index),
        rows_test=len(split.test_index),
        features=list(split.features),
        baselines=[levels[0] for levels in split.encoding.levels.values()],
        scales=trial.feature_scales.tolist(),
        findings=list(findings.values()),
        imputed=split.imputed,
        chosen=choose_penalty(dataset, split.train_index, settings),
        scores=scores,
        weights=weights,
    )


def _score(trial: Trial, outcome: Outcome, classes: Sequence[Rows]) -> Score:
    if not isinstance(outcome, Fit):
        return Score(outcome.verdict, outcome.causes)
    problem, test = trial.posed.problem, trial.split.test
    with np.errstate(all="ignore"):  # diverged weights overflow everything
        # The judge looks at the objective only at the start and the end.
        ends = Fit(outcome.steps[[0, -1]], outcome.path[[0, -1]], outcome.seconds[[0, -1]])
        judgement = judge(problem, trial.truth, trial.plan, outcome, curve_of(trial.posed, ends))
        score = Score(judgement.verdict, judgement.causes, int(outcome.steps[-1]))
        theta = trial.in_file_units(outcome.theta)
        if not has_weight(test) or not np.isfinite(theta).all():
            return score
        whole = vars(evaluate(test, problem.link, theta))
        if not whole["log_loss"] < LARGEST_LOSS:
            return score
        parts = [
            evaluate(rows, problem.link, theta) if has_weight(rows) else None for rows in classes
        ]
    return replace(
        score,
        test={
            name: whole[name]
            for name in METRICS
            if whole[name] is not None and math.isfinite(whole[name])
        },
        by_class={
            name: np.array([getattr(part, name, np.nan) for part in parts])
            for name, metric in METRICS.items()
            if metric.row_mean
        },
    )

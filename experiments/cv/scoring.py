"""Fits and judges splits.

While the workers train one trial, this process judges the one before and prepares the one after.
"""

import math
from collections.abc import Generator, Iterator, Sequence
from itertools import islice
from typing import TypeAlias

import numpy as np

from ...core.curves import curve_of
from ...core.data.dataset import Dataset
from ...core.fit import Fit
from ...core.judge import judge
from ...core.metrics import evaluate
from ..runner import Outcome, Runner
from ..trial import Trial
from .crew import Crew
from .nested import choose_penalty, is_tested
from .options import CvSettings
from .scores import METRICS, Score, SplitScores
from .splits import splits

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
    trained = _trained(trials, Crew(runner, settings.run.timeout))
    try:
        for number in numbers:
            yield _split_scores(dataset, settings, number, islice(trained, len(penalties)))
    finally:
        trained.close()


def _trained(trials: Iterator[Trial], crew: Crew) -> Generator[Trained, None, None]:
    """Each trial with its outcomes, handed over while the workers are busy with the next."""
    trial, finished = next(trials, None), None
    while trial is not None:
        with crew.training(trial) as wait:
            if finished:
                yield finished
            following = next(trials, None)
            trial, finished = following, (trial, wait())
    if finished:
        yield finished


def _split_scores(
    dataset: Dataset, settings: CvSettings, number: int, trained: Iterator[Trained]
) -> SplitScores:
    scores, weights, findings = [], [], {}
    for trial, outcomes in trained:
        scores.append({name: _score(trial, outcome) for name, outcome in outcomes.items()})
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


def _score(trial: Trial, outcome: Outcome) -> Score:
    if not isinstance(outcome, Fit):
        return Score(outcome.verdict, outcome.causes, None, {})
    problem, split, test = trial.posed.problem, trial.split, {}
    with np.errstate(all="ignore"):  # diverged weights overflow everything
        # The judge looks at the objective only at the start and the end.
        ends = Fit(outcome.steps[[0, -1]], outcome.path[[0, -1]], outcome.seconds[[0, -1]])
        judgement = judge(problem, trial.truth, trial.plan, outcome, curve_of(trial.posed, ends))
        theta = trial.in_file_units(outcome.theta)
        if split.test is not None and is_tested(split) and np.isfinite(theta).all():
            metrics = vars(evaluate(split.test, problem.link, theta))
            test = {
                name: value
                for name in METRICS
                if (value := metrics[name]) is not None and math.isfinite(value)
            }
    return Score(judgement.verdict, judgement.causes, int(outcome.steps[-1]), test)

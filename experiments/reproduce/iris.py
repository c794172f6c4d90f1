"""The first post: scikit-learn against hand-written gradient descent, on raw Iris."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...core.data.dataset import load
from ...core.data.options import DataOptions
from ...core.messages import Verdict
from ..runner import Runner
from .bench import FRAMEWORKS, Bench
from .records import Claim, Trained, Tutorial

# The post's two tables, with a column per class. Its first row, the intercept, is last here.
PUBLISHED_DESCENT = np.array(
    [
        [0.06512361, 0.1378264, -0.09343083],
        [0.26193529, -0.35682446, 0.14645065],
        [-0.22339017, 0.1606885, 0.04149944],
        [-0.06379443, -0.44162421, 0.47936581],
        [0.06767668, 0.5332828, -0.2890481],
    ]
)
PUBLISHED_LBFGS = np.array(
    [
        [-0.42811624, 0.22521439, 0.20290185],
        [0.90216543, -0.31280638, -0.58935906],
        [-2.35892743, -0.04278544, 2.40171287],
        [-1.01037377, -0.76316802, 1.77354179],
        [9.28640502, 2.93982978, -12.2262348],
    ]
)
TRUE_SEED, STATED_SEED = 2017, 2020
"""The seed that the tables come from, and the one in the post's code."""

WRITTEN, RESTORED, MULTINOMIAL, PENALISED, CONVERGED = WALK = (
    "as written",
    "sigmoid restored",
    "multinomial",
    "L2 at C = 1",
    "run to the end",
)
STATED = {recipe: f"{recipe}, seed {STATED_SEED}" for recipe in (WRITTEN, RESTORED, CONVERGED)}


def rerun(runner: Runner) -> Tutorial:
    bench = Bench(runner, load("iris", None, DataOptions()), stratify=False, seed=TRUE_SEED)
    descent: dict[str, Any] = {"optimizer": "gd", "lr": 0.03, "steps": 1500}
    post = {**descent, "multiclass": "ovr", "C": math.inf}

    # Those that need no framework go first, while the frameworks load.
    (written,) = bench.train(WRITTEN, ["no-sigmoid"], **post, log_every=1)
    (stated_written,) = bench.train(STATED[WRITTEN], ["no-sigmoid"], **post, seed=STATED_SEED)
    (stated_restored,) = bench.train(STATED[RESTORED], ["numpy"], **post, seed=STATED_SEED)
    (stated_optimum,) = bench.train(STATED[CONVERGED], ["reference"], seed=STATED_SEED)
    bench.train(MULTINOMIAL, ["numpy"], **descent, C=math.inf)
    bench.train(PENALISED, ["numpy"], **descent)
    restored = bench.train(RESTORED, FRAMEWORKS, **post, log_every=1)
    converged = bench.train(CONVERGED, [*FRAMEWORKS, "sklearn", "reference"])
    *_, sklearn, optimum = converged

    away = "off the post"
    claims = [
        Claim.of(f"As written: {away}", 0, written.distance(PUBLISHED_DESCENT), 1e-8),
        Claim.of(f"Optimum: {away}", 0, optimum.distance(PUBLISHED_LBFGS), 0.005),
        Claim.of(f"scikit-learn: {away}", 0, sklearn.distance(PUBLISHED_LBFGS), 0.005),
        Claim.of(
            f"As written, 2020: {away}",
            0.081,
            stated_written.distance(PUBLISHED_DESCENT),
            5e-4,
        ),
        Claim.of(f"Optimum, 2020: {away}", 1.14, stated_optimum.distance(PUBLISHED_LBFGS), 5e-3),
        *_accuracies("As written", written, 101, 25),
        *_accuracies("As written, 2020", stated_written, 105, 21),
        *_accuracies("With sigmoid", restored[0], 115, 30),
        *_accuracies("With sigmoid, 2020", stated_restored, 114, 28),
        *_accuracies("Optimum", optimum, 117, 29),
        *_accuracies("Optimum, 2020", stated_optimum, 118, 26),
        _losses("As written", written, [0.56503364, 0.71884982, 0.65417333]),
        _losses("With sigmoid", restored[0], [0.01573871, 0.51248991, 0.1647457]),
        Claim.of("Optimum: objective", 0.195136211267935, optimum.objective, 1e-13),
        Claim.of("Optimum, 2020: objective", 0.18500989009053, stated_optimum.objective, 1e-13),
        bench.in_step("With sigmoid: frameworks differ by", restored),
        Claim.of(
            "Run to the end: optimal backends",
            len(converged),
            sum(run.verdict == Verdict.OPTIMAL for run in converged),
            0,
            *converged,
        ),
    ]
    return Tutorial("iris", bench.runs, claims)


def _accuracies(name: str, run: Trained, train_right: int, test_right: int) -> Iterator[Claim]:
    yield Claim.of(f"{name}: train accuracy", train_right / 120, run.train_accuracy, 1e-12)
    yield Claim.of(f"{name}: test accuracy", test_right / 30, run.test_accuracy, 1e-12)


def _losses(name: str, run: Trained, expected: Sequence[float]) -> Claim:
    curves = run.curve.class_loss if run.curve else None
    error = np.abs(np.array(curves)[:, -1] - expected).max() if curves else None
    return Claim.of(f"{name}: error in final losses", 0, error, 1e-8)

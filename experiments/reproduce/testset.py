"""The second post: three frameworks, each with a recipe of its own, on testSet.txt."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.arrays import Theta
from ...core.data.dataset import Dataset, load
from ...core.data.options import DataOptions
from ...core.errors import InputError
from ...core.messages import Verdict
from ...core.rows import Rows
from ...core.statistics.inference import infer
from ..runner import Runner
from ..trial import Trial
from ..worker import WorkerError
from .bench import FRAMEWORKS, Bench
from .records import Cells, Claim, Trained, Tutorial

SEED, GRID = 0, 10
WRITTEN = {name: f"{name} as written" for name in FRAMEWORKS}
SHARED, SLOW, OPTIMUM = "zeros, 0.1, 800", "zeros, 0.001, 60,000", "optimum"

# For the real file in float64: w1, w2 and the intercept; the loss; the accuracy.
RIGHT = {
    WRITTEN["numpy"]: ([0.56725599, -0.75244559, 5.19547838], 0.15555292205, 0.97),
    SHARED: ([0.53872825, -0.7065725, 4.83421839], 0.16451633986, 0.97),
    SLOW: ([0.49082418, -0.63287064, 4.2513247], 0.18187450839, 0.96),
    OPTIMUM: ([1.25358296, -2.00267269, 14.75214744], 0.09315760569, 0.95),
}
RIGHT_STANDARD_ERRORS = [0.57698808, 0.5924159, 4.3948118]


def read(path: str | None) -> Dataset:
    """The post's file or, without one, seeded rows of the same shape."""
    if path is None:
        rng = np.random.default_rng(SEED)
        X = rng.normal([0, 6.5], [1.2, 4.5], size=(100, 2))
        return load(X, (X @ [1, -1.3] + 9 > rng.logistic(size=100)).astype(int), DataOptions())
    return load(path, None, DataOptions())


def rerun(runner: Runner, dataset: Dataset, *, stand_in: bool) -> Tutorial:
    bench = Bench(runner, dataset, test_size=0, C=math.inf, optimizer="gd", seed=SEED)
    trial = bench.trial()
    if trial.posed.problem.zeros().shape != (3, 1) or trial.truth is None:
        raise InputError(
            f"{dataset.name} is not testSet.txt, which has two features and two classes that "
            "overlap. To train on other data, use logitlab compare."
        )
    sklearn, optimum = bench.train(OPTIMUM, ["sklearn", "reference"])
    (ones,) = bench.train(WRITTEN["numpy"], ["numpy"], init="ones", lr=0.1, steps=888)
    single: dict[str, Any] = {"dtype": "float32"}
    (torch,) = bench.train(
        WRITTEN["torch"], ["torch"], _torch_start(runner), lr=0.1, steps=800, log_every=1, **single
    )
    slowly: dict[str, Any] = {"lr": 0.001, "steps": 60_000}
    (tensorflow,) = bench.train(
        WRITTEN["tensorflow"], ["tensorflow"], init="normal", log_every=10, **slowly, **single
    )
    shared = bench.train(SHARED, FRAMEWORKS, lr=0.1, steps=800, log_every=1)
    written = (ones, torch, tensorflow)

    unfinished = sum(run.verdict == Verdict.NOT_CONVERGED for run in written)
    claims = [
        bench.in_step("One recipe: frameworks differ by", shared),
        Claim.of("scikit-learn: off the optimum", 0, sklearn.distance(optimum.theta), 1e-4),
        Claim.of("Recipes that stop short", 3, unfinished, 0, *written),
    ]
    if not stand_in:
        (slow,) = bench.train(SLOW, ["tensorflow"], **slowly)
        better = sum((run.train_accuracy or 0) > (optimum.train_accuracy or 0) for run in written)
        claims += [
            Claim.of("Recipes above the optimum's accuracy", 3, better, 0, *written),
            *(claim for run in (ones, shared[0], slow, optimum) for claim in _against_right(run)),
            Claim.of("Optimum: standard errors off by", 0, _error_in_errors(trial), 1e-7),
        ]
    return Tutorial("testset", bench.runs, claims, stand_in, _cells(trial.posed.problem.local_rows))


def _against_right(run: Trained) -> Iterator[Claim]:
    weights, loss, accuracy = RIGHT[run.recipe]
    name = "NumPy as written" if run.recipe in WRITTEN.values() else run.recipe.capitalize()
    error = run.distance(np.array(weights)[:, None])
    yield Claim.of(f"{name}: weights off by", 0, error, 1e-8, run)
    yield Claim.of(f"{name}: loss", loss, run.objective, 1e-11, run)
    yield Claim.of(f"{name}: accuracy", accuracy, run.train_accuracy, 1e-12, run)


def _error_in_errors(trial: Trial) -> float | None:
    assert trial.truth
    split, theta = trial.split, trial.truth.solution.theta
    inference = infer(trial.posed, theta, split.features, split.classes, trial.examination)
    if inference is None:
        return None
    errors = inference.to_json()["std_error"]
    return float(
        np.abs(np.append(errors["coef"], errors["intercept"]) - RIGHT_STANDARD_ERRORS).max()
    )


def _torch_start(runner: Runner) -> Theta | None:
    """None where torch is missing or broken, which its row will say."""
    if "torch" in runner.missing():
        return None
    try:
        return np.array(runner.worker("torch").call(_new_linear_weights))[:, None]
    except WorkerError:
        return None


def _new_linear_weights() -> list[float]:
    import torch

    torch.manual_seed(SEED)
    layer = torch.nn.Linear(2, 1)
    return [*layer.weight[0].tolist(), layer.bias.item()]


def _cells(rows: Rows) -> Cells:
    X = np.asarray(rows.X)
    corner = np.floor(X.min(axis=0))
    size = (np.floor(X.max(axis=0)) + 1 - corner) / GRID
    cells, counts = np.unique(np.c_[(X - corner) // size, rows.y], axis=0, return_counts=True)
    labels = cells[:, 2].astype(int)
    return Cells(corner + (cells[:, :2] + 0.5) * size, (*labels.tolist(),), (*counts.tolist(),))

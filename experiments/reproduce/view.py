"""The two tutorials' stories, as tables and charts."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from ...core.arrays import Theta
from ...core.curves import Curve
from ...core.messages import Verdict
from ..report.document import (
    Block,
    Cell,
    Chart,
    Document,
    Lines,
    Number,
    Paragraph,
    Section,
    Status,
    Table,
    Tone,
)
from ..results import INTERCEPT
from . import iris, testset
from .records import Cells, Trained, Tutorial
from .result import Reproduction

SPECIES = ("setosa", "versicolor", "virginica")
TERMS = ("sepal length", "sepal width", "petal length", "petal width", INTERCEPT)
TONES: dict[str, Tone] = {"pass": "good", "fail": "bad", "not run": "quiet"}


def document(result: Reproduction) -> Document:
    sections = []
    for tutorial in result.tutorials:
        title, blocks = ("Iris", _iris) if tutorial.name == "iris" else ("testSet.txt", _testset)
        title = f"A stand-in for {title}" if tutorial.stand_in else title
        sections.append(Section(title, [*blocks(tutorial), _absent(tutorial), _claims(tutorial)]))
    return Document("Two tutorials", _answer(result), sections, "good" if result.passed else "bad")


def _answer(result: Reproduction) -> str:
    counts = Counter(claim.result for claim in result.claims)
    answer = f"{counts['pass']} of {len(result.claims)} claims hold."
    if counts["fail"]:
        answer += f" Not reproduced: {counts['fail']}."
    if counts["not run"]:
        answer += f" Not run, for want of a framework: {counts['not run']}."
    if any(tutorial.stand_in for tutorial in result.tutorials):
        answer += " None is about testSet.txt itself: name that file with --data."
    return answer


def _iris(tutorial: Tutorial) -> Iterator[Block]:
    written, optimum = tutorial.of(iris.WRITTEN)[0], tutorial.of(iris.CONVERGED)[-1]
    stated = {recipe: tutorial.of(name)[0] for recipe, name in iris.STATED.items()}
    yield Paragraph(
        f"The post's code splits with seed {iris.STATED_SEED}, but its tables come from seed "
        f"{iris.TRUE_SEED}. Its gradient descent leaves out the sigmoid.",
        "Iris: scikit-learn against hand-written gradient descent",
    )
    yield _beside(
        "Gradient descent as written", iris.PUBLISHED_DESCENT, written, stated[iris.WRITTEN]
    )
    yield _beside("L-BFGS and the optimum", iris.PUBLISHED_LBFGS, optimum, stated[iris.CONVERGED])
    walk = [tutorial.of(recipe)[0] for recipe in iris.WALK]
    yield Table(
        "iris-walk",
        ["change", "verdict", "to L-BFGS", "to optimum", "train", "test"],
        [
            [
                run.recipe,
                Status.of_verdict(run.verdict),
                *(
                    Number(run.distance(end), ".3g")
                    for end in (iris.PUBLISHED_LBFGS, optimum.theta)
                ),
                *_accuracies(run),
            ]
            for run in walk
        ],
        left=2,
        title="From one published table to the other: the distance that remains, and accuracy",
    )
    if written.causes:
        yield Lines([("As written", cause.message) for cause in written.causes])
    if walk[-1].verdict == Verdict.OPTIMAL:
        yield Paragraph(
            "With the same objective and enough steps, gradient descent ends where L-BFGS does. "
            "The objective is convex: there is no local optimum to fall into."
        )
    corrected = [*tutorial.of(iris.RESTORED), *tutorial.of(iris.CONVERGED)]
    yield Table(
        "iris-corrected",
        ["recipe", "backend", "verdict", "objective", "train", "test"],
        [[*_named(run), Number(run.objective, ".10f"), *_accuracies(run)] for run in corrected],
        left=3,
        title="The corrected recipe in every framework",
    )
    curves = {"as written": written, **{run.backend: run for run in tutorial.of(iris.RESTORED)}}
    for label, species in enumerate(SPECIES):
        caption = "As written, and with the sigmoid restored in three frameworks."
        yield Chart(f"Iris loss: {species}", partial(_draw, "class_loss", curves, label), caption)


def _beside(title: str, published: Theta, *runs: Trained) -> Table:
    thetas = [published, *(run.theta for run in runs)]
    rows: list[list[Cell]] = [
        [species, term, *(Number(None if t is None else t[row, label], ".8f") for t in thetas)]
        for label, species in enumerate(SPECIES)
        for row, term in enumerate(TERMS)
    ]
    rows.append(["", "distance", "", *(Number(run.distance(published), ".2g") for run in runs)])
    for part, *cells in zip(("train", "test"), *map(_accuracies, runs), strict=True):
        rows.append(["", f"{part} accuracy", "", *cells])
    headers = ["class", "weight", "published", f"seed {iris.TRUE_SEED}", f"seed {iris.STATED_SEED}"]
    return Table(f"iris-{title.split()[0].lower()}", headers, rows, left=2, title=title)


def _testset(tutorial: Tutorial) -> Iterator[Block]:
    written = [tutorial.of(recipe)[0] for recipe in testset.WRITTEN.values()]
    optimum = tutorial.of(testset.OPTIMUM)[-1]
    name = "Stand-in" if tutorial.stand_in else "testSet.txt"
    caveat = "These are seeded, made-up rows of testSet.txt's shape, not the file. "
    yield Paragraph(
        (caveat if tutorial.stand_in else "")
        + "NumPy starts at ones and takes 888 steps of 0.1. PyTorch starts where nn.Linear does "
        "and takes 800 of 0.1, in float32. TensorFlow starts at standard normal weights and takes "
        "60,000 of 0.001, in float32.",
        f"{name}: three frameworks, three recipes",
    )
    yield _weights("written", "As written", [*written, optimum])
    yield from _shortfall(written, optimum)
    same = [*tutorial.of(testset.SHARED), *tutorial.of(testset.OPTIMUM)]
    yield _weights("shared", "All from zeros, 800 steps of 0.1; scikit-learn and the optimum", same)
    curves = {run.backend: run for run in written}
    yield Chart(f"{name} loss", partial(_draw, "objective", curves), "The recipes as written.")
    yield Chart(f"{name} accuracy", partial(_draw, "accuracy", curves), "The recipes as written.")
    if tutorial.cells:
        yield Chart(
            f"{name} boundaries",
            partial(_boundaries, tutorial.cells, [*written, optimum]),
            "A mark stands for the rows of one class in one cell of a grid.",
        )


def _shortfall(written: Sequence[Trained], optimum: Trained) -> Iterator[Paragraph]:
    short = [run for run in written if run.verdict == Verdict.NOT_CONVERGED]
    if not short or not optimum.curve:
        return
    who = "All three" if len(short) == len(written) else f"{len(short)} of the"
    nearest = min(run.distance(optimum.theta) or 0 for run in short)
    text = f"{who} recipes stopped far from the optimum: "
    text += f"a weight of the nearest is off by {nearest:.2g}. "
    best = optimum.curve.accuracy[-1]
    if better := sum(run.curve.accuracy[-1] > best for run in short if run.curve):
        some = "all" if better == len(short) else f"{better} of them"
        text += f"Yet {some} scored a higher accuracy than its {best:.2f}. "
    yield Paragraph(
        f"{text}Training lowers the loss, not the count of errors, so accuracy cannot tell "
        "whether a fit is right."
    )


def _weights(name: str, title: str, runs: Sequence[Trained]) -> Table:
    def row(run: Trained) -> list[Cell]:
        weights = [None] * 3 if run.theta is None else run.theta[[2, 0, 1], 0].tolist()
        numbers = [Number(value, ".6f") for value in (*weights, run.objective)]
        return [*_named(run)[1:], *numbers, Number(run.train_accuracy, ".2f")]

    headers = ["backend", "verdict", "intercept", "w1", "w2", "loss", "accuracy"]
    return Table(f"testset-{name}", headers, list(map(row, runs)), left=2, title=title)


def _absent(tutorial: Tutorial) -> Lines:
    causes = {run.backend: run.causes[0] for run in tutorial.runs if run.theta is None}
    return Lines([(name, f"{cause.message} {cause.fix}") for name, cause in causes.items()])


def _claims(tutorial: Tutorial) -> Table:
    rows: list[list[Cell]] = [
        [
            claim.name,
            Status(claim.result, TONES[claim.result]),
            Number(claim.expected, ".6g"),
            Number(claim.obtained, ".6g" if claim.expected else ".1e"),
            Number(claim.tolerance, "g"),
        ]
        for claim in tutorial.claims
    ]
    headers = ["claim", "result", "expected", "obtained", "tolerance"]
    return Table(f"{tutorial.name}-claims", headers, rows, left=2, title="Claims")


def _named(run: Trained) -> list[Cell]:
    return [run.recipe, run.backend, Status.of_verdict(run.verdict)]


def _accuracies(run: Trained) -> list[Cell]:
    return [Number(run.train_accuracy, ".4f"), Number(run.test_accuracy, ".4f")]


def _draw(chart: str, runs: Mapping[str, Trained], *more: int) -> Any:
    from ..report import comparison_charts

    curves: dict[str, Curve] = {name: run.curve for name, run in runs.items() if run.curve}
    return getattr(comparison_charts, chart)(curves, *more)


def _boundaries(cells: Cells, runs: Sequence[Trained]) -> Any:
    from ..report.boundaries import boundary_chart

    models = {run.backend: run.theta for run in runs if run.theta is not None}
    return boundary_chart(cells.centres, cells.labels, models, ("x1", "x2"), "01", cells.counts)

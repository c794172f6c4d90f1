"""The parts of a comparison that only the page and its CSV files have."""

from collections.abc import Callable, Sequence
from functools import partial

from ...core.curves import Curve
from ...core.data.wording import joined
from ...core.messages import Verdict
from ..results import Comparison
from .document import Block, Cell, Chart, Code, Lines, Number, Paragraph, Sheet, Table, drawn_by
from .rerun import command_of, python_call
from .snippets import snippets
from .weights import weights_table

MOST_WEIGHTS, LARGEST_SHOWN, DISPUTED_SHOWN = 45, 20, 5
MOST_CLASS_PANELS, MOST_CLASSES_IN_MATRIX, CONFUSIONS_LISTED = 10, 15, 10
PART_NAMES = {"train": "training", "test": "test"}

_drawn = partial(drawn_by, f"{__package__}.comparison_charts")


def training(result: Comparison) -> list[Block]:
    curves = {run.backend: run.curve for run in result.fitted if run.curve}
    if not curves:
        return []
    note = "Lines that coincide lie one inside another. Click a name in a legend to single it out."
    objective = Chart("Objective by step", _drawn("objective", curves))
    accuracy = Chart("Accuracy along the way", _drawn("accuracy", curves))
    blocks: list[Block] = [Paragraph(note), objective, accuracy]
    if best := result.runs["reference"].objective:
        gap = "(F − F*) / F*, where F* is the certified optimum. Below 1e-16 it is rounding."
        clock = "Training alone, without importing or compiling."
        blocks += [
            Chart("Gap to the optimum, by step", _drawn("gap", curves, best, "step"), gap),
            Chart("Gap to the optimum, by seconds", _drawn("gap", curves, best, "seconds"), clock),
        ]
    return [*blocks, *_class_panels(result.data.classes, curves), Sheet("curves", result.curves)]


def _class_panels(classes: Sequence[str], curves: dict[str, Curve]) -> list[Block]:
    if not (losses := list(curves.values())[-1].class_loss):
        return []
    hardest = sorted(range(len(classes)), key=lambda label: -losses[label][-1])
    panels: list[Block] = [
        Chart(f"Loss of {classes[label]} against the rest", _drawn("class_loss", curves, label))
        for label in sorted(hardest[:MOST_CLASS_PANELS])
    ]
    if len(classes) > MOST_CLASS_PANELS:
        note = f"Of {len(classes):,} classes, the {MOST_CLASS_PANELS} with the largest loss:"
        panels.insert(0, Paragraph(note))
    return panels


def weights(result: Comparison) -> list[Block | None]:
    if not result.fitted:
        return []
    sheet = Sheet("weights", result.weights)
    if result.command == "fit" and result.inference:
        caption = "With 95% intervals; of many terms, those with the smallest p-values."
        title = "Odds ratios per standard deviation"
        return [Chart(title, _drawn("odds", result.inference), caption, wide=True), sheet]
    diverged = [run.backend for run in result.fitted if run.verdict == Verdict.DIVERGED]
    distances = {run.backend: run.distance for run in result.fitted if run.distance is not None}
    distances.pop("reference", None)
    charts = []
    if len(diverged) < len(result.fitted):
        caption = "Per standard deviation of each feature; of many, the largest and most disputed."
        caption += f" Left out, having diverged: {joined(diverged)}." if diverged else ""
        build = _drawn("weights", result)
        charts.append(Chart("Weights side by side", build, caption, wide=not distances))
    if distances:
        caption = "The largest error in a weight, over the largest optimal weight."
        charts.append(Chart("Distance from the optimum", _drawn("distance", distances), caption))
    return [*charts, weights_table(result, MOST_WEIGHTS, LARGEST_SHOWN, DISPUTED_SHOWN), sheet]


def predictions(result: Comparison) -> list[Block]:
    evidence, several = result.evidence, len(result.data.classes) > 2
    if not any(run.metrics for run in result.fitted):
        return _boundaries(result)
    rows = f"the {PART_NAMES[evidence.part]} rows"
    charts = []
    if evidence.roc:
        scored = (
            f"On a sample of {evidence.sample:,} of {rows}" if evidence.sample else f"On {rows}"
        )
        optimal = sum(run.verdict == Verdict.OPTIMAL for run in result.fitted)
        shared = " Optimal runs share the reference's." * (optimal > 1)
        each = ", each class against the rest, averaged" * several
        whose = "the predicted class" if several else f"class {result.data.classes[1]}"
        calibration = f"The probability of {whose}, in bins with equal shares of the rows."
        charts = [
            Chart("ROC", _drawn("roc", evidence), f"{scored}{each}.{shared}"),
            Chart("Calibration", _drawn("calibration", evidence), calibration),
        ]
    return [
        _metrics(result, rows),
        *charts,
        *_boundaries(result),
        *_confusions(result, rows),
        Sheet("metrics", result.metrics),
    ]


def _metrics(result: Comparison, rows_named: str) -> Table:
    rows: list[list[Cell]] = [
        [
            run.backend,
            Number(scores.accuracy, ".4f"),
            " to ".join(f"{end:.3f}" for end in scores.accuracy_interval),
            *(
                Number(value, ".4f")
                for value in (scores.balanced_accuracy, scores.log_loss, scores.auc, scores.brier)
            ),
        ]
        for run in result.fitted
        if (scores := (run.metrics or {}).get(result.evidence.part))
    ]
    headers = ["backend", "accuracy", "95% interval", "balanced", "log loss", "AUC", "Brier"]
    flattering = ", which flatter a model" * (result.evidence.part == "train")
    return Table("", headers, rows, title=f"Scores on {rows_named}{flattering}")


def _confusions(result: Comparison, rows_named: str) -> list[Block]:
    """One for each different matrix, the optimum's first."""
    sharing: dict[tuple[tuple[float, ...], ...], list[str]] = {}
    for run in result.fitted:
        if scores := (run.metrics or {}).get(result.evidence.part):
            sharing.setdefault(tuple(map(tuple, scores.confusion)), []).append(run.backend)
    groups = sorted(sharing.items(), key=lambda group: "reference" not in group[1])
    classes, blocks = result.data.classes, list[Block]()
    for matrix, names in groups:
        if len(classes) <= MOST_CLASSES_IN_MATRIX:
            title = "Confusion matrix" + f": {joined(names)}" * (len(groups) > 1)
            all_alike = len(groups) == 1 and len(names) > 1
            caption = f"Of {rows_named}" + ", the same in every run" * all_alike
            blocks.append(Chart(title, _drawn("confusion", matrix, classes), f"{caption}."))
            continue
        cells = [(n, i, j) for i, row in enumerate(matrix) for j, n in enumerate(row) if n]
        errors = sorted((cell for cell in cells if cell[1] != cell[2]), key=lambda cell: -cell[0])
        rows: list[list[Cell]] = [
            [classes[i], classes[j], Number(n, ",.6g")] for n, i, j in errors[:CONFUSIONS_LISTED]
        ]
        title = f"Commonest confusions: {joined(names)}"
        blocks.append(Table("", ["true class", "predicted class", "rows"], rows, 2, title))
    return blocks


def _boundaries(result: Comparison) -> list[Block]:
    if not (scatter := result.evidence.scatter):
        return []
    caption = f"The training rows, counted on a grid of {scatter.grid} by {scatter.grid} cells."
    title = "Decision boundaries" if result.fitted else "The training rows"
    return [Chart(title, _drawn("decision_boundaries", result, scatter), caption)]


def repeating(result: Comparison) -> list[Block | None]:
    command, code = command_of(result), snippets(result)
    versions = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    record = [
        ("Versions", versions),
        ("Seed", str(result.recipe.seed)),
        ("Fingerprint", f"{result.data.fingerprint} (SHA-256 of the data as they were read)"),
    ]
    note = "A script ends with its run's weights in coef and intercept."
    return [
        Code(command, "The command") if command else Code(python_call(result), "The call"),
        Paragraph(note, "The same weights in your own code") if code else None,
        *(Code(text, name, folded=True) for name, text in code.items()),
        Lines(record, "For the record"),
    ]


PARTS: dict[str, Callable[[Comparison], Sequence[Block | None]]] = {
    "training": training,
    "weights": weights,
    "predictions": predictions,
    "repeating": repeating,
}

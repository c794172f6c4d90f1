"""A cross-validation, described once for the terminal, the page and the CSV files."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ...core.data.wording import classes_in_words, joined
from ...core.messages import Cause
from ..report.document import (
    Block,
    Cell,
    Chart,
    Document,
    Lines,
    Number,
    Only,
    Paragraph,
    Section,
    Sheet,
    Status,
    Table,
    drawn_by,
)
from ..results import INTERCEPT
from .intervals import Estimate
from .result import BackendSummary, CrossValidation, Difference, Weight
from .scores import METRICS
from .wording import figure, interval, penalty_name

MOST_WEIGHTS = {"terminal": 15, "page": 60}
HEADLINE = ("accuracy", "log_loss")
SCORE_HEADERS = ("accuracy", "95% interval", "log loss", "95% interval")

_drawn = partial(drawn_by, f"{__package__}.charts")


def document(result: CrossValidation) -> Document:
    sections = [
        Section("Data and job", [_job(result)], rank=2),
        Section("Scores", [_backends(result), _metrics(result), *_spread(result)]),
        Section("Differences", _differences(result)),
        Section("Choosing C", _tuning(result) if len(result.curve) > 1 else []),
        Section("Weights", _weights(result) if result.weights else []),
        Section("What to change", _causes(result)),
    ]
    title = f"Logistic regression on {result.data.name}, over {result.splits:,} splits"
    return Document(title, result.conclusion, sections, "good" if result.agree else "warning")


def term_name(result: CrossValidation, weight: Weight) -> str:
    return f"{weight.label}: {weight.term}" if len(result.data.classes) > 2 else weight.term


def largest(result: CrossValidation, count: int) -> list[int]:
    """The positions of the largest standardised weights."""
    weights = result.weights
    places = [at for at, w in enumerate(weights) if w.term != INTERCEPT]
    return sorted(places, key=lambda at: -abs(weights[at].mean * weights[at].scale))[:count]


def _job(result: CrossValidation) -> Lines:
    data, statement = result.data, result.statement
    classes = classes_in_words(data.classes)
    return Lines(
        [
            ("Data", f"{data.name}: {data.rows:,} rows. Predicting {data.target}: {classes}."),
            *(("", note) for note in data.notes),
            ("Splits", f"{statement.split} {statement.scaling}"),
            ("Objective", statement.objective),
            ("Training", statement.training),
            *(("Finding", finding.message) for finding in result.findings),
        ]
    )


def _headline(metrics: dict[str, Estimate]) -> list[Cell]:
    cells: list[Cell] = []
    for estimate in map(metrics.get, HEADLINE):
        cells += [Number(estimate.mean, figure), interval(estimate)] if estimate else ["–", "–"]
    return cells


def _backends(result: CrossValidation) -> Table:
    def optimal(run: BackendSummary) -> Status:
        if not run.ran:
            return Status.of_verdict(next(iter(run.verdicts)))
        return Status(f"{run.optimal:,}/{run.fits:,}", "good" if run.optimal == run.fits else "bad")

    rows = [[run.backend, optimal(run), *_headline(run.metrics)] for run in result.runs.values()]
    nested = ", with C chosen inside each split" * (len(result.curve) > 1)
    title = f"On the test rows{nested}"
    return Table("", ["backend", "optimal", *SCORE_HEADERS], rows, left=2, title=title)


def _metrics(result: CrossValidation) -> Table:
    rows: list[list[Cell]] = [
        [METRICS[name].title, Number(e.mean, figure), interval(e), Number(e.std, figure)]
        for name, e in result.runs["reference"].metrics.items()
    ]
    title = "At the optimum (intervals allow for the rows that splits share)"
    return Table("", ["", "mean", "95% interval", "one split's sd"], rows, title=title)


def _spread(result: CrossValidation) -> list[Block]:
    metrics = [
        {"backend": run.backend, "metric": name, **vars(estimate)}
        for run in result.runs.values()
        for name, estimate in run.metrics.items()
    ]
    caption = "A mark for each split's score at the optimum; the band is the mean's 95% interval."
    charts = [
        Chart(f"Test {METRICS[name].title} by split", _drawn("by_split", result, name), caption)
        for name in HEADLINE
        if name in result.runs["reference"].metrics
    ]
    return [*charts, *_sheet("metrics", metrics), Sheet("scores", result.scores)]


def _differences(result: CrossValidation) -> list[Block]:
    def table(shown: Sequence[Difference]) -> list[Block]:
        rows: list[list[Cell]] = [
            [
                f"{d.first} − {d.second}",
                METRICS[d.metric].title,
                Number(d.estimate.mean, figure),
                interval(d.estimate),
                Status("yes", "bad") if d.real else Status("no", "quiet"),
            ]
            for d in shown
        ]
        headers = ["", "metric", "mean", "95% interval", "real"]
        return [Table("", headers, rows, left=2, title="Paired differences")]

    against = [d for d in result.differences if d.second == "reference"]
    records = [
        {"first": d.first, "second": d.second, "metric": d.metric}
        | {**vars(d.estimate), "p": d.p, "real": d.real}
        for d in result.differences
    ]
    return [
        Only("terminal", lambda: table(against)),
        Only("page", lambda: table(result.differences)),
        *_sheet("differences", records),
    ]


def _tuning(result: CrossValidation) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            penalty_name(point.C) + " (best)" * (point.C == result.best_C),
            *_headline(point.metrics),
            Number(point.chosen, ","),
        ]
        for point in result.curve
    ]
    remark = (
        "The best C has the least log loss on these test rows, so its own row flatters it. "
        "Quote the scores above: there each split chose C from its training rows alone, as often "
        "as the last column says."
    )
    if result.best_C is not None and result.best_C in (result.curve[0].C, result.curve[-1].C):
        remark += " It lies at an end of the list: a better one may lie beyond."
    curve = [
        {"C": penalty_name(point.C), "chosen": point.chosen, "metric": name, **vars(estimate)}
        for point in result.curve
        for name, estimate in point.metrics.items()
    ]
    return [
        Table("", ["C", *SCORE_HEADERS, "chosen"], rows, title="Validation curve"),
        Paragraph(remark),
        Chart("Validation curve", _drawn("validation_curve", result), "With its 95% interval."),
        Chart("Path of the weights", _drawn("path", result), "The largest; means over the splits."),
        Only("terminal", lambda: [_path(result)]),
        *_sheet("validation_curve", curve),
        Sheet("path", lambda: _path_frame(result)),
    ]


def _path(result: CrossValidation) -> Table:
    """The best C, and at most five more from all over the list."""
    places = {round((len(result.curve) - 1) * i / 4) for i in range(5)}
    points = [p for at, p in enumerate(result.curve) if at in places or p.C == result.best_C]
    rows: list[list[Cell]] = [
        [term_name(result, result.weights[at]), *(Number(p.path[at], ".3g") for p in points)]
        for at in largest(result, 8)
    ]
    headers = ["", *(f"C={penalty_name(point.C)}" for point in points)]
    return Table("", headers, rows, title="Path of the largest weights")


def _path_frame(result: CrossValidation) -> Any:
    names = {
        "class": [weight.label for weight in result.weights],
        "term": [weight.term for weight in result.weights],
    }
    size = len(result.weights)
    return _frame(names | {f"C={p.C or 'inf'}": list(p.path[:size]) for p in result.curve})


def _weights(result: CrossValidation) -> list[Block]:
    def table(most: int) -> list[Block]:
        weights, title = list(result.weights), "Weights over the splits"
        if len(weights) > most:
            title = f"Of {len(weights):,} weights, the {most} largest (standardised)"
            weights = [weights[at] for at in largest(result, most)]
        title += f", at C = {penalty_name(result.best_C)}" * (len(result.curve) > 1)
        sparse = any(weight.nonzero < 1 for weight in weights)
        rows: list[list[Cell]] = [
            [
                term_name(result, weight),
                Number(weight.mean, "#.4g"),
                Number(weight.std, "#.2g"),
                Number(weight.same_sign, ".0%"),
                *[Number(weight.nonzero, ".0%")] * sparse,
            ]
            for weight in weights
        ]
        headers = ["", "mean", "sd", "same sign", *["not zero"] * sparse]
        return [Table("", headers, rows, title=title), Paragraph(remark)]

    remark = "Splits share rows, so new rows would move weights more: `fit` gives standard errors."
    caption = "The mean, and the middle 95% of the splits."
    return [
        Only("terminal", lambda: table(MOST_WEIGHTS["terminal"])),
        Only("page", lambda: table(MOST_WEIGHTS["page"])),
        Chart("Stability of the weights", _drawn("stability", result), caption, wide=True),
        Sheet(
            "weights", lambda: _frame(list(map(vars, result.weights))).rename({"label": "class"})
        ),
    ]


def _causes(result: CrossValidation) -> list[Block]:
    sharing: dict[tuple[str, Cause], list[str]] = {}
    for run in result.runs.values():
        counts = [f"{n:,} {verdict}" for verdict, n in run.verdicts.items() if verdict != "optimal"]
        for cause in run.causes:
            sharing.setdefault((", ".join(counts), cause), []).append(run.backend)
    return [
        Lines([("  Why", cause.message), ("  Fix", cause.fix)], f"{joined(names)}: {counts}")
        for (counts, cause), names in sharing.items()
    ]


def _sheet(name: str, records: list[dict[str, Any]]) -> list[Block]:
    return [Sheet(name, partial(_frame, records))] if records else []


def _frame(content: Any) -> Any:
    import polars as pl

    return pl.DataFrame(content, strict=False)

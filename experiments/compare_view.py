"""A comparison, described once for the terminal, the page and the CSV files."""

from bisect import bisect_right
from collections.abc import Sequence

from ..core.messages import Cause
from ..core.parity import Parity
from .conclusion import listed, tone
from .inference_view import inference_blocks
from .report.document import (
    Block,
    Cell,
    Document,
    Lines,
    Number,
    Only,
    Paragraph,
    Section,
    Status,
    Table,
)
from .report.weights import weights_table
from .results import Comparison, Run

MOST_WEIGHTS, MOST_FIT_WEIGHTS = 16, 500
MOST_CLASSES_NAMED = 10
MOST_INFERENCE_ROWS_ON_PAGE = 200


def document(result: Comparison) -> Document:
    if result.command == "fit":
        return _fit_document(result)
    statement, fitted = result.statement, result.fitted
    job = [
        ("Split", statement.split),
        ("Objective", statement.objective),
        ("Scaling", statement.scaling),
        ("Training", statement.training),
    ]
    settings = [(run.backend, " ".join([run.settings or "", *run.notes])) for run in fitted]
    summary = _summary(result)
    outcome = [*cause_blocks(result), Lines(_remarks(result))]
    losses = _losses(fitted)
    sections = [
        Section("Summary", [Only("page", lambda: [summary, _findings(result), *outcome])]),
        Section(
            "Data and job",
            [*_opening(result, job), Lines(settings, "In each framework's terms")],
            rank=2,
        ),
        Section("", [Only("terminal", lambda: [summary, weights_table(result, MOST_WEIGHTS)])]),
        Section("Training", [Only("terminal", lambda: [losses]), _on_page(result, "training")]),
        Section("Weights", [_on_page(result, "weights")]),
        Section("Inference", _inference(result)),
        Section("", [Only("terminal", lambda: outcome)]),
        *_last_sections(result),
    ]
    title = f"Logistic regression on {result.data.name}, compared"
    return Document(title, result.conclusion, sections, tone(result))


def _fit_document(result: Comparison) -> Document:
    why = Paragraph(result.why_no_inference, strong=True) if result.why_no_inference else None
    estimates = _inference(result) or [
        Only("terminal", lambda: [weights_table(result, MOST_FIT_WEIGHTS)])
    ]
    sections = [
        Section("Data and model", _opening(result, [("Model", result.statement.objective)]), 2),
        Section(
            "Estimates",
            [
                Only("page", lambda: [_findings(result)]),
                *estimates,
                _on_page(result, "weights"),
                *cause_blocks(result),
                Only("terminal", lambda: [why]),
            ],
        ),
        *_last_sections(result),
    ]
    title = f"Logistic regression of {result.data.target} in {result.data.name}"
    return Document(title, result.conclusion, sections, tone(result), answer_on_terminal=False)


def _last_sections(result: Comparison) -> list[Section]:
    return [
        Section("Predictions", [_on_page(result, "predictions")]),
        Section("Run it again", [_on_page(result, "repeating")], rank=3),
    ]


def _on_page(result: Comparison, part: str) -> Only:
    def build() -> Sequence[Block | None]:
        from .report.comparison import PARTS

        return PARTS[part](result)

    return Only("page", build)


def _opening(result: Comparison, job: list[tuple[str, str]]) -> list[Block]:
    """The page has the findings higher up."""
    lines = [*data_lines(result), *job]
    return [
        Only("terminal", lambda: [Lines([*lines, *finding_lines(result)])]),
        Only("page", lambda: [Lines(lines)]),
    ]


def _findings(result: Comparison) -> Lines:
    return Lines(finding_lines(result))


def _inference(result: Comparison) -> list[Block]:
    if not (inference := result.inference):
        return []
    return [
        Only("terminal", lambda: inference_blocks(inference)),
        Only("page", lambda: inference_blocks(inference, MOST_INFERENCE_ROWS_ON_PAGE)),
    ]


def data_lines(result: Comparison) -> list[tuple[str, str]]:
    data = result.data
    classes = ", ".join(data.classes[:MOST_CLASSES_NAMED])
    if len(data.classes) == 2:
        classes = f"{data.classes[1]} (positive) against {data.classes[0]}"
    elif len(data.classes) > MOST_CLASSES_NAMED:
        classes += f" and {len(data.classes) - MOST_CLASSES_NAMED:,} more"
    size = f"{data.rows_train + data.rows_test:,} rows, {len(data.features):,} feature"
    size += "s" * (len(data.features) != 1)
    first = f"{data.name}: {size}. Predicting {data.target}: {classes}."
    return [("Data", first), *(("", note) for note in data.notes)]


def finding_lines(result: Comparison) -> list[tuple[str, str]]:
    return [("Finding", finding.message) for finding in result.findings]


def grouped_causes(result: Comparison) -> dict[Cause, list[str]]:
    """Each cause once, with the backends that share it."""
    backends: dict[Cause, list[str]] = {}
    for run in result.runs.values():
        for cause in run.causes:
            backends.setdefault(cause, []).append(run.backend)
    return backends


def cause_blocks(result: Comparison) -> list[Lines]:
    return [
        Lines([("  Why", cause.message), ("  Fix", cause.fix)], listed(names))
        for cause, names in grouped_causes(result).items()
    ]


def parity_in_words(parity: Parity) -> str:
    names, largest = listed(parity.backends), f"{parity.largest_difference:.0e}"
    if parity.parted_at is None:
        steps = f"{parity.steps_compared:,}"
        return (
            f"{names} took the same steps: up to step {steps}, no weight differs by over {largest}."
        )
    return f"{names} part at step {parity.parted_at:,}; their weights differ by up to {largest}."


def _summary(result: Comparison) -> Table:
    def accuracy(run: Run, part: str) -> Number:
        metrics = (run.metrics or {}).get(part)
        return Number(metrics.accuracy if metrics else None, ".4f")

    parts = ["train", "test"] if result.data.rows_test else ["train"]
    rows: list[list[Cell]] = [
        [
            run.backend,
            Status.of_verdict(run.verdict),
            Number(run.steps, ","),
            Number(run.seconds, ".3f"),
            Number(run.gap, ".0e" if run.gap else ".4g"),
            *(accuracy(run, part) for part in parts),
        ]
        for run in result.runs.values()
    ]
    headers = ["backend", "verdict", "steps", "seconds", "gap", *(f"{p} acc" for p in parts)]
    return Table("summary", headers, rows, left=2)


def _losses(fitted: list[Run]) -> Table | None:
    if not (curves := [run.curve for run in fitted if run.curve]):
        return None
    last = max(curve.step[-1] for curve in curves)
    longest = next(curve for curve in curves if curve.step[-1] == last)
    chosen = {longest.step[bisect_right(longest.step, 10**power) - 1] for power in range(10)}
    by_step = [dict(zip(curve.step, curve.objective, strict=True)) for curve in curves]
    rows: list[list[Cell]] = [
        [f"{step:,}", *(Number(objective.get(step), ".7f") for objective in by_step)]
        for step in sorted((chosen | {0}) - {last})
    ]
    rows.append(["last", *(Number(curve.objective[-1], ".7f") for curve in curves)])
    return Table("", ["step", *(run.backend for run in fitted)], rows, title="Objective by step")


def _remarks(result: Comparison) -> list[tuple[str, str]]:
    remarks = [("Parity", parity_in_words(result.parity))] if result.parity else []
    if test := (result.runs["reference"].metrics or {}).get("test"):
        low, high = test.accuracy_interval
        interval = f"{test.accuracy:.3f} (95% interval {low:.3f} to {high:.3f})"
        remarks.append(("Test", f"At the optimum, accuracy is {interval}."))
    trained = [r for r in result.fitted if r.backend != "reference" and r.distance is not None]
    if result.settings["dtype"] == "float32" and trained:
        worst = max(trained, key=lambda run: run.distance or 0.0)
        cost = f"{worst.distance:.0e} of the largest weight from the optimum ({worst.backend})"
        remarks.append(("float32", f"Weights end up to {cost}; float64 aims within 1e-05."))
    waits = [
        f"{verb} {run.backend} {seconds:.1f} s"
        for run in result.fitted
        for verb, seconds in (("importing", run.import_seconds), ("compiling", run.compile_seconds))
        if seconds and seconds >= 0.1
    ]
    return remarks + ([("Not timed", ", ".join(waits) + ".")] if waits else [])

"""A comparison, described once for the terminal, the page and the CSV files."""

from bisect import bisect_right
from collections.abc import Sequence

from ..core.data.wording import classes_in_words, counted, joined
from ..core.messages import Cause
from ..core.parity import Parity
from ..core.truth import TOLERANCES
from .conclusion import tone
from .inference_view import inference_blocks
from .report.document import (
    Block,
    Cell,
    Document,
    Lines,
    Number,
    Only,
    Section,
    Sheet,
    Status,
    Table,
    roughly,
)
from .report.weights import weights_table
from .results import Comparison, Run

MOST_WEIGHTS, MOST_LOGGED_STEPS = 16, 20
MOST_TERMS, MOST_TERMS_ON_PAGE = 32, 200


def document(result: Comparison) -> Document:
    """The page opens with the verdicts. The terminal ends with them, so that they stay in view."""
    statement, fitted = result.statement, result.fitted
    job = [
        ("Split", statement.split),
        ("Objective", statement.objective),
        ("Scaling", statement.scaling),
    ]
    if any(run.backend != "reference" for run in fitted):
        job.append(("Training", statement.training))
    settings = [(run.backend, " ".join([run.settings or "", *run.notes])) for run in fitted]
    summary: list[Block] = [
        _summary(result),
        Sheet("summary", result.summary),
        findings_on_page(result),
        *cause_blocks(result),
        Lines(_remarks(result)),
    ]
    tables = Only("terminal", lambda: [weights_table(result, MOST_WEIGHTS), _losses(result)])
    sections = [
        Section(
            "Data and job",
            [*opening(result, job), Lines(settings, "In each framework's terms"), tables],
            rank=2,
        ),
        Section("Training", [on_page(result, "training")]),
        Section("Weights", [on_page(result, "weights")]),
        Section("Inference", inference_tables(result, MOST_TERMS)),
        Section("Summary", summary, rank=-1),
        *last_sections(result),
    ]
    title = f"Logistic regression on {result.data.name}, compared"
    return Document(title, result.conclusion, sections, tone(result))


def last_sections(result: Comparison) -> list[Section]:
    return [
        Section("Predictions", [on_page(result, "predictions")]),
        Section("Run it again", [on_page(result, "repeating")], rank=3),
    ]


def on_page(result: Comparison, part: str) -> Only:
    def build() -> Sequence[Block | None]:
        from .report.comparison import PARTS

        return PARTS[part](result)

    return Only("page", build)


def opening(result: Comparison, job: list[tuple[str, str]]) -> list[Block]:
    """The page has the findings higher up."""
    lines = [*data_lines(result), *job]
    return [
        Only("terminal", lambda: [Lines([*lines, *finding_lines(result)])]),
        Only("page", lambda: [Lines(lines)]),
    ]


def findings_on_page(result: Comparison) -> Only:
    return Only("page", lambda: [Lines(finding_lines(result))])


def inference_tables(result: Comparison, most_on_terminal: int) -> list[Block]:
    if not (inference := result.inference):
        return []
    return [
        Only("terminal", lambda: inference_blocks(inference, "terminal", most_on_terminal)),
        Only("page", lambda: inference_blocks(inference, "page", MOST_TERMS_ON_PAGE)),
    ]


def data_lines(result: Comparison) -> list[tuple[str, str]]:
    data = result.data
    rows, features = data.rows_train + data.rows_test, len(data.features)
    return [
        ("Data", f"{data.name}: {counted(rows, 'row')}, {counted(features, 'feature')}."),
        *(("", note) for note in data.notes),
        ("Target", f"{data.target}: {classes_in_words(data.classes)}."),
    ]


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
        Lines([("  Why", cause.message), ("  Fix", cause.fix)], joined(names))
        for cause, names in grouped_causes(result).items()
    ]


def parity_in_words(parity: Parity) -> str:
    names, largest = joined(parity.backends), f"{parity.largest_difference:.0e}"
    if parity.parted_at is None:
        steps = f"{parity.steps_compared:,}"
        return (
            f"{names} took the same steps: up to step {steps}, no weight differs by over {largest}."
        )
    return f"{names} part at step {parity.parted_at:,}; their weights differ by up to {largest}."


def _summary(result: Comparison) -> Table:
    headers, tested = ["backend", "verdict"], result.data.rows_test > 0
    rows: list[list[Cell]] = [
        [run.backend, Status.of_verdict(run.verdict)] for run in result.runs.values()
    ]
    if not result.fitted:
        return Table("", headers, rows, left=2, title="Verdicts")
    headers += ["steps", "seconds", "gap", "train"]
    if tested:
        headers += ["test", "95% interval"]
    for row, run in zip(rows, result.runs.values(), strict=True):
        train, test = run.train_and_test
        row += [Number(run.steps, ","), Number(run.seconds, ".3f"), roughly(run.gap)]
        row.append(Number(train.accuracy if train else None, ".3f"))
        if tested:
            row.append(Number(test.accuracy if test else None, ".3f"))
            row.append("–".join(f"{end:.3f}" for end in test.accuracy_interval) if test else "–")
    parts = "training and test" if tested else "training"
    return Table("", headers, rows, left=2, title=f"Verdicts, and accuracy on the {parts} rows")


def _losses(result: Comparison) -> Table | None:
    if not (curves := [run.curve for run in result.fitted if run.curve]):
        return None
    longest = max((curve.step for curve in curves), key=lambda steps: steps[-1])
    chosen = {longest[bisect_right(longest, 10**power) - 1] for power in range(10)}
    if result.settings["log_every"]:
        chosen = set(longest[:: len(longest) // (MOST_LOGGED_STEPS + 2) + 1])
    by_step = [dict(zip(curve.step, curve.objective, strict=True)) for curve in curves]
    rows: list[list[Cell]] = [
        [
            f"{step:,}",
            *(Number(objective[step], ".7f") if step in objective else "" for objective in by_step),
        ]
        for step in sorted((chosen | {0}) - {longest[-1]})
    ]
    rows.append(["last", *(Number(curve.objective[-1], ".7f") for curve in curves)])
    headers = ["step", *(run.backend for run in result.fitted)]
    return Table("", headers, rows, title="Objective by step")


def _remarks(result: Comparison) -> list[tuple[str, str]]:
    remarks = [("Parity", parity_in_words(result.parity))] if result.parity else []
    trained = [r for r in result.fitted if r.backend != "reference" and r.distance is not None]
    if result.recipe.dtype == "float32" and trained:
        worst = max(trained, key=lambda run: run.distance or 0.0)
        cost = f"{worst.distance:.0e} of the largest weight from the optimum ({worst.backend})"
        aim = TOLERANCES["float64"].aim
        remarks.append(("float32", f"Weights end up to {cost}; float64 aims within {aim:g}."))
    waits = [
        f"{verb} {spent}."
        for verb, field in (("Importing", "import_seconds"), ("Compiling", "compile_seconds"))
        if (spent := _seconds(result.fitted, field))
    ]
    return remarks + ([("Not timed", " ".join(waits))] if waits else [])


def _seconds(runs: Sequence[Run], field: str) -> str:
    spent = ((run.backend, getattr(run, field) or 0) for run in runs)
    return ", ".join(f"{name} {seconds:.1f} s" for name, seconds in spent if seconds >= 0.1)

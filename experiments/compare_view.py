"""A comparison as the terminal shows it."""

from bisect import bisect_right

import numpy as np
from rich.console import RenderableType

from ..core.messages import Cause
from ..core.parity import Parity
from .conclusion import listed
from .inference_view import inference_view
from .results import Comparison, Run
from .terminal import labelled, number, page, section, table, text, verdict

MOST_WEIGHTS, LARGEST_SHOWN, DISPUTED_SHOWN = 16, 7, 3
MOST_FIT_WEIGHTS = 500
MOST_CLASSES_NAMED = 10


def view(result: Comparison) -> RenderableType:
    fitted = [run for run in result.runs.values() if run.model]
    if result.command == "fit":
        return _fit_view(result, fitted)
    statement = result.statement
    job = [
        ("Split", statement.split),
        ("Objective", statement.objective),
        ("Scaling", statement.scaling),
        ("Training", statement.training),
    ]
    settings = [(run.backend, " ".join([run.settings or "", *run.notes])) for run in fitted]
    return page(
        labelled([*data_lines(result), *job, *finding_lines(result)]),
        section("In each framework's terms", labelled(settings)) if settings else None,
        _summary(result),
        _weights(result, fitted) if fitted else None,
        _losses(fitted) if fitted else None,
        inference_view(result.inference) if result.inference else None,
        causes_view(result),
        labelled(remarks) if (remarks := _remarks(result, fitted)) else None,
        text(result.conclusion, "bold"),
    )


def _fit_view(result: Comparison, fitted: list[Run]) -> RenderableType:
    inference = result.inference
    model = ("Model", result.statement.objective)
    return page(
        labelled([*data_lines(result), model, *finding_lines(result)]),
        inference_view(inference) if inference else None,
        _weights(result, fitted, most=MOST_FIT_WEIGHTS) if fitted and not inference else None,
        causes_view(result),
        text(result.why_no_inference, "bold") if result.why_no_inference else None,
    )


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


def causes_view(result: Comparison) -> RenderableType | None:
    parts = [
        section(listed(names), labelled([("  Why", cause.message), ("  Fix", cause.fix)]))
        for cause, names in grouped_causes(result).items()
    ]
    return page(*parts) if parts else None


def parity_in_words(parity: Parity) -> str:
    names, largest = listed(parity.backends), f"{parity.largest_difference:.0e}"
    if parity.parted_at is None:
        steps = f"{parity.steps_compared:,}"
        return (
            f"{names} took the same steps: up to step {steps}, no weight differs by over {largest}."
        )
    return f"{names} part at step {parity.parted_at:,}; their weights differ by up to {largest}."


def _summary(result: Comparison) -> RenderableType:
    def accuracy(run: Run, part: str) -> str:
        metrics = (run.metrics or {}).get(part)
        return number(metrics.accuracy if metrics else None, ".4f")

    parts = ["train", "test"] if result.data.rows_test else ["train"]
    rows = [
        [
            run.backend,
            verdict(run.verdict),
            number(run.steps, ","),
            number(run.seconds, ".3f"),
            number(run.gap, ".0e") if run.gap else number(run.gap),
            *(accuracy(run, part) for part in parts),
        ]
        for run in result.runs.values()
    ]
    headers = ["backend", "verdict", "steps", "seconds", "gap", *(f"{p} acc" for p in parts)]
    return table(headers, rows, left=2)


def _weights(result: Comparison, fitted: list[Run], most: int = MOST_WEIGHTS) -> RenderableType:
    data = result.data
    thetas = np.array([run.model.theta for run in fitted if run.model])
    _, width, k = thetas.shape
    flat = thetas.transpose(0, 2, 1).reshape(len(fitted), -1)
    shown, title = np.arange(k * width), "Weights"
    if len(shown) > most:
        with np.errstate(all="ignore"):
            standard = np.nan_to_num(flat * np.tile([*data.feature_scales, 1.0], k), posinf=0)
            largest = np.argsort(-np.abs(standard[-1]), kind="stable")[:LARGEST_SHOWN]
            disputed = np.argsort(-np.ptp(standard, axis=0), kind="stable")
        shown = np.append(largest, disputed[~np.isin(disputed, largest)][:DISPUTED_SHOWN])
        title = f"Of {k * width:,} weights, the {LARGEST_SHOWN} largest (standardised) and "
        title += f"the {DISPUTED_SHOWN} most disputed"
    terms = (*data.features, "(intercept)")
    rows = [
        [
            (f"{data.classes[at // width]}: " if k > 1 else "") + terms[at % width],
            *map(_weight, flat[:, at]),
        ]
        for at in shown
    ]
    return section(title, table(["", *(run.backend for run in fitted)], rows))


def _weight(value: float) -> str:
    plain = value == 0 or 0.01 <= abs(value) < 1000
    return number(value, ".4f" if plain else ".2e")


def _losses(fitted: list[Run]) -> RenderableType:
    curves = [run.curve for run in fitted if run.curve]
    last = max(curve.step[-1] for curve in curves)
    longest = next(curve for curve in curves if curve.step[-1] == last)
    chosen = {longest.step[bisect_right(longest.step, 10**power) - 1] for power in range(10)}
    rows = [
        [
            f"{step:,}",
            *(number(dict(zip(c.step, c.objective, strict=True)).get(step), ".7f") for c in curves),
        ]
        for step in sorted((chosen | {0}) - {last})
    ]
    rows.append(["last", *(number(curve.objective[-1], ".7f") for curve in curves)])
    return section("Objective by step", table(["step", *(run.backend for run in fitted)], rows))


def _remarks(result: Comparison, fitted: list[Run]) -> list[tuple[str, str]]:
    remarks = [("Parity", parity_in_words(result.parity))] if result.parity else []
    if test := (result.runs["reference"].metrics or {}).get("test"):
        low, high = test.accuracy_interval
        interval = f"{test.accuracy:.3f} (95% interval {low:.3f} to {high:.3f})"
        remarks.append(("Test", f"At the optimum, accuracy is {interval}."))
    trained = [run for run in fitted if run.backend != "reference" and run.distance is not None]
    if result.settings["dtype"] == "float32" and trained:
        worst = max(trained, key=lambda run: run.distance or 0.0)
        cost = f"{worst.distance:.0e} of the largest weight from the optimum ({worst.backend})"
        remarks.append(("float32", f"Weights end up to {cost}; float64 aims within 1e-05."))
    waits = [
        f"{verb} {run.backend} {seconds:.1f} s"
        for run in fitted
        for verb, seconds in (("importing", run.import_seconds), ("compiling", run.compile_seconds))
        if seconds and seconds >= 0.1
    ]
    return remarks + ([("Not timed", ", ".join(waits) + ".")] if waits else [])

"""A comparison from its JSON, with its parts checked against each other."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.serial import decode
from ...core.statistics.inference import Inference
from ..inference_view import by_class
from ..model import LinearModel
from ..results import Comparison, Run


def comparison_from(record: dict[str, Any]) -> Comparison:
    result = decode(Comparison, record | {"runs": {}, "inference": None})
    data, evidence = result.data, result.evidence
    n_features, n_classes = len(data.features), len(data.classes)
    _require(n_classes == len(data.class_values) > 1, "the classes")
    _require(all(isinstance(v, str | int | float) for v in data.class_values), "the classes")
    _require(len(set(data.classes)) == n_classes, "the classes")
    _require((n_classes == 2) == (result.recipe.link == "binary"), "the classes")
    _require(result.encoding.features == data.features, "the features")
    _require(len(data.feature_scales) == n_features, "the features")
    if scatter := evidence.scatter:
        _require(n_features == 2 and set(scatter.labels) <= set(range(n_classes)), "the scatter")
        _require(
            len(scatter.labels) == len(scatter.counts) == len(scatter.centres.x), "the scatter"
        )
        centres = [scatter.centres.x, scatter.centres.y]
        _require(bool(scatter.labels and np.isfinite(centres).all()), "the scatter")
    runs = {run.backend: run for run in (_run(result, entry) for entry in record["runs"])}
    _require(len(runs) == len(record["runs"]) and "reference" in runs, "the runs")
    inference = None if record["inference"] is None else _inference(record["inference"])
    # JSON can spell half a character, which no table can hold.
    names = [data.classes, data.features, list(runs), inference and inference.table]
    json.dumps(names, ensure_ascii=False).encode()
    return replace(result, runs=runs, inference=inference)


def _run(result: Comparison, entry: dict[str, Any]) -> Run:
    run, data = decode(Run, entry | {"model": None}), result.data
    if entry["coef"] is None:
        return run
    n_classes = len(data.classes)
    coef, intercept = (np.array(entry[key], dtype=np.float64) for key in ("coef", "intercept"))
    k = 1 if n_classes == 2 else n_classes
    _require(coef.shape == (k, len(data.features)) and intercept.shape == (k,), "the weights")
    if run.curve is None:
        raise ValueError("a run has weights and no curve")
    curve, per_class = run.curve, run.curve.class_loss or []
    lines = (curve.seconds, curve.objective, curve.accuracy, *per_class)
    _require({len(line) for line in lines} == {len(curve.step)} != {0}, "the curves")
    _require(len(per_class) == n_classes * (result.recipe.link == "ovr"), "the curves")
    for scores in filter(None, (run.metrics or {}).values()):
        _require(np.shape(scores.confusion) == (n_classes, n_classes), "the confusion matrix")
    theta = np.vstack([coef.T, intercept])
    model = LinearModel(theta, result.recipe.link, data.features, data.class_values)
    return replace(run, model=model)


def _inference(entry: Any) -> Inference:
    inference = decode(Inference, entry)
    tables = by_class(inference).values()
    cells = [cell for terms in tables for row in terms.values() for cell in row.values()]
    numbers = all(cell is None or isinstance(cell, float) for cell in cells)
    _require(bool(tables) and all(tables) and numbers, "the inference table")
    return inference


def _require(holds: bool, part: str) -> None:
    if not holds:
        raise ValueError(f"there is a mismatch in {part}")

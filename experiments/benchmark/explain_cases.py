"""Seeded cases for `explain`, fitted by the real libraries, and their scoring.

    python -m logitlab.experiments.benchmark.explain_cases FIRST_SEED COUNT [FOLDER_FOR_FITS]

`explain` is given the data and the bare weights, never the model or its settings.
"""

import json
import math
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core import losses
from ...core.arrays import Indices, Matrix
from ...core.explain.objective import Objective
from ...core.serial import plain
from . import explain_data
from .explain_fits import LIBRARIES, Fitted

SKLEARN = ("lbfgs", "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")
SHARES = {
    "sklearn": 0.56,
    "statsmodels": 0.07,
    "torch": 0.2,
    "keras": 0.06,
    "random": 0.06,
    "other rows": 0.05,
}
OTHER_MODEL_SEEDS = range(90_000, explain_data.AWKWARD_FROM)
OUTCOMES = ("right", "unsure", "wrong")


@dataclass(frozen=True)
class Case:
    seed: int
    library: str
    solver: str
    tight: bool
    rounded: bool
    data: str
    X: Matrix
    y: Indices
    truth: Objective


def make_case(seed: int) -> Case:
    rng = np.random.default_rng([seed, 1])
    library = str(rng.choice(list(SHARES), p=list(SHARES.values())))
    library = "other model" if seed in OTHER_MODEL_SEEDS else library
    solvers = {
        "other model": ("lda", "ridge", "squared hinge", "hinge", "sgd hinge"),
        "sklearn": SKLEARN,
        "statsmodels": ("first", "last"),
        "torch": ("lbfgs", "lbfgs", "lbfgs", "adam", "gd-zeros", "gd-random"),
    }
    solver = str(rng.choice(solvers.get(library, ("-",))))
    slow = library in ("torch", "keras", "other model") or solver.startswith("sag")
    name, X, y = explain_data.make(seed, 5000 if slow else 20_000 if solver == "-" else 10**6)
    truth = _draw_objective(rng, library, solver, X, int(y.max()) + 1)
    if not np.ptp(np.bincount(y)):  # balancing equal classes changes nothing
        truth = replace(truth, class_weight=None)
    return Case(seed, library, solver, rng.random() < 0.5, rng.random() < 0.25, name, X, y, truth)


def _draw_objective(rng: Any, library: str, solver: str, X: Matrix, k: int) -> Objective:
    """A penalty, and up to two more causes among those that the library can have."""
    o = Objective(multiclass="binary" if k == 2 else "multinomial")
    if library in ("random", "other rows"):
        return replace(o, C=1.0)
    if library == "other model":
        return replace(o, scaling="weights") if rng.random() < 0.5 else o
    descent, networks = solver.startswith("gd"), library in ("torch", "keras")
    if library != "statsmodels" and (solver == "liblinear" or rng.random() < 0.8 - 0.6 * descent):
        ratios = {"liblinear": [0, 1], "saga": [0, 1, 1, 0.3, 0.6]}.get(solver, [0])
        C = 1.0 if rng.random() < 0.4 else float(10 ** rng.uniform(-2, 1.5))
        o = replace(o, C=C, l1_ratio=float(rng.choice(ratios)))
    indicators = np.isin(X, (0, 1)).all(axis=0).any()
    scaler = "numeric" if indicators and rng.random() < 0.5 else "standard"
    scaling = str(rng.choice(["weights", "penalty"])) if o.penalised else "weights"
    causes: list[dict[str, Any]] = [{"intercept": "none"}, *[{"scaling": scaling}] * 3]
    causes += [{"flipped": True}] * (k == 2)
    if library != "statsmodels":
        causes += [{"class_weight": "balanced"}]
        causes += [{"multiclass": "ovr"}] * (k > 2 and library != "keras")
    if networks and o.penalised:
        causes += [{"intercept": "penalized"}] * 2
    if library == "torch":
        causes += [{"loss": "squared"}, *[{"multiclass": "multinomial"}] * (k == 2)]
        causes += [{"loss": "double_sigmoid"}] * o.penalised
    for index in rng.choice(len(causes), rng.choice([0, 1, 1, 2, 2]), replace=False):
        o = replace(o, **causes[index])
    if solver == "liblinear" and o.intercept == "free":
        o = replace(o, intercept="penalized")
    if solver == "liblinear" or o.loss == "squared":
        o = replace(o, multiclass="binary" if k == 2 else "ovr")
    if o.multiclass == "ovr" and library == "sklearn":
        o = replace(o, class_weight=None)  # there, each class's fit would balance its own labels
    return o if o.scaling == "none" else replace(o, scaler=scaler)


def fit(case: Case) -> Fitted:
    X, y, o = case.X, case.y, case.truth
    rng = np.random.default_rng([case.seed, 2])
    if case.library == "random":
        k = 1 if o.multiclass == "binary" else int(y.max()) + 1
        table = rng.normal(size=(k, X.shape[1] + 1)) * rng.choice([0.01, 0.1, 1, 3])
        return Fitted(table[:, :-1], table[:, -1], "none")
    if case.library == "other rows":
        kept = rng.random(len(y)) < 0.75
        fitted = LIBRARIES["sklearn"](X[kept], y[kept], o, "newton-cholesky", True)
        return replace(fitted, ending="none")
    offset, scale = np.zeros(X.shape[1]), np.ones(X.shape[1])
    if o.scaling != "none":
        scaled = ~np.isin(X, (0, 1)).all(axis=0) | (o.scaler == "standard")
        offset, scale = X.mean(axis=0) * scaled, np.where(scaled & (X.std(0) > 0), X.std(0), 1)
    labels = 1 - y if o.flipped else y
    fitted = LIBRARIES[case.library]((X - offset) / scale, labels, o, case.solver, case.tight)
    coef = fitted.coef
    intercept: Any = fitted.intercept
    if not o.penalised and case.library in ("sklearn", "torch"):
        scores = (X - offset) / scale @ coef.T + intercept
        if o.loss == "logistic" and (losses.predictions(scores) == labels).all():
            fitted = replace(fitted, ending="stopped")  # separable: there is no optimum to reach
    if o.scaling == "penalty":
        coef = (coef.T if case.library == "keras" else coef) / scale
        intercept = intercept - coef @ offset
    if case.rounded:
        coef = coef.astype(float).round(4)
        intercept = None if intercept is None else intercept.astype(float).round(4)
    return Fitted(coef, intercept, fitted.ending)


def cached_fit(case: Case, folder: Path) -> Fitted | None:
    """None where the library itself fails, as statsmodels does on collinear columns."""
    path = folder / f"{case.seed}.json"
    if not path.exists():
        try:
            fitted = fit(case)
            saved = plain(fitted) if np.isfinite(fitted.coef).all() else None
        except np.linalg.LinAlgError:
            saved = None
        path.write_text(json.dumps(saved))
    saved = json.loads(path.read_text())
    return None if saved is None else Fitted(**saved)


def outcome(case: Case, ending: str, answer: dict[str, Any]) -> str:
    """`wrong` is a confident mistake; `unsure` is no answer, or one that admits its doubt."""
    found, status = answer["objective"], answer["status"]
    if ending == "none":
        return {"unexplained": "right", "not_converged": "unsure", "identified": "wrong"}[status]
    if found is None:
        return "unsure"
    exact = ending == "tight" and not case.rounded
    if _matches(case.truth, found, exact):
        return "right" if status == "identified" or ending != "tight" else "unsure"
    named = any(_matches(case.truth, other, False) for other in [found, *answer["alternatives"]])
    return "unsure" if named or status == "not_converged" else "wrong"


def _matches(truth: Objective, found: dict[str, Any], exact: bool) -> bool:
    wanted = truth.to_json()
    if found["C"] is None:  # with no penalty, these say nothing
        found = dict(found)
        for record in (wanted, found):
            record["intercept"] = record["intercept"].replace("penalized", "free")
            record["scaling"] = record["scaling"].replace("penalty", "none")
    keys = ("loss", "multiclass", "intercept", "class_weight", "scaling", "flipped")
    if any(wanted[key] != found[key] for key in keys):
        return False
    least, most = [found["l1_ratio"]] * 2 if exact else found["l1_ratio_range"]
    if found["C"] is not None and not least - 0.05 <= truth.l1_ratio <= most + 0.05:
        return False
    if exact:
        return math.isclose(found["C"] or math.inf, truth.C, rel_tol=0.02)
    low, high = found["C_range"]
    return bool(low <= truth.C <= (high or math.inf))


def answer(case: Case, fitted: Fitted) -> dict[str, Any]:
    from ..explain import explain

    weights = {"coef": fitted.coef, "intercept": fitted.intercept}
    found: dict[str, Any] = explain(weights, case.X, case.y).to_json()["weights"][0]
    return found


def main(first: int, count: int, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    seeds = range(first, first + count)
    # Keras goes last: making a torch optimizer after importing TensorFlow can crash.
    seeds_in_order = sorted(seeds, key=lambda seed: make_case(seed).library == "keras")
    tally: dict[str, Counter[str]] = {}
    for case in map(make_case, seeds_in_order):
        if fitted := cached_fit(case, folder):
            result = outcome(case, fitted.ending, answer(case, fitted))
            source = case.solver if case.library == "other model" else case.library
            groups = ["all", f"source: {source}", f"ending: {fitted.ending}"]
            for group in groups + ["rounded"] * (case.rounded and fitted.ending != "none"):
                tally.setdefault(group, Counter())[result] += 1
    print(f"{'':22}{'cases':>7}", *(f"{name:>7}" for name in OUTCOMES))
    for group, counts in sorted(tally.items()):
        print(f"{group:22}{counts.total():7}", *(f"{counts[name]:7}" for name in OUTCOMES))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]), int(sys.argv[2]), Path([*sys.argv[3:], scratch][0]))

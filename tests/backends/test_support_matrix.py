"""Backend × objective × optimizer × dense or sparse: at the optimum, in step, or unsupported."""

from functools import cache

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import logitlab
from support import ROOT, make_data

N = 150
OPTIMIZERS = ("gd", "nesterov", "adam", "lbfgs")
OBJECTIVES = {
    "L2": (2, {}),
    "no penalty": (2, {"C": np.inf}),
    "multinomial": (3, {}),
    "one-vs-rest": (3, {"multiclass": "ovr"}),
    "sample weights": (2, {"sample_weight": np.random.default_rng(0).uniform(0.2, 3, N)}),
    "class weights": (2, {"class_weight": {0: 3.0, 1: 0.5}}),
    "no intercept": (2, {"intercept": False}),
    "L1": (2, {"C": 0.1, "l1_ratio": 1.0}),
    "elastic net": (3, {"C": 0.1, "l1_ratio": 0.5}),
}


def data_for(objective):
    return make_data(N, 4, OBJECTIVES[objective][0], seed=3, density=0.6)


@cache
def compared(objective, optimizer, layout):
    X, y = data_for(objective)
    X = sparse.csr_array(X) if layout == "sparse" else X
    options = OBJECTIVES[objective][1]
    return logitlab.compare(X, y, optimizer=optimizer, standardize=False, test_size=0, **options)


@cache
def oracle(objective):
    """scikit-learn, called here directly and by other solvers than its backend's where it can."""
    (X, y), options = data_for(objective), OBJECTIVES[objective][1]
    model = LogisticRegression(
        C=options.get("C", 1.0),
        l1_ratio=options.get("l1_ratio", 0.0),
        class_weight=options.get("class_weight"),
        fit_intercept=options.get("intercept", True),
        solver="saga" if "l1_ratio" in options else "newton-cg",
        tol=1e-11,
        max_iter=100_000,
    )
    targets = [y == label for label in range(3)] if "multiclass" in options else [y]
    return np.vstack([model.fit(X, t, options.get("sample_weight")).coef_ for t in targets])


@pytest.mark.parametrize("backend", ["numpy", "torch", "tensorflow", "sklearn", "reference"])
@pytest.mark.parametrize("layout", ["dense", "sparse"])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_cell(objective, optimizer, layout, backend):
    result = compared(objective, optimizer, layout)
    run, follows_recipe = result.runs[backend], backend in ("numpy", "torch", "tensorflow")
    proximal = "l1_ratio" in OBJECTIVES[objective][1]
    if backend == "tensorflow" and optimizer == "lbfgs":
        assert (run.verdict, "L-BFGS" in run.causes[0].message) == ("unsupported", True)
    elif follows_recipe and proximal and optimizer in ("adam", "lbfgs"):
        assert (run.verdict, "proximal" in run.causes[0].message) == ("unsupported", True)
    else:
        expected = oracle(objective)
        assert run.verdict == "optimal", run.causes
        assert np.abs(run.coef - expected).max() < 1e-4 * np.abs(expected).max()
        assert ((run.coef == 0) == (expected == 0)).all()
        if follows_recipe and optimizer != "lbfgs":
            assert backend in result.parity.backends
            assert result.parity.largest_difference < 1e-10


def test_the_table_in_the_docs_is_what_the_backends_answer():
    def cell(result, backend):
        if result.runs[backend].verdict == "unsupported":
            return "no"
        gradient_descent = compared("L2", "gd", "dense").parity.backends
        return "yes" if backend in gradient_descent else "own"

    lines = []
    for penalty, objective in (("none or L2", "L2"), ("L1 or elastic net", "L1")):
        for optimizer in OPTIMIZERS:
            result = compared(objective, optimizer, "dense")
            cells = [penalty, optimizer, *(cell(result, backend) for backend in result.runs)]
            lines.append(f"| {' | '.join(cells)} |\n")
    assert "".join(lines) in (ROOT / "docs" / "objective.md").read_text("utf-8"), "".join(lines)

"""Each cause that `compare` gives has a fix that works when it is tried."""

import re

import pytest

from logitlab import compare
from support import make_data

X, Y = make_data(300, 4)
UNSCALED = X * [1, 1000, 0.01, 30] + [0, 5000, 0, -100]
PLUG_IN = """
import numpy as np
import logitlab

class Mine(logitlab.Backend):
    def fit(self, problem, training):
        X, y, n = problem.X, problem.y[:, None], problem.n_rows
        W, b = training.start[:-1], training.start[-1]
        trace = logitlab.Trace(problem, training)
        for leg in trace.legs():
            for _ in leg:
                error = 1 / (1 + np.exp(-(X @ W + b))) - y
                W = W - training.lr * (X.T @ error / n + problem.l2 * W)
                b = b - training.lr * error.mean(axis=0)
            trace.record(W, b)
        return trace.finish()
"""
BUGS = {
    "Mine": ("", ""),
    "sigmoid_missing": ("1 / (1 + np.exp(-(X @ W + b)))", "X @ W + b"),
    "intercept_penalized": ("error.mean(axis=0)", "(error.mean(axis=0) + problem.l2 * b)"),
}


def run(rows=X, **options):
    return compare(rows, Y, backends="numpy", **options).runs["numpy"]


def test_buggy_plug_ins_are_named_and_the_mended_one_is_optimal(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text("".join(PLUG_IN.replace(*b).replace("Mine", name) for name, b in BUGS.items()))
    backends = [f"{path}:{name}" for name in BUGS]
    runs = compare(X, Y, backends=backends, lr=0.5, steps=600).runs
    assert runs["Mine"].verdict == "optimal"
    for name in ("sigmoid_missing", "intercept_penalized"):
        assert runs[name].verdict == "wrong_objective"
        assert [cause.code for cause in runs[name].causes] == [name]


def number_after(words, fix):
    return float(re.search(rf"{words} ([\d.e+-]*\d)", fix)[1])


@pytest.mark.parametrize(
    ("options", "code", "said", "mended"),
    [
        (
            {"lr": 0.05, "steps": 20},
            "too_few_steps",
            "--steps",
            lambda fix: {"lr": 0.05, "steps": int(number_after("--steps", fix))},
        ),
        (
            {"lr": 300.0, "steps": 50},
            "step_too_large",
            "at most",
            lambda fix: {"lr": number_after("at most", fix)},
        ),
        ({"batch_size": 8}, "noise_floor", "Leave out --batch-size", lambda fix: {}),
        ({"tol": 0.01}, "loose_tolerance", "Leave out --tol", lambda fix: {}),
        (
            {"rows": UNSCALED, "standardize": False, "max_steps": 200},
            "too_few_steps",
            "Standardise",
            lambda fix: {"rows": UNSCALED},
        ),
        (
            {"rows": X + 20 * Y[:, None], "C": float("inf")},
            "separation",
            "--C 1",
            lambda fix: {"rows": X + 20 * Y[:, None], "C": 1},
        ),
    ],
)
def test_the_fix_works(options, code, said, mended):
    (cause,) = run(**options).causes
    assert cause.code == code
    assert said in cause.fix
    assert run(**mended(cause.fix)).verdict == "optimal"

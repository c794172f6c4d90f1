import json

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import logitlab
from logitlab.experiments.check.signature import read_signature
from support import make_data, real_file, run_cli

X, y = make_data(150, 3)
DESCENT = """
import numpy as np

def fit(X, y, lr, steps):
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        print("a line that must not reach the output")
        error = 1 / (1 + np.exp(-(X @ w + b))) - y
        w, b = w - lr * X.T @ error / len(y), b - lr * error.mean()
    return w, b
"""


def written(tmp_path, text):
    (tmp_path / "mine.py").write_text(text)
    return f"{tmp_path / 'mine.py'}:fit"


def descent(l2):
    def fit(X, y, lr, steps):
        w, b = np.zeros(X.shape[1]), 0.0
        for _ in range(steps):
            error = 1 / (1 + np.exp(-(X @ w + b))) - y
            w, b = w - lr * (X.T @ error / len(y) + l2 * w), b - lr * error.mean()
        X[:] = 0
        return w, b

    return fit


def test_where_it_ends_misleads_both_ways(tmp_path):
    options = (real_file("testSet.txt"), "--lr", 0.1, "--steps", 10_000, "--json")
    for text, wanted in [
        (DESCENT, (0, "correct", "not_converged", "too_few_steps")),
        (DESCENT.replace("error.mean", "error.sum"), (1, "faulty", "optimal", "sum_for_mean")),
    ]:
        done = run_cli("check", written(tmp_path, text), *options)
        said = json.loads(done.stdout)
        assert (done.returncode, said["code"], said["verdict"], said["causes"][0]["code"]) == wanted


def test_a_closure_reaches_the_optimum_of_its_own_penalty():
    rows = X.copy()
    result = logitlab.check(descent(1 / 75), rows, y, C=0.5, steps=1000)
    oracle = LogisticRegression(C=0.5, tol=1e-10).fit(X, y)
    assert (result.code, result.verdict, result.causes) == ("correct", "optimal", ())
    np.testing.assert_allclose(result.coef, oracle.coef_, atol=1e-6)
    np.testing.assert_allclose(result.first_step.theirs, result.first_step.textbook)
    np.testing.assert_array_equal(rows, X)


def test_a_penalty_that_was_not_meant_is_a_fault():
    result = logitlab.check(descent(1.0), X, y, C=1, steps=10)
    assert (result.code, result.causes[0].code) == ("faulty", "penalty_strength")
    assert "n times as strong" in repr(result)


def test_correct_code_may_diverge():
    result = logitlab.check(descent(0), X * 100, y, lr=5, steps=20)
    assert (result.code, result.verdict) == ("correct", "diverged")
    assert result.causes[0].code == "step_too_large"


def test_a_script_is_loaded_without_its_own_run(tmp_path):
    script = f'''"""Homework."""
from __future__ import annotations
table = open("absent.csv")
{DESCENT}
def main():
    open({str(tmp_path / "ran")!r}, "w")
    fit(table, table, 0.1, 10**9)
name = input()
main()
'''
    result = logitlab.check(written(tmp_path, script), steps=5)
    assert (result.code, result.classes) == ("correct", ("versicolor", "virginica"))
    assert "line 3 (FileNotFoundError" in result.notes[1]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["fit", "Mine.fit", "Mine.train"])
def test_the_method_of_a_scripts_class_is_found_and_its_run_is_no_failure(tmp_path, name):
    method = DESCENT.partition("def fit(")[2].replace("\n", "\n    ")
    script = f"import numpy as np\nclass Mine:\n    def fit(self, {method}\n"
    script += "model = Mine()\nw, b = model.fit(np.eye(2), np.ones(2), 0.1, 10**9)\nprint(w)\n"
    script = script.replace("fit", name.rpartition(".")[2])
    result = logitlab.check(written(tmp_path, script).removesuffix("fit") + name, X, y, steps=5)
    assert (result.code, result.notes) == ("correct", ())


@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [
        ("X.T @", "Xt @", "exception", 'mine.py", line 9, in fit'),
        ("return w, b", "return w, b)", "exception", "SyntaxError"),
        ("for _ in range(steps)", "while True", "timeout", "timed out"),
        ("return w, b", "__import__('os')._exit(3)", "crash", "code 3"),
        ("return w, b", "pass", "no_weights", "no weights"),
    ],
)
def test_code_that_gives_no_weights(tmp_path, old, new, code, words):
    timeout = 0.5 if code == "timeout" else None
    result = logitlab.check(written(tmp_path, DESCENT.replace(old, new)), X, y, timeout=timeout)
    assert (result.code, result.verdict, result.causes[0].code) == ("faulty", "failed", code)
    assert words in result.causes[0].message
    assert "hosted.py" not in repr(result)


def test_an_overflow_error_counts_only_on_their_data(tmp_path):
    text = DESCENT.replace("np.exp", "np.vectorize(__import__('math').exp)")
    assert logitlab.check(written(tmp_path, text), X, y, steps=5).code == "correct"
    result = logitlab.check(written(tmp_path, text), X * 1000, y, lr=0.1, steps=5)
    assert (result.code, result.causes[0].code) == ("faulty", "overflow")
    assert "--standardize" in result.causes[1].fix


def test_signed_labels_are_right_where_the_data_have_them(tmp_path):
    text = DESCENT.replace(
        "1 / (1 + np.exp(-(X @ w + b))) - y", "-y / (1 + np.exp(y * (X @ w + b)))"
    )
    assert logitlab.check(written(tmp_path, text), X, 2 * y - 1, steps=5).code == "correct"


@pytest.mark.parametrize(
    ("function", "lr", "steps"),
    [
        (lambda X, y, epochs, eta: 0, "eta", "epochs"),
        (lambda A, t, h, T: 0, "h", "T"),
        (lambda X, y, alpha=0.1, lr=0.01, *, maxIter=5: 0, "lr", "maxIter"),
        (lambda X, y, lam, alpha, num_iters: 0, "alpha", "num_iters"),
    ],
)
def test_the_two_numbers_are_found_by_name_or_place(function, lr, steps):
    roles = read_signature(function).roles
    assert (roles[lr], roles[steps]) == ("lr", "steps")


def test_refusals(tmp_path):
    for code, words in [
        (
            written(tmp_path, DESCENT).replace(":fit", ":train"),
            "no function named train; it has fit",
        ),
        (f"{tmp_path}/absent.py:fit", "No such file"),
        (lambda X, y, lr, steps, mystery: 0, "what to pass for mystery"),
    ]:
        with pytest.raises(logitlab.InputError, match=words):
            logitlab.check(code, X, y)


def test_arrays_may_have_a_column_for_each_example():
    plain = descent(0)

    def fit(X, Y, lr, steps):
        assert Y.shape == (1, X.shape[1])
        return plain(X.T, Y[0], lr, steps)

    result = logitlab.check(fit, X.T, y[None], steps=5)
    assert (result.code, result.coef.shape) == ("correct", (1, 3))


def test_an_object_or_its_method_may_keep_the_weights():
    plain = descent(0)

    class Mine:
        def fit(self, X, y, lr, steps):
            self.w, self.b = plain(X, y, lr, steps)

    for code in (Mine(), Mine().fit):
        assert logitlab.check(code, X, y, steps=5).code == "correct"


def test_code_without_a_count_of_steps_is_not_told_to_use_the_option():
    plain = descent(0)
    result = logitlab.check(lambda X, y: plain(X, y, 0.1, 30), X, y)
    assert result.causes[-1].code == "too_few_steps"
    assert "--steps" not in result.causes[-1].fix


def test_a_framework_imported_inside_the_function_is_seeded_too():
    def fit(X, y, lr, steps):
        import torch

        layer, X, y = torch.nn.Linear(X.shape[1], 1).double(), torch.tensor(X), torch.tensor(y)
        for _ in range(steps):
            error = (layer(X)[:, 0].sigmoid() - y).detach()
            layer.weight.data -= lr * error @ X
            layer.bias.data -= lr * error.sum()
        return layer

    assert logitlab.check(fit, X, y, steps=5).causes[0].code == "sum_for_mean"


def test_an_error_is_not_excused_for_having_nan_inside_a_word():
    plain = descent(0)

    def fit(X, y, lr, steps):
        if len(X) == 150:
            raise KeyError("finance")
        return plain(X, y, lr, steps)

    assert logitlab.check(fit, X, y, steps=5).code == "faulty"

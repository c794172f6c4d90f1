"""`explain` on weights from the real libraries."""

import json
import math
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import sparse
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from logitlab import InputError, compare, explain
from logitlab.core.explain.objective import Objective
from logitlab.core.explain.wording import causes
from logitlab.core.serial import dumps
from logitlab.experiments.benchmark import explain_cases
from logitlab.experiments.explain_result import Explanation
from logitlab.experiments.models import as_model
from support import make_data, run_cli

PUBLISHED_LBFGS = [
    [9.28640502, 2.93982978, -12.2262348],
    [-0.42811624, 0.22521439, 0.20290185],
    [0.90216543, -0.31280638, -0.58935906],
    [-2.35892743, -0.04278544, 2.40171287],
    [-1.01037377, -0.76316802, 1.77354179],
]
PUBLISHED_DESCENT = [
    [0.06767668, 0.5332828, -0.2890481],
    [0.06512361, 0.1378264, -0.09343083],
    [0.26193529, -0.35682446, 0.14645065],
    [-0.22339017, 0.1606885, 0.04149944],
    [-0.06379443, -0.44162421, 0.47936581],
]
X, Y = make_data(400, 5)
X = X * [1, 3, 0.5, 10, 2] + [0, 5, 1, -20, 3]
X3, Y3 = make_data(400, 4, classes=3)
Z = StandardScaler().fit_transform(X)


def tight(X=X, y=Y, sample_weight=None, **settings):
    settings = {"solver": "newton-cholesky", "tol": 1e-12, "max_iter": 10_000} | settings
    return LogisticRegression(**settings).fit(X, y, sample_weight)


def bare(model):
    return model.coef_, model.intercept_


def answer(weights, X=X, y=Y, **options):
    return explain(weights, X, y, **options).weights[0]


def test_the_two_published_iris_tables():
    tables = [np.array(PUBLISHED_LBFGS), np.array(PUBLISHED_DESCENT)]
    result = explain(tables, "iris", test_size=0.2, seed=2017, stratify=False)
    lbfgs, descent = result.weights
    assert (lbfgs.status, lbfgs.objective.multiclass) == ("identified", "multinomial")
    assert lbfgs.objective.C == pytest.approx(1, rel=0.002)
    assert (descent.status, descent.objective.loss) == ("not_converged", "squared")
    assert descent.descent.done == pytest.approx(0.03 * 1500, rel=0.01)
    codes = [difference.code for difference in result.differences]
    assert codes == ["sigmoid_missing", "one_vs_rest", "penalty_missing", "too_few_steps"]
    assert answer(tables[0], "iris", None, test_size=0.2, seed=2020, stratify=False).status == (
        "unexplained"
    )


def test_a_slice_of_the_seeded_cases(monkeypatch):
    monkeypatch.delenv("LOGITLAB_TEST_DATA", raising=False)
    outcomes = []
    for case in map(explain_cases.make_case, range(70)):
        if case.library != "keras" and case.X.size <= 20_000:
            fitted = explain_cases.fit(case)
            found = explain_cases.answer(case, fitted)
            outcomes.append(explain_cases.outcome(case, fitted.ending, found))
    assert len(outcomes) > 40
    assert "wrong" not in outcomes
    assert outcomes.count("right") >= 0.9 * len(outcomes)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"C": 0.3}, {"C": 0.3}),
        ({"C": np.inf}, {"C": math.inf}),
        ({"C": 0.1, "solver": "liblinear"}, {"C": 0.1, "intercept": "penalized"}),
        ({"fit_intercept": False}, {"intercept": "none"}),
        ({"class_weight": "balanced"}, {"class_weight": "balanced"}),
        ({"class_weight": {0: 1, 1: 4}}, {"class_weight": (1, 4)}),
        ({"C": 0.05, "l1_ratio": 0.4, "solver": "saga"}, {"C": 0.05, "l1_ratio": 0.4}),
    ],
)
def test_scikit_learns_settings_are_recovered(settings, expected):
    found = answer(bare(tight(Z, **settings)), Z)
    assert found.status == "identified"
    for name, value in ({"C": 1, "l1_ratio": 0, "intercept": "free"} | expected).items():
        wanted = value if isinstance(value, str) else pytest.approx(value, rel=1e-3)
        assert getattr(found.objective, name) == wanted


def test_row_weights_are_used_or_seen_to_be_ignored():
    weights = np.random.default_rng(0).uniform(0.2, 4, len(Y))
    for used in (weights, None):
        found = answer(bare(tight(sample_weight=used)), sample_weight=weights).objective
        assert (found.row_weights, found.C) == (used is not None, pytest.approx(1))


def test_the_intercept_at_either_end():
    coef, intercept = bare(tight())
    for vector, end in (
        (np.append(intercept, coef), "first"),
        (np.append(coef, intercept), "last"),
    ):
        assert answer(vector).notes == (f"The intercept comes {end}.",)
    vector = np.append(intercept, coef)
    result = explain([(coef, intercept), (vector[:-1], vector[-1])], X, Y)
    assert [difference.code for difference in result.differences] == ["intercept_position"]
    assert not result.agree


@pytest.mark.parametrize("seed", range(12))
def test_two_weights_are_enough_to_show_the_default_penalty(seed):
    X, y = make_data(50, 2, seed=seed)
    model = LogisticRegression(solver="sag", fit_intercept=False, random_state=0)
    found = answer(bare(model.fit(X, 1 - y)), X, y)
    assert (found.status, found.objective.C) == ("identified", pytest.approx(1))
    assert found.C_range[0] < 1 < found.C_range[1]
    near = answer(bare(tight(X, y, C=1.03, fit_intercept=False)), X, y)
    assert near.objective.C == pytest.approx(1.03, rel=1e-3)


def test_a_million_rows_hide_the_default_penalty():
    X, y = make_data(1_000_000, 3)
    found = answer(bare(LogisticRegression().fit(X, y)), X, y)
    assert found.status == "identified"
    assert found.C_range[0] < 1 < found.C_range[1] == math.inf
    assert "cannot" in found.message


@pytest.mark.parametrize("start", ["zero", "ones"])
def test_a_descent_is_timed_and_what_is_left_would_finish_it(start):
    A = np.column_stack([Z, np.ones(len(Z))])

    def descend(theta, steps):
        for _ in range(steps):
            theta = theta - 0.1 * A.T @ (expit(A @ theta) - Y) / len(Y)
        return theta

    theta = descend(np.full(6, float(start == "ones")), 100)
    descent = answer(theta, Z).descent
    assert (descent.start, descent.done) == (start, pytest.approx(10, rel=0.03))
    best = np.append(*bare(tight(Z, C=np.inf)))
    errors = [np.abs(descend(theta, int(descent.left * n)) - best).max() for n in (5, 10)]
    assert errors[1] < 2e-3 * np.abs(best).max() < errors[0]


@pytest.mark.parametrize("flipped", [False, True])
def test_a_short_descent_from_random_weights_on_unscaled_features(flipped):
    X, y = make_data(2000, 12)
    X = (X + 1) * np.geomspace(1, 30, 12)
    A, labels = np.column_stack([X, np.ones(len(X))]), 1 - y if flipped else y
    theta, step = np.random.default_rng(0).uniform(-0.3, 0.3, 13), len(A) / np.square(A).sum()
    for _ in range(400):
        theta = theta - step * A.T @ (expit(A @ theta) - labels) / len(y)
    found = answer((theta[:-1], theta[-1]), X, y)
    assert (found.status, found.objective.loss) == ("not_converged", "logistic")
    assert (found.objective.flipped, found.C_range[1]) == (flipped, math.inf)


@pytest.mark.parametrize("form", ["two classes", "three classes", "standardised", "rounded"])
@pytest.mark.parametrize(
    ("model", "words"),
    [
        (LinearDiscriminantAnalysis(), "discriminant"),
        (LinearSVC(), "squared hinge"),
        (LinearSVC(C=0.01, class_weight="balanced"), "squared hinge"),
        (LinearSVC(loss="hinge", max_iter=100_000, random_state=0), "the hinge"),
        (RidgeClassifier(), "ridge"),
    ],
)
def test_another_models_weights_are_not_an_unfinished_fit(model, words, form):
    given, y = {"three classes": (X3, Y3), "standardised": (X, Y)}.get(form, (Z, Y))
    weights = bare(model.fit(Z if form == "standardised" else given, y))
    found = answer(tuple(w.round(4) for w in weights) if form == "rounded" else weights, given, y)
    assert (found.status, found.objective) == ("unexplained", None)
    assert words in found.message


def test_scores_that_stay_near_one_are_no_support_vectors():
    found = answer((np.full(5, 0.003), 1.0), Z)
    assert "support vector" not in found.message


def test_a_probit_is_named_as_the_difference():
    probit = sm.Probit(Y, sm.add_constant(X)).fit(disp=0).params
    (difference,) = explain([bare(tight()), (probit[1:], probit[0])], X, Y).differences
    assert (difference.code, "probit" in difference.message) == ("other_model", True)


def test_a_weighted_run_of_compare_is_standardised_under_its_weights():
    weights = np.random.default_rng(0).uniform(0.2, 4, len(Y)) * (1 + (X[:, 0] > 0))
    run = compare(X, Y, sample_weight=weights, test_size=0, backends="reference").runs["reference"]
    found = answer(run, sample_weight=weights).objective
    assert (found.scaler, found.C) == ("weighted", pytest.approx(1, rel=1e-4))


def test_an_intercept_that_comes_from_the_scaler_alone():
    A = X[:, 1:3]
    coef = tight(Z[:, 1:3], C=0.2, fit_intercept=False).coef_ / A.std(axis=0)
    found = answer((coef.round(4), (-coef @ A.mean(axis=0)).round(4)), A)
    assert (found.objective.intercept, found.objective.scaling) == ("none", "penalty")


def test_a_run_keeps_its_link():
    run = compare(X3, Y3, backends="numpy", multiclass="ovr").runs["numpy"]
    assert as_model(run).link == as_model(run.model).link == "ovr"


@pytest.mark.parametrize(
    ("found", "wanted", "message"),
    [
        ({"intercept": "none"}, {}, "Its intercept is not trained."),
        ({}, {"intercept": "penalized"}, "Its intercept is not penalised."),
        ({}, {"C": 1.0}, "It uses no penalty, but should use an L2 penalty with C = 1."),
        ({"C": 1.0}, {}, "It uses an L2 penalty with C = 1, where there should be none."),
    ],
)
def test_a_cause_has_no_double_negative(found, wanted, message):
    (cause,) = causes(Objective(**found), Objective(**wanted), 100)
    assert cause.message == message


@pytest.mark.parametrize("seed", range(12))
def test_random_weights_and_other_rows_are_unexplained(seed):
    rng = np.random.default_rng(seed)
    kept = rng.random(len(Y)) < 0.8
    weights = bare(tight(X[kept], Y[kept])) if seed % 2 else rng.normal(size=6) / 10 ** (seed % 3)
    found = answer(weights)
    assert (found.status, found.objective) == ("unexplained", None)
    assert found.gap.objective > 0
    assert "split" in found.fixes[0]


@pytest.mark.parametrize("value", [0, 1, 1e-300, 1e99])
@pytest.mark.parametrize("k", [1, 3])
def test_degenerate_weights_are_unexplained(value, k):
    X_, y = (X, Y) if k == 1 else (X3, Y3)
    with warnings.catch_warnings(action="error"):
        result = explain(np.full((k, X_.shape[1] + 1), float(value)), X_, y)
    assert json.loads(dumps(result.to_json()))["weights"][0]["status"] == "unexplained"


def test_separable_rows_have_no_optimum():
    y = Z[:, 0] > 0
    for weights in (model := LogisticRegression(C=np.inf).fit(Z, y), bare(model)):
        found = answer(weights, Z, y)
        assert (found.status, found.objective.C) == ("not_converged", math.inf)
        assert "separate" in found.message


def test_a_model_that_ran_out_of_iterations():
    X, y = load_breast_cancer(return_X_y=True)
    with warnings.catch_warnings(action="ignore"):
        model = LogisticRegression().fit(X, y)
    found = answer(model, X, y)
    assert (found.status, found.objective.C) == ("not_converged", 1)
    found = answer(bare(model), X, y)
    assert found.status != "identified"
    assert "standardise" in found.fixes[0]


def test_a_models_settings_are_not_taken_on_trust():
    assert answer(tight(X[:250], Y[:250])).status == "unexplained"
    assert answer(tight(Z)).objective.scaling == "weights"


def test_more_features_than_rows_at_the_default_tolerance():
    X, y = make_data(100, 1200)
    found = answer(bare(LogisticRegression().fit(X, y)), X, y)
    assert found.status == "identified"
    assert 0.5 < found.C_range[0] < 1 < found.C_range[1] < 2


def test_rounding_does_not_rule_out_a_softmaxs_faint_penalty():
    case = explain_cases.make_case(200084)
    low, high = explain_cases.answer(case, explain_cases.fit(case))["objective"]["C_range"]
    assert case.rounded
    assert low < case.truth.C < (high or math.inf)


def test_wide_sparse_rows():
    rng = np.random.default_rng(0)
    X = sparse.random_array((2000, 5000), density=0.004, rng=rng, format="csr")
    y = X @ rng.normal(size=5000) + rng.logistic(size=2000) / 3 > 0
    found = answer(bare(tight(X, y, C=2, solver="newton-cg")), X, y)
    assert (found.status, found.objective.C) == ("identified", pytest.approx(2, rel=1e-3))
    assert answer(rng.normal(size=5001), X, y).status == "unexplained"


def test_statsmodels_results():
    design = sm.add_constant(X)
    frame = pd.DataFrame({"a": X[:, 0], "rank": np.arange(len(Y)) % 3, "y": Y})
    for found in (
        answer(sm.Logit(Y, design).fit(disp=0)),
        answer(sm.Logit(Y, design).fit(disp=0), design),
        answer(sm.MNLogit(Y3, sm.add_constant(X3)).fit(disp=0), X3, Y3),
        answer(smf.logit("y ~ a + C(rank)", frame).fit(disp=0), frame, None, categorical="rank"),
    ):
        assert (found.status, found.objective.C) == ("identified", math.inf)
        assert (found.objective.intercept, found.objective.flipped) == ("free", False)


def test_a_torch_module_with_weight_decay():
    import torch

    module = torch.nn.Sequential(torch.nn.Linear(5, 1), torch.nn.Sigmoid())
    optimizer = torch.optim.SGD(module.parameters(), 2.0, weight_decay=0.05)
    inputs, labels = torch.tensor(Z).float(), torch.tensor(Y).float()
    for _ in range(100):
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy(module(inputs)[:, 0], labels).backward()
        optimizer.step()
    found = answer(module, Z).found
    assert (found.objective.intercept, found.settings["torch"]) == (
        "penalized",
        "weight_decay=0.05",
    )


def test_a_keras_model():
    script = """
import keras, logitlab
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
X, y = load_iris(return_X_y=True)
fitted = LogisticRegression(C=0.5, solver="newton-cg", tol=1e-10).fit(X, y)
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3, "softmax")])
model.set_weights([fitted.coef_.T, fitted.intercept_])
print(logitlab.explain(model, X, y).weights[0].objective.C)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert float(done.stdout) == pytest.approx(0.5, rel=1e-3), done.stderr


def test_pipelines():
    scaled = make_pipeline(StandardScaler(), tight(C=0.5)).fit(X, Y)
    assert (answer(scaled).objective.scaling, answer(scaled).objective.C) == ("weights", 0.5)
    result = explain([scaled, raw := tight(C=0.5)], X, Y)
    assert [difference.code for difference in result.differences] == ["scaling"]
    gap = np.abs(scaled.predict_proba(X) - raw.predict_proba(X)).max()
    assert result.predictions.largest_difference == pytest.approx(gap)

    frame = pd.DataFrame({"size": X[:, 3], "kind": np.array(list("abc"))[np.arange(len(Y)) % 3]})
    steps = make_column_transformer((StandardScaler(), ["size"]), (OneHotEncoder(), ["kind"]))
    encoded = make_pipeline(steps, tight()).fit(frame, Y)
    assert answer(encoded, frame).status == "identified"
    with pytest.raises(InputError, match="cannot transform"):
        explain(encoded, X, Y)


def test_differences_come_largest_first_and_each_fix_reconciles():
    first, second = tight(X3, Y3), OneVsRestClassifier(tight(C=0.01)).fit(X3, Y3)
    result = explain([first, second], X3, Y3)
    assert [one.code for one in result.differences] == ["penalty_strength", "one_vs_rest"]
    assert result.differences[0].effect > result.differences[1].effect > 0
    assert "scikit-learn: C=1;" in result.differences[0].fix
    assert result.predictions.differ == (first.predict(X3) != second.predict(X3)).sum()
    same = explain([bare(first), bare(tight(X3, Y3, solver="lbfgs", tol=1e-8))], X3, Y3)
    assert (same.agree, same.differences) == (True, ())


def test_a_penalty_that_early_stopping_hides_is_not_called_missing():
    with warnings.catch_warnings(action="ignore"):
        X, y = make_data(3000, 30)
        X = X * np.geomspace(0.1, 30, 30) + 2
        result = explain([bare(tight(X, y)), bare(LogisticRegression().fit(X, y))], X, y)
    assert [one.code for one in result.differences] == ["too_few_steps"]


def test_a_two_class_softmax_is_no_change_of_penalty():
    coef, intercept = bare(tight())
    result = explain([(coef, intercept), (coef / 2, intercept / 2)], X, Y)
    assert [one.code for one in result.differences] == ["half_of_softmax", "multiclass"]


def test_a_solver_that_stalls_on_timestamps_is_not_taken_for_a_penalty():
    stamped = X * [1, 1e8, 1, 1, 1] + [0, 1.7e9, 0, 0, 0]
    with warnings.catch_warnings(action="ignore"):
        found = answer(LogisticRegression().fit(stamped, Y), stamped)
    assert found.status != "identified"
    assert "standardise" in found.fixes[0]


def test_the_other_class_as_positive():
    result = explain([tight(), tight(y=1 - Y)], X, Y)
    assert [difference.code for difference in result.differences] == ["flipped"]
    assert (result.predictions.differ, result.predictions.differ_as_trained) == (len(Y), 0)


@pytest.fixture
def files(tmp_path):
    pd.DataFrame(X, columns=list("abcde")).assign(y=Y).to_csv(tmp_path / "rows.csv", index=False)
    for name, model in (("one", tight()), ("other", tight(C=0.01))):
        weights = {"coef": model.coef_.tolist(), "intercept": model.intercept_.tolist()}
        (tmp_path / f"{name}.json").write_text(json.dumps(weights))
    return tmp_path


def test_the_command_gives_json_and_loads_no_framework(files):
    script = "import sys; from logitlab.experiments.cli.app import _run; _run(sys.argv[1:]); "
    script += "assert not {'torch', 'tensorflow', 'sklearn', 'altair', 'numba'} & set(sys.modules)"
    arguments = ["explain", "rows.csv", "--weights", "one.json", "--json"]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=files, capture_output=True, check=True
    )
    record = json.loads(done.stdout)
    (weights,) = record["weights"]
    assert (record["format"], record["differences"]) == (1, [])
    assert (weights["source"], weights["status"]) == ("one.json", "identified")
    expected = {"loss": "logistic", "multiclass": "binary", "l1_ratio": 0, "intercept": "free"}
    expected |= {"class_weight": None, "scaling": "none", "flipped": False}
    assert expected.items() <= weights["objective"].items()
    low, high = weights["objective"]["C_range"]
    assert 0.999 < low <= 1 <= high < 1.001


def test_check_gates_two_files_and_out_saves_the_run(files):
    pair = ["explain", "rows.csv", "--weights", "one.json", "--check", "--weights"]
    assert run_cli(*pair, "one.json", cwd=files).returncode == 0
    done = run_cli(*pair, "other.json", "--out", "run", cwd=files)
    assert done.returncode == 1
    saved = {path.name for path in (files / "run").iterdir()}
    assert saved >= {"result.json", "report.html", "weights.csv", "differences.csv"}
    record = json.loads((files / "run/result.json").read_text())
    again = Explanation.from_json(record)
    assert again.to_json() == record
    assert repr(again) == done.stdout.rstrip()

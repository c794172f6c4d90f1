import gc
import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import model_selection as selection
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import logitlab
from logitlab.backends.registry import resolve
from logitlab.experiments.runner import Runner
from support import make_data, real_file, run_cli

SCORERS = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced_accuracy",
    "log_loss": "neg_log_loss",
    "auc": "roc_auc_ovr",
    "brier": "neg_brier_score",
}


def pipeline():
    model = LogisticRegression(solver="newton-cholesky", tol=1e-12)
    return make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), model)


def of(result, backend):
    return result.scores().filter(backend=backend)


@pytest.mark.parametrize("classes", [2, 3])
def test_folds_score_as_a_pipeline_that_learns_inside_each(classes):
    X, y = make_data(90, 3, classes)
    X[:, 0] = np.exp(X[:, 0])
    X[::4, 0] = np.nan
    result = logitlab.cv(X, y, folds=3, repeats=2, seed=7, backends="reference")
    folds = selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=7)
    theirs = selection.cross_validate(
        pipeline(), X, y, cv=folds, scoring=SCORERS, return_estimator=True
    )
    for name in SCORERS:
        assert of(result, "reference")[name].to_numpy() == pytest.approx(
            np.abs(theirs[f"test_{name}"]), abs=1e-7
        )
    coef = np.array([model[-1].coef_ / model[-2].scale_ for model in theirs["estimator"]])
    slopes = [weight for weight in result.weights if weight.term != "(intercept)"]
    assert [w.mean for w in slopes] == pytest.approx(coef.mean(axis=0).ravel(), abs=1e-6)
    assert [w.std for w in slopes] == pytest.approx(coef.std(axis=0, ddof=1).ravel(), abs=1e-6)
    same_sign = (np.sign(coef) == np.sign(coef.mean(axis=0))).mean(axis=0)
    assert [w.same_sign for w in slopes] == pytest.approx(same_sign.ravel())


def test_a_random_split_is_the_one_that_compare_makes_with_its_seed():
    losses = of(logitlab.cv("wine", repeats=3, seed=5, backends="numpy"), "numpy")["log_loss"]
    run = logitlab.compare("wine", seed=7, optimizer="nesterov", backends="numpy").runs["numpy"]
    assert losses[2] == pytest.approx(run.metrics["test"].log_loss, rel=1e-12)
    assert losses.n_unique() == 3


def test_the_quoted_score_chooses_C_without_its_test_rows():
    X, y = make_data(60, 12, seed=3)
    values = [0.01, 0.1, 0.3, 1, 10]
    result = logitlab.cv(X, y, folds=3, C=values, backends="reference")
    outer, inner = (selection.StratifiedKFold(k, shuffle=True, random_state=0) for k in (3, 5))
    grid = {"logisticregression__C": values}
    search = selection.GridSearchCV(pipeline(), grid, scoring="neg_log_loss", cv=inner)
    nested = -selection.cross_val_score(search, X, y, cv=outer, scoring="neg_log_loss").mean()
    curve = -search.set_params(cv=outer).fit(X, y).cv_results_["mean_test_score"]
    assert [point.metrics["log_loss"].mean for point in result.curve] == pytest.approx(curve)
    assert result.best_C == values[curve.argmin()]
    assert result.runs["reference"].metrics["log_loss"].mean == pytest.approx(nested)
    assert nested != pytest.approx(curve.min())


def test_the_path_of_an_l1_penalty_starts_at_zero():
    result = logitlab.cv(*make_data(), repeats=3, C="100,0.001", l1_ratio=1, backends="numpy")
    strong, weak = (np.array(point.path[:-1]) for point in result.curve)
    assert not strong.any()
    assert weak.all()
    assert (result.best_C, result.runs["numpy"].optimal) == (100, 6)


def test_a_C_without_an_optimum_is_never_the_best():
    result = logitlab.cv(repeats=2, C="0.01,inf", backends="numpy")
    assert result.best_C == 0.01
    assert result.runs["numpy"].verdicts == {"optimal": 2, "no_optimum": 2}
    assert "4 of 8 fits have no optimum" in result.conclusion


def test_only_an_unfinished_fit_differs_for_real():
    result = logitlab.cv(repeats=6, optimizer="gd", steps=10, backends="numpy,sklearn")
    found = {(d.first, d.second, d.metric): d for d in result.differences}
    gaps = of(result, "numpy")["log_loss"] - of(result, "reference")["log_loss"]
    assert found["numpy", "reference", "log_loss"].estimate.mean == pytest.approx(gaps.mean())
    assert found["numpy", "reference", "log_loss"].real
    assert not found["sklearn", "reference", "log_loss"].real
    assert "real: numpy's log loss is" in result.conclusion
    assert "6 of 18 fits are not optimal (numpy)" in result.conclusion


def test_weights_line_up_by_name_when_a_split_lacks_a_level():
    X, y = make_data(80, 2)
    colours = ["green", *["blue", "red"] * 39, "red"]
    frame = pd.DataFrame({"colour": colours, "size": X[:, 0], "y": y})
    result = logitlab.cv(frame, folds=4, backends="reference")
    counts = {weight.term: weight.splits for weight in result.weights}
    assert counts == {"colour=green": 3, "colour=red": 4, "size": 4, "(intercept)": 4}


def test_sparse_rows_score_as_dense_ones():
    X, y = make_data(density=0.5)
    options = {"repeats": 2, "standardize": False, "backends": "numpy"}
    dense, packed = (logitlab.cv(rows, y, **options).scores() for rows in (X, sparse.csr_array(X)))
    assert packed["log_loss"].to_numpy() == pytest.approx(dense["log_loss"].to_numpy(), abs=1e-5)


def test_titanic_reopens_from_its_folder(tmp_path):
    data, out = real_file("titanic_train.csv"), tmp_path / "run"
    options = {"target": "Survived", "folds": 3, "C": "0.01,1,inf", "backends": "numpy"}
    result = logitlab.cv(data, out=out, **options)
    accuracy = result.runs["numpy"].metrics["accuracy"]
    assert accuracy.mean == pytest.approx(0.79, abs=0.02)
    assert logitlab.load(out).to_json() == result.to_json()
    assert result.conclusion in " ".join(run_cli("report", out).stdout.split())
    assert "Path of the weights" in (out / "report.html").read_text()
    assert len(pd.read_csv(out / "scores.csv")) == 3 * 3 * 2
    assert not (out / ".resume").exists()


@pytest.mark.parametrize(
    "options", [{"C": "inf"}, {"lr": 500.0, "steps": 80}, {"l1_ratio": 1, "optimizer": "adam"}]
)
def test_a_run_with_few_scores_saves_and_reopens(options, tmp_path):
    result = logitlab.cv(repeats=2, backends="numpy", out=tmp_path, **options)
    assert result.runs["numpy"].optimal == 0
    assert repr(logitlab.load(tmp_path)) == repr(result)


def test_a_backend_that_crashes_costs_only_its_own_row(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os, logitlab\n"
        "class Mine(logitlab.Backend):\n"
        "    def fit(self, problem, training):\n"
        "        print(file=open('attempts', 'a'), flush=True)\n"
        "        os._exit(3)\n"
    )
    done = run_cli("cv", "--repeats=6", "--backends=numpy,mine.py:Mine", "--json", cwd=tmp_path)
    verdicts = {run["backend"]: run["verdicts"] for run in json.loads(done.stdout)["runs"]}
    assert verdicts == {"numpy": {"optimal": 6}, "Mine": {"failed": 6}, "reference": {"optimal": 6}}
    assert done.returncode == 1
    assert (tmp_path / "attempts").read_text() == "\n" * 3


def test_tensorflow_stays_warm_and_compiles_once_per_shape():
    def compilations():
        from logitlab.backends.tensorflow_loop import Loop

        loops = [thing for thing in gc.get_objects() if type(thing) is Loop]
        return sum(loop._steps.experimental_get_tracing_count() for loop in loops)

    def count():
        with Runner(resolve("tensorflow")) as runner:
            return runner.worker("tensorflow").call(compilations)

    X, y = make_data(83, 7)
    before = count()
    assert logitlab.cv(X, y, repeats=3, C=[0.1, 1], backends="tensorflow").agree
    assert logitlab.cv(X, y, repeats=2, C=5, seed=9, backends="tensorflow").agree
    assert count() == before + 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"repeats": 1}, "One split gives no interval"),
        ({"repeats": 10**6}, "the limit is 100,000"),
        ({"folds": 1}, "--folds must be a number at least 2"),
        ({"folds": 51}, "50 rows of the largest class"),
        ({"folds": 151, "stratify": False}, "more than the 150 rows"),
        ({"folds": 5, "test_size": 0.3}, "drop --test-size"),
        ({"test_size": 0}, "--test-size must be"),
        ({"test_size": 0.999}, "leaves none of 150 rows"),
        ({"seed": None}, "not None"),
        ({"C": "1,ten"}, "--C takes numbers"),
        ({"C": [1, -1]}, "--C must be a number above 0"),
        ({"C": []}, "--C takes from 1"),
        ({"data": [[0.0], [1.0]], "y": [0, 1]}, "none is left to test on"),
    ],
)
def test_refusals_name_the_cause(options, words):
    with pytest.raises(logitlab.InputError, match=words):
        logitlab.cv(backends="reference", **options)

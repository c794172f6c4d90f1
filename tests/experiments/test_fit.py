"""`fit`, from the file to what is printed."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf

import logitlab
from support import make_data, real_file, run_cli

FILES = [
    *("binary.csv", "Default.csv", "Default.xlsx", "titanic_train.csv", "ex2data1.txt"),
    *("hsbdemo.csv", "Telco-Customer-Churn.csv", "adult.data", "breast_cancer_kaggle.csv"),
    *("heart_scale", "penguins.csv", "testSet.txt", "horseColicTraining.txt", "horseColicTest.txt"),
]


@pytest.mark.parametrize("name", FILES)
def test_the_command_gives_the_reference_fit(name):
    answer = json.loads(real_file("answers.json").read_text())[name]
    options = ["--features", ",".join(answer["features"])]
    if isinstance(answer["target"], str):
        options += ["--target", answer["target"]]
    if baselines := answer["categorical"]:
        options += ["--categorical", ",".join(map("=".join, baselines.items()))]
    done = run_cli("fit", real_file(name), *options, "--json")
    assert (done.returncode, done.stderr) == (0, "")
    ours = json.loads(done.stdout)
    codes = [finding["code"] for finding in ours["findings"]]
    assert ours["data"]["rows_train"] == answer["rows_used"]
    assert [run["backend"] for run in ours["runs"]] == ["reference"]
    if answer["separable"] != "no":
        assert "separation" in codes
        assert (ours["runs"][0]["verdict"], ours["inference"]) == ("no_optimum", None)
        return
    assert ours["inference"]["log_likelihood"] == pytest.approx(answer["log_likelihood"], rel=1e-9)
    if answer["coefficients"] is None:
        assert "collinearity" in codes
        return
    for key, field in [("coef", "coefficients"), ("std_error", "std_errors")]:
        assert_table(ours["inference"]["table"], key, answer[field])


def assert_table(table, key, expected):
    assert table.keys() == expected.keys()
    for name, value in expected.items():
        if isinstance(value, dict):
            assert_table(table[name], key, value)
        else:
            assert table[name][key] == pytest.approx(value, rel=1e-6, abs=0)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    dose, pay = rng.normal(size=400), rng.normal(size=400) * 1e4
    site = rng.choice(["east", "north", "west"], 400)
    cured = dose - (site == "west") * 1.5 + rng.logistic(size=400) > 0
    dose = pl.Series(np.where(np.arange(400) < 25, np.nan, dose), nan_to_null=True)
    return pl.DataFrame({"dose": dose, "pay": pay, "site": site, "cured": cured.astype(int)})


def test_what_is_printed_is_what_statsmodels_finds(frame):
    theirs = smf.logit("cured ~ dose + pay + site", frame.to_pandas()).fit(disp=0)
    text = repr(logitlab.fit(frame, target="cured"))
    for term, name in [("dose", "dose"), ("pay", "pay"), ("site=west", "site[T.west]")]:
        rows = (line.split()[1:] for line in text.splitlines() if line.startswith(f"{term} "))
        (coef, error, z, _, low, high), odds = (
            [float(cell.lstrip("<")) for cell in row] for row in rows
        )
        interval = theirs.conf_int().loc[name].tolist()
        assert coef == pytest.approx(theirs.params[name], rel=1e-4)
        assert error == pytest.approx(theirs.bse[name], rel=1e-3)
        assert z == pytest.approx(theirs.tvalues[name], abs=0.005)
        assert [low, high] == pytest.approx(interval, rel=5e-3)
        # However near 1 an odds ratio is, its digits must still say something.
        assert np.log(odds[:3]) == pytest.approx([theirs.params[name], *interval], abs=error / 10)
    words = " ".join(text.split())
    assert "Baselines site=east." in words
    assert f"AIC {theirs.aic:.2f}" in words
    assert "On 375 rows, the odds that cured is 1 rise with dose, and fall with site=west" in words


@pytest.mark.parametrize(
    ("options", "why"), [({"C": 1}, "penalty"), ({"missing": "impute"}, "imputed")]
)
def test_no_standard_errors_where_they_do_not_hold(frame, options, why):
    result = logitlab.fit(frame, target="cured", **options)
    assert result.inference is None
    assert why in result.conclusion
    assert "odds ratio" in repr(result)
    assert "std error" not in repr(result)


def test_near_twins_are_not_said_to_have_no_association():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    twins, y = x[:, None] + rng.normal(size=(400, 2)) * 1e-3, x + rng.logistic(size=400) > 0
    assert "together are associated" in logitlab.fit(twins, y).conclusion


def test_several_classes_are_set_against_a_baseline():
    X, y = make_data(classes=3)
    text = repr(logitlab.fit(X, np.array(["a", "b", "c"])[y]))
    assert "Coefficients: b against a" in text
    assert "Odds ratios: c against a" in text


def test_separation_is_named_and_fails_only_a_check(tmp_path):
    (path := tmp_path / "split.csv").write_text("size,y\n" + "1.5,a\n2.5,a\n3.5,b\n4.5,b\n" * 3)
    assert run_cli("fit", path, "--check").returncode == 1
    done = run_cli("fit", path)
    assert done.returncode == 0
    assert "follows from size" in " ".join(done.stdout.split())
    assert "There are no estimates" in done.stdout


def test_a_small_file_waits_for_no_heavy_import(frame, tmp_path):
    frame.write_csv(path := tmp_path / "trial.csv")
    command = [sys.executable, "-X", "importtime", "-m", "logitlab", "fit", path, "--target=cured"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "polars" in imported
    assert not imported & {"altair", "dask", "jinja2", "numba", "pandas", "sklearn", "torch"}

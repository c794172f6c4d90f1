import io
import json

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import logitlab
from logitlab import InputError
from logitlab.experiments.report.rerun import python_call
from logitlab.experiments.report.saved import from_record
from logitlab.experiments.report.snippets import snippets
from support import make_data, run_cli


@pytest.fixture(scope="module")
def saved(people, tmp_path_factory):
    result = logitlab.compare(people, target="bought", test_size=0, backends="reference")
    return result.save(tmp_path_factory.mktemp("predict"))


def test_rows_are_matched_by_name_and_none_is_lost(saved, people, tmp_path):
    (new := tmp_path / "new.csv").write_text(
        "note;City;income;age\na;Pune;25000;31\nb;Atlantis;41000;52\nc;;30000;\nd;lima;28000;44\n"
    )
    done = run_cli("predict", saved, new)
    run, median = logitlab.load(saved).runs["reference"], people["age"].median()
    # age, income, city=Oslo, city=Pune. An unseen or missing city counts as the commonest.
    X = [[31, 25000, 0, 1], [52, 41000, 1, 0], [median, 30000, 1, 0], [44, 28000, 0, 0]]
    expected = expit(X @ run.coef[0] + run.intercept)
    table = pl.read_csv(io.StringIO(done.stdout))
    assert table.columns == ["prediction", "p_no", "p_yes"]
    np.testing.assert_allclose(table["p_yes"], expected, rtol=1e-12)
    assert table["prediction"].to_list() == np.where(expected > 0.5, "yes", "no").tolist()
    assert "Atlantis" in done.stderr

    record = json.loads(run_cli("predict", saved, new, "--json").stdout)
    assert record["probabilities"] == table.drop("prediction").to_numpy().tolist()


def test_new_rows_may_come_in_another_code_page(saved, tmp_path):
    (new := tmp_path / "new.csv").write_text("city,income,age\nPune,1,31\nЧили,2,52\n", "cp1251")
    assert "Чили" in run_cli("predict", saved, new, "--encoding", "cp1251").stderr


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_probabilities_are_scikit_learns(form):
    X, y = make_data(120, 3, 3)
    result = logitlab.compare(form(X), y + 5, test_size=0, standardize=False, backends="reference")
    model = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y + 5)
    prediction = result.predict(form(X[:20]))
    np.testing.assert_allclose(prediction.probabilities, model.predict_proba(X[:20]), atol=1e-7)
    assert prediction.labels.tolist() == model.predict(X[:20]).tolist()


def test_a_formula_is_applied_to_new_rows(runs, people):
    result, rows = runs["fit"], people.drop_nulls()
    p = result.predict(rows.drop("bought")).probabilities[:, 1]
    likelihood = np.log(np.where(rows["bought"] == "yes", p, 1 - p)).sum()
    assert likelihood == pytest.approx(result.inference.log_likelihood, rel=1e-12)


def test_refusals(runs, people):
    for name, rows, backend, message in [
        ("agreed", people.drop("income"), "reference", "lacks 1 column.*income"),
        ("agreed", people, "torch", "choose from numpy and reference"),
        ("diverged", np.ones((1, 4)), "numpy", "it is diverged"),
        ("separated", np.ones((1, 2)), "reference", "--C 1"),
    ]:
        with pytest.raises(InputError, match=message):
            runs[name].predict(rows, backend)


def test_a_saved_run_of_a_pipeline_does_not_score_raw_rows():
    X, y = make_data()
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.5)).fit(X * 9, y)
    result = logitlab.compare(model, X * 9, y, backends="reference")
    assert result.predict(X * 9, "yours").labels.tolist() == model.predict(X * 9).tolist()
    again = from_record(result.to_json())
    with pytest.raises(InputError, match="Predict with the model itself"):
        again.predict(X * 9)
    assert snippets(again) == {}
    call = "result = logitlab.compare(model, X, y, test_size=0, backends='reference')"
    assert python_call(again) == call


def test_unfinished_weights_come_with_a_note(runs):
    assert "not_converged" in runs["short"].predict(np.ones((1, 2)), "numpy").notes[-1]

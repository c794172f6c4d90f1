import csv
import json

import numpy as np
import pytest

import logitlab
from logitlab.experiments.report.sheets import as_csv_files
from logitlab.experiments.reproduce import iris
from support import ROOT, real_file, run_cli

COMMITTED = ROOT / "results" / "tutorials"


@pytest.fixture(scope="module")
def both():
    return logitlab.reproduce(data=str(real_file("testSet.txt")))


def test_every_claim_holds(both):
    assert [claim for claim in both.claims if claim.result != "pass"] == []
    assert len(both.claims) == 40
    assert both.passed


def test_the_judge_names_the_missing_sigmoid(both):
    (written,) = both.tutorials[0].of(iris.WRITTEN)
    assert written.verdict == "wrong_objective"
    assert "sigmoid" in written.causes[0].message


def test_the_walk_ends_at_the_optimum(both):
    runs = [both.tutorials[0].of(recipe)[0] for recipe in iris.WALK]
    assert {run.backend for run in runs[1:]} == {"numpy"}
    assert runs[0].distance(iris.PUBLISHED_LBFGS) > 10
    assert runs[-1].distance(iris.PUBLISHED_LBFGS) < 0.005


def test_the_recipes_log_as_the_post_does(both):
    steps = {run.recipe: run.curve.step for run in both.tutorials[1].runs}
    assert steps["tensorflow as written"] == list(range(0, 60_001, 10))
    assert steps["torch as written"] == list(range(801))


def test_the_committed_tables_are_not_stale(both):
    tables = as_csv_files(both.document())
    assert set(tables) == {path.name for path in COMMITTED.glob("*.csv")}
    for name, text in tables.items():
        fresh = list(csv.reader(text.splitlines()))
        committed = list(csv.reader((COMMITTED / name).read_text("utf-8").splitlines()))
        # The float32 recipes round differently on each processor.
        tolerance = 1e-3 if name == "testset-written.csv" else 1e-6
        for new, old in zip(fresh, committed, strict=True):
            expected = pytest.approx(list(map(_value, old)), abs=tolerance)
            assert list(map(_value, new)) == expected, f"{name} is stale: run make results"


def _value(cell):
    try:
        return float(cell)
    except ValueError:
        return cell


def test_a_saved_reproduction_opens_whole_and_holds_no_rows(both, tmp_path):
    folder = both.save(tmp_path / "run")
    assert logitlab.load(folder).to_json() == both.to_json()
    rows = np.loadtxt(real_file("testSet.txt"))[:, :2]
    texts = [(folder / "result.json").read_text(), (COMMITTED / "README.md").read_text("utf-8")]
    assert not any(f"{a}, {b}" in text for a, b in rows.tolist() for text in texts)
    assert not np.isin(both.tutorials[1].cells.centres, rows).any()


def test_the_stand_in_is_labelled_and_claims_none_of_the_files_figures():
    result = logitlab.reproduce("testset")
    assert result.passed
    assert "made-up rows" in repr(result)
    assert {claim.expected for claim in result.claims} == {0, 3}


def test_a_miss_exits_with_1_and_writes_the_figures(tmp_path):
    rows = np.loadtxt(real_file("testSet.txt"))
    rows[0, 1] -= 5
    np.savetxt(tmp_path / "changed.txt", rows, delimiter="\t")
    done = run_cli(
        "reproduce", "testset", "--data=changed.txt", "--json", "--out=run", cwd=tmp_path
    )
    record = json.loads(done.stdout)
    assert (done.returncode, record["passed"]) == (1, False)
    assert "fail" in {claim["result"] for claim in record["tutorials"][0]["claims"]}
    assert (tmp_path / "run" / "testset-boundaries.png").read_bytes().startswith(b"\x89PNG")


def test_another_kind_of_file_is_refused():
    with pytest.raises(logitlab.InputError, match=r"not testSet\.txt"):
        logitlab.reproduce("testset", "wine")

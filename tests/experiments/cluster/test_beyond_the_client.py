"""What replaces the client's exact methods when the rows are too many for it."""

import re

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import logitlab
from logitlab.core.losses import class_probabilities, scores
from logitlab.core.rows import Rows
from logitlab.core.statistics import leaks
from logitlab.experiments.cluster import auc, comparison, medians, splitting
from logitlab.experiments.report import evidence
from support import make_data


def test_partitions_draw_their_own_test_rows(client, write, table, monkeypatch):
    monkeypatch.setattr(splitting, "SAME_SPLIT_ROWS", 100)
    monkeypatch.setattr(comparison, "EXACT_AUC_SCORES", 100)
    monkeypatch.setattr(medians, "PIECE_CELLS", 100)
    frame = table(1000, classes=3).sort("y")
    frame[999, "y"], frame[5, "a"] = 3, None
    folder = write(frame)
    first, again, other = (
        logitlab.compare(folder, scheduler=client, backends="reference", seed=seed)
        for seed in (0, 0, 1)
    )
    tested = np.sum(first.runs["reference"].metrics["test"].confusion, axis=1)
    assert tested.tolist() == (np.bincount(frame["y"]) // 5).tolist()
    assert first.data.rows_train == 1000 - tested.sum()
    assert [finding.code for finding in first.findings] == ["rare_class"]
    assert "not those of train_test_split" in first.data.notes[-1]
    objective = pytest.approx(first.runs["reference"].objective, rel=1e-12)
    assert again.runs["reference"].objective == objective
    assert other.runs["reference"].objective != objective


def test_the_charts_sample_small_partitions_each_in_its_own_way(client, write, table, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_ROWS", 12)  # a rate at which like draws would take none
    folder = write(list(table(1000).iter_slices(10)))
    found = logitlab.compare(folder, scheduler=client, backends="reference", test_size=0).evidence
    assert 4 <= found.sample <= 24
    assert found.roc


def test_a_leak_is_found_in_a_sample(client, write, table, monkeypatch):
    monkeypatch.setattr(leaks, "_MOST_FETCHED_ROWS", 500)
    frame = table(2000)
    folder = write(frame.with_columns(a=frame["y"] * 100 + frame["a"]))
    (finding,) = logitlab.compare(folder, scheduler=client, backends="reference").findings
    examined = re.match(r"a gives the target away.* all (\d+) training rows", finding.message)
    assert int(examined[1]) < 500


@pytest.mark.parametrize(("classes", "link"), [(2, "binary"), (3, "multinomial")])
@pytest.mark.parametrize("tied", [False, True])
def test_binned_auc(classes, link, tied):
    X, y = make_data(100_000, 2, classes)
    X, rng = X.round() if tied else X, np.random.default_rng(0)
    theta, weights = rng.normal(size=(3, 1 if classes == 2 else classes)), rng.random(len(y))
    p = class_probabilities(link, scores(X, theta))
    exact = [roc_auc_score(y == k, p[:, k], sample_weight=weights) for k in range(classes)]
    found = auc.binned_auc(Rows(X, y, weights), link, theta, np.ones(classes, bool))
    assert found == pytest.approx(np.mean(exact), abs=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
def test_medians_are_exact(weighted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 6)) * [1, 1e-200, 1e200, 1, 2, 1] + [0, 0, 0, -1e9, 0, 0]
    X[:, 4] = X[:, 4].round()
    X[rng.random(X.shape) < 0.3] = X[:, 5] = np.nan
    repeats = rng.integers(0, 4, 500) if weighted else np.ones(500, int)
    rows = Rows(X, np.zeros(500, int), repeats.astype(float) if weighted else None)
    expected = [*np.nanmedian(X[:, :5].repeat(repeats, axis=0), axis=0), 0]
    assert medians.medians(rows, np.arange(6)).tolist() == expected
